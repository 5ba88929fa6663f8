from datetime import date

import pytest
from pydantic import BaseModel

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings import Settings, load_settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task:\n  horizon_day: 30", "task.horizon_day is not a setting. Did you mean horizon_days?"),
        ("models: {repeats: 0}", "models.repeats: Input should be greater than or equal to 1"),
        ("reading: {encoding: nope}", "is not an encoding"),
        ("task: [", "not valid YAML"),
        ("split: {test_from: 2017-13-01}", "split.test_from: Expected a date"),
        ("task: mortality\ntask: {window_days: 30}", "the key task is given twice"),
        ("task: {horizon_days: true}", "no yes-or-no setting"),
        ("task: {horizon_days: yes}", "Expected a whole number"),
        ("task: {horizon_days: 1:30}", "Expected a whole number"),
        ("task: {horizon_days: 0x1E}", "Expected a whole number"),
        ("task: {horizon_days: 0b11}", "Expected a whole number"),
        ("task: {horizon_days: 1_0}", "1_0 could mean several numbers"),
        ("scoring: {top: 1.000}", "1.000 could mean several numbers"),
        ("rebuilds: {quiet_minutes: 1:30.5}", "valid number"),
        ("task: {data_end: 0}", "Expected a date"),
        ("task: {outcome_codes: [0123]}", "'0123' is not a token"),
        ("task: {outcome_codes: dx/ICD9CM/4280}", "Expected a list"),
        ("- seed", "expected lines of `key: value`"),
    ],
)
def test_a_fault_in_the_settings_names_the_file_and_the_key(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(EhrvecError, match=r"study\.yaml") as raised:
        load_settings(tmp_path / "study.yaml")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("task.horizon_days", "030", 30),
        ("task.horizon_days", "090", 90),
        ("evaluation.bootstrap_draws", "1_000", 1000),
        ("training.learning_rate", "1e-3", 0.001),
        ("patient2vec.penalty", "0.10", 0.1),
        ("task.data_end", "2018-12-31", date(2018, 12, 31)),
        ("task.data_end", "null", None),
        ("scoring.source_key", "yes", True),
        ("treatment_embeddings.with_diagnoses", "no", False),
        *(("task.name", name, name) for name in ("no", "off", "030", "2024", "1.10", "428.0", "1:30", "2024-01-31")),
    ],
)
def test_a_value_means_what_it_says(tmp_path, key, written, value):
    section, name = key.split(".")
    (tmp_path / "study.yaml").write_text(f"{section}:\n  {name}: {written}")
    assert getattr(getattr(load_settings(tmp_path / "study.yaml"), section), name) == value


def test_a_folder_may_be_named_like_a_number(tmp_path):
    (tmp_path / "study.yaml").write_text("source: 3.10\nout: 2024")
    settings = load_settings(tmp_path / "study.yaml")
    assert (settings.source, settings.out) == (tmp_path / "3.10", tmp_path / "2024")


def test_arguments_are_laid_over_the_file_whose_paths_are_its_own(tmp_path):
    (tmp_path / "study.yaml").write_text("reference: ccs\nout: here\ntask: {name: mortality, window_days: 30}")
    settings = load_settings(tmp_path / "study.yaml", "readmission", out=tmp_path / "there")
    assert (settings.reference, settings.out) == (tmp_path / "ccs", tmp_path / "there")
    assert (settings.task.name, settings.task.window_days) == ("readmission", 30)


def test_a_name_on_the_command_line_cannot_rename_the_files_task(tmp_path):
    (tmp_path / "study.yaml").write_text("task: {name: mine, index: stay_end, horizon_days: 90, outcome: stay}")
    assert load_settings(tmp_path / "study.yaml", "mine").task.horizon_days == 90
    with pytest.raises(EhrvecError, match="would only be renamed"):
        load_settings(tmp_path / "study.yaml", "mortality")


def test_the_preset_fills_in_what_is_not_set(tmp_path):
    (tmp_path / "study.yaml").write_text("preset: papers\nmodels: {repeats: 1}")
    settings = load_settings(tmp_path / "study.yaml", reference=tmp_path)
    assert (settings.models.repeats, len(settings.models.fit)) == (1, 8)
    assert (settings.training.optimiser, settings.patient2vec.penalty, settings.codes.drug_tokens) == (
        "sgd",
        1,
        "class",
    )
    assert (Settings(preset="papers").models.repeats, Settings(preset="papers").codes.drug_tokens) == (20, "recorded")


def leaves(model, prefix=""):
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from leaves(field.annotation, f"{name}.")
        else:
            yield prefix + name, field


def test_every_setting_is_described_and_in_the_manual(request):
    manual = (request.config.rootpath / "docs" / "settings.md").read_text()
    for key, field in leaves(Settings):
        assert field.description, key
        assert f"`{key.rpartition('.')[2]}`" in manual, key
