import json
import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from builds import SMALL_MODELS, Build
from extracts import write_tables
from product.commands import ehrvec
from safetensors.numpy import load_file

from ehrvec.assets import predict, validate
from ehrvec.models.loading import load_model
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries import explain, export
from ehrvec.pipeline.queries.explanation import contribution_format
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.synth import write_extract
from ehrvec.pipeline.training.exported import read_model_info
from ehrvec.pipeline.training.fits import TrainingData


def stored(built, model):
    rows = built.table("predictions").to_pandas().query("model == @model")
    return rows.assign(index_date=rows["prediction_time"].dt.date).rename(
        columns={"predicted_boolean_probability": "stored"}
    )


@pytest.mark.parametrize("model", ["patient2vec", "ensemble"])
def test_predict_at_an_index_date_reproduces_the_stored_predictions(finished, model):
    predictions = stored(finished, model)
    as_of = predictions["index_date"].mode()[0]
    listed = predict(finished.out, finished.source, as_of=as_of, model=model)
    both = listed.merge(predictions, on=["subject_id", "index_date"])
    alive = [patient for patient, died in finished.rows("patients", "subject_id", "death_date") if not died]
    assert len(both) == ((predictions["index_date"] == as_of) & predictions["subject_id"].isin(alive)).sum() > 0
    assert both["risk"].to_numpy() == pytest.approx(both["stored"].to_numpy(), abs=1e-4)
    assert listed["rank"].tolist() == list(range(1, len(listed) + 1))
    assert listed["risk"].is_monotonic_decreasing
    assert set(zip(listed["risk_from"], listed["risk_until"], strict=True)) == {
        (as_of + timedelta(181), as_of + timedelta(545))
    }
    assert "source_key" not in listed


def known_diagnoses(finished):
    tokens = [token for token in finished.table("bundle")["token"].to_pylist() if token.startswith("dx/")][:3]
    return [(number, "Condition", *token.split("/")[1:]) for number, token in enumerate(tokens, 1)]


def test_who_is_listed_and_who_is_in_hospital(finished, tmp_path):
    born = {1: 1950, 2: 1950, 3: 1950, 4: 2005, 5: 1950, 6: 1950}
    source = write_tables(
        tmp_path / "source",
        "omop",
        person=[{"person_id": n, "year_of_birth": year, "person_source_value": f"=MRN{n}"} for n, year in born.items()],
        observation_period=[("2010-01-01", "2014-12-31" if n == 5 else "2015-12-31", n) for n in born],
        visit_occurrence=[
            ("2015-12-20", "2015-12-31", 9201, 1),
            ("2015-12-30", "2016-01-03", 9201, 2),
            ("2015-12-30", None, 9201, 3),
        ],
        death=[("2015-12-31", 6)],
        concept=known_diagnoses(finished),
        condition_occurrence=[(0, on, None, 1, n) for n in born for on in ("2010-03-01", "2015-11-01")],
    )
    result = ehrvec("predict", finished.out / "model", source, "--out", tmp_path / "risks.csv", "--source-key")
    assert (result.returncode, "It knows" in result.stdout) == (0, False), result.stderr
    listed = pd.read_csv(tmp_path / "risks.csv").sort_values("subject_id")
    assert listed[["source_key", "in_hospital"]].to_numpy().tolist() == [
        ["'=MRN1", False],
        ["'=MRN2", True],
        ["'=MRN3", True],
    ]
    assert listed["reasons"].notna().all()
    assert set(listed["days_observed"]) == {2191}
    assert "tested on fewer than 100 outcomes" in result.stdout
    assert (tmp_path / "risks.csv").stat().st_mode & 0o077 == 0
    assert ehrvec("predict", finished.out, source, "--out", tmp_path / "risks.csv").returncode == 1
    with pytest.raises(EhrvecError, match="after the data end"):
        predict(finished.out / "model", source, as_of="2016-01-01")
    with pytest.raises(EhrvecError, match="No patient aged 18"):
        predict(finished.out / "model", source, as_of="2001-01-01")


def test_an_export_holds_no_rare_token_no_count_and_no_patient(finished, tmp_path):
    vocabulary = finished.table("bundle").to_pandas()
    rare = (vocabulary["patients"] < 11).to_numpy()
    assert 0 < rare.sum() < len(rare)
    export(finished.out, tmp_path / "model", "patient2vec")
    exported = pq.read_table(tmp_path / "model" / "vocabulary.parquet").to_pandas()
    assert exported["token"].tolist() == vocabulary["token"][~rare].tolist()
    assert "patients" not in exported
    assert all(len(rare) not in array.shape for array in load_file(tmp_path / "model" / "weights.safetensors").values())
    card = json.loads((tmp_path / "model" / "model.json").read_text())
    found = validate(tmp_path / "model", finished.source, tmp_path / "validated", site="same")
    validated = json.loads((tmp_path / "validated" / "report" / "metrics.json").read_text())["evaluation"]["models"]
    assert isinstance(card["performance"]["calibration_slope"]["value"], float)
    assert all(card["performance"][name]["value"] == validated["patient2vec"][name]["value"] for name in found.index)
    assert "Fitted to synthetic data" in (tmp_path / "model" / "README.md").read_text()
    assert str(finished.out.parent) not in (tmp_path / "model" / "model.json").read_text()

    export(finished.out, tmp_path / "whole", "lr", keep_rare=True)
    assert pq.read_table(tmp_path / "whole" / "vocabulary.parquet").num_rows == len(rare)
    with pytest.raises(EhrvecError, match="not an empty folder"):
        export(finished.out, tmp_path / "whole")
    with pytest.raises(EhrvecError, match="no fitted model 'mlp'"):
        export(finished.out, tmp_path / "other", "mlp")


def test_an_export_that_is_fitted_again_keeps_its_penalty(finished, tmp_path):
    export(finished.out, tmp_path / "model", "lr")
    exported = load_model(tmp_path / "model" / "weights.safetensors")
    assert exported.strengths == [load_model(finished.out / "lr" / "repeat-0.safetensors").strength_]


def test_a_damaged_or_later_model_is_refused(finished, tmp_path):
    model = shutil.copytree(finished.out / "model", tmp_path / "model")
    (model / "weights.safetensors").write_bytes(b"")
    with pytest.raises(EhrvecError, match="has been changed"):
        predict(model, finished.source)
    (model / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(EhrvecError, match="later ehrvec"):
        predict(model, finished.source)


@pytest.mark.parametrize(
    "edit",
    [
        lambda info: info["task"].update(window_days=30),
        lambda info: info["stays"].update(inpatient_concepts=[9202]),
        lambda info: info.update(synthetic=False),
        lambda info: info.update(format_version=1),
        lambda info: info.pop("checksum"),
    ],
)
def test_an_edited_model_json_is_refused_and_a_reformatted_one_is_not(finished, tmp_path, edit):
    model = shutil.copytree(finished.out / "model", tmp_path / "model")
    info = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(info, indent=4, sort_keys=True), newline="\r\n")
    assert read_model_info(model).task.window_days == 90
    edit(info)
    (model / "model.json").write_text(json.dumps(info))
    with pytest.raises(EhrvecError, match=r"model\.json is damaged or has been changed"):
        predict(model, finished.source)


def test_a_small_export_is_trained_on_the_rounded_counts(finished):
    _, labels = replace(TrainingData.of(read_outputs(finished.out, "features"), "youden"), for_sharing=True).labelled(
        "train"
    )
    exact = [finished.metrics()["cohort"]["sides"]["train"][label] for label in ("positive", "negative")]
    assert [labels.sum(), (~labels).sum()] == [5 * round(count / 5) for count in exact] != exact


def test_a_wrong_model_or_source_is_refused_before_any_work(finished, tmp_path, monkeypatch):
    for work in ("materialize", "export"):
        monkeypatch.setattr(f"ehrvec.assets.using.{work}", lambda *_, **__: pytest.fail("work began"))
    with pytest.raises(EhrvecError, match="not an exported model"):
        predict(tmp_path, finished.source)
    with pytest.raises(EhrvecError, match="does not exist"):
        predict(finished.out, tmp_path / "nowhere")


@pytest.mark.parametrize("model", ["lr", "patient2vec"])
def test_validation_at_the_same_site_uses_the_test_side_and_repeats_the_evaluation(finished, tmp_path, model):
    found = validate(finished.out, finished.source, tmp_path / "out", site="same", model=model)
    original = finished.metrics()["evaluation"]["models"][model]
    assert found["value"][["auroc", "sensitivity", "brier"]].tolist() == pytest.approx(
        [original[name]["value"] for name in ("auroc", "sensitivity", "brier")]
    )
    assert set(pd.read_parquet(tmp_path / "out" / "cohort")["split"]) == {"test"}
    with pytest.raises(EhrvecError, match="the model was trained on"):
        validate(finished.out, finished.source, tmp_path / "other", site="other")
    with pytest.raises(EhrvecError, match="holds fitted models"):
        validate(finished.out / "model", finished.source, finished.out, site="same")


def test_a_model_of_one_demo_validates_on_the_other_and_refuses_omop(open_data, tmp_path):
    built = Build(open_data / "mimic4-demo", tmp_path / "out", **SMALL_MODELS).make("evaluation")
    own = predict(built.out, built.source, model="patient2vec").merge(
        stored(built, "patient2vec"), on=["subject_id", "index_date"]
    )
    assert len(own) > 60
    assert own["risk"].to_numpy() == pytest.approx(own["stored"].to_numpy(), abs=1e-4)

    result = ehrvec("validate", built.out, open_data / "mimic3-demo", "--out", tmp_path / "validated", "--other-site")
    assert "share patients" in result.stdout, result.stderr
    found = json.loads((tmp_path / "validated" / "private" / "metrics.json").read_text())
    assert (found["evaluation"]["test"]["samples"], found["evaluation"]["test"]["outcomes"]) == (89, 11)
    assert (
        0.2 < found["validation"]["here"]["known_codes"]["all"] < found["validation"]["training"]["known_codes"]["all"]
    )
    with pytest.raises(EhrvecError, match="knows 0% of the codes"):
        predict(built.out, open_data / "synthea1k-omop")
    with pytest.raises(EhrvecError, match="knows 0% of the codes"):
        validate(built.out, open_data / "synthea1k-omop", tmp_path / "refused", site="other")


def test_a_pinned_model_gives_a_dated_list_as_an_asset(finished, tmp_path):
    write_extract(tmp_path / "source", "omop", 100, seed=1)
    built = Build(
        tmp_path / "source", tmp_path / "out", frozen={"model": finished.out / "model"}, scoring={"reasons_for": 0}
    )
    listed = built.table("risk_list")
    assert (
        len(pd.read_csv(built.out / "risk_list" / f"risks-{built.statistics('data_end')['data_end']}.csv"))
        == len(listed)
        > 0
    )
    assert listed["reasons"].null_count == len(listed)
    assert (
        predict(finished.out / "model", built.source, settings=Settings())["risk"].tolist()
        == listed["risk"].to_pylist()
    )


def logit(risk):
    return np.log(risk / (1 - risk))


@pytest.mark.parametrize("model", ["patient2vec", "retain", "lr"])
def test_an_explanation_has_the_stored_risk_and_contributions_that_add_up(finished, model):
    sample = stored(finished, model).nlargest(1, "stored").iloc[0]
    codes = explain(finished.out, sample.subject_id, sample.index_date, model)
    risk, others = codes.attrs["risk"], codes.attrs["risk_if"]
    assert risk == pytest.approx(sample.stored, abs=1e-5)
    assert codes["contributions"].sum() == pytest.approx(logit(risk) - logit(others["with no recorded code"]), abs=5e-3)
    assert sum(group["total"] for group in codes.attrs["groups"]) == pytest.approx(codes["contributions"].sum())
    assert len({risk, *others.values()}) == 5


@pytest.mark.parametrize(("total", "shown"), [(1.234, "+1.23"), (-0.0034, "-0.0034"), (0, "+0.000000")])
def test_small_contributions_keep_two_digits(total, shown):
    assert contribution_format({"groups": [{"total": total / 9}, {"total": total}]}) % total == shown


def test_the_command_writes_a_private_page(finished, tmp_path):
    out = shutil.copytree(finished.out, tmp_path / "out")
    patient = stored(finished, "patient2vec").nlargest(1, "stored")["subject_id"].iloc[0]
    result = ehrvec("explain", out, "--patient", patient, "--model", "patient2vec")
    assert "ten years older" in result.stdout, result.stderr
    (page,) = (out / "private" / "patients").iterdir()
    assert all(words in page.read_text() for words in ("Window attention", "Timeline of visits", "Synthetic patient"))
    with pytest.raises(EhrvecError, match="no such patient"):
        explain(out, 10**30)
    with pytest.raises(EhrvecError, match="Their index dates"):
        explain(out, patient, "1999-01-01")
