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
        ("split: {test_from: 2017-13-01}", "not valid YAML"),
        ("task: mortality\ntask: {window_days: 30}", "the key task is given twice"),
        ("task: {horizon_days: yes}", "no yes-or-no setting"),
        ("task: {outcome_codes: dx/ICD9CM/4280}", "Expected a list"),
        ("- seed", "expected lines of `key: value`"),
    ],
)
def test_a_fault_in_the_settings_names_the_file_and_the_key(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(EhrvecError, match=r"study\.yaml") as raised:
        load_settings(tmp_path / "study.yaml")
    assert message in str(raised.value)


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
