"""The top-level Python API."""

import subprocess
import sys

import numpy as np
import pytest
from builds import SMALL_MODELS
from sklearn.metrics import roc_auc_score

import ehrvec
from ehrvec.models.logistic import GroupLogisticRegression
from ehrvec.pipeline import queries
from ehrvec.pipeline.engine import Files
from ehrvec.pipeline.errors import EhrvecError


@pytest.fixture(scope="module")
def study(finished):
    return ehrvec.open(str(finished.out))


def auroc(predictions):
    return roc_auc_score(predictions["boolean_value"], predictions["predicted_boolean_probability"])


def test_importing_loads_nothing_heavy():
    script = "import ehrvec, sys; ehrvec.open; print(*{'dagster', 'torch', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_the_tables_and_metrics(study):
    assert study.settings.task.name == "hospitalization"
    assert study.cohort["sample_id"].is_unique
    found = study.metrics.set_index(["model", "metric"]).loc["lr", "auroc"]
    assert found["low"] < found["value"] < found["high"]
    assert found["value"] == pytest.approx(auroc(study.predictions.query("model == 'lr' and split == 'test'")))
    with pytest.raises(EhrvecError, match=r"lr is no table of this study\. It has: bundle"):
        study.table("lr")


def test_the_samples_are_those_that_the_models_were_fitted_to(study):
    samples, labels = study.samples("train")
    assert labels.tolist() == study.cohort.query("split == 'train'")["label"].tolist()
    again = GroupLogisticRegression(study.groups).fit(samples, labels, study.samples("validation"))
    assert again.coefficients_ == pytest.approx(study.model("lr").coefficients_)
    assert len(study.vectors) == len(study.table("bundle")) == samples.windows.shape[1]


def test_a_study_loads_once_and_again_after_a_rebuild(finished, tmp_path, monkeypatch):
    given = SMALL_MODELS | {"reuse": finished.out, "select": ["cohort"], "progress": False}
    study = ehrvec.run(finished.source, tmp_path / "out", **given)
    before = study.cohort
    before.drop(before.index[:5], inplace=True)
    with monkeypatch.context() as patch:
        patch.setattr(Files, "read", lambda *_: pytest.fail("read again"))
        assert len(study.cohort) == len(before) + 5
    ehrvec.run(finished.source, tmp_path / "out", task={"minimum_age": 70}, **given)
    assert study.cohort["age"].min() == 70
    assert "not built" in repr(study)


def test_the_queries_are_those_of_the_folder(study):
    patient, code = study.table("treatment_vectors")["subject_id"][0], study.table("treatment_embeddings")["token"][0]
    assert study.neighbours(code, top=3).equals(queries.neighbours(study.folder, code, top=3))
    assert study.similar(patient=patient).equals(queries.similar(study.folder, patient))
    assert study.explain(patient).equals(queries.explain(study.folder, patient))


def test_predict_validate_and_export(study, finished, tmp_path):
    listed = study.predict(finished.source, top=3, scoring={"reasons_for": 0})
    assert study.explain(listed["subject_id"][0]).attrs["risk"] == pytest.approx(listed["risk"][0], abs=1e-5)
    validated = study.validate(finished.source, tmp_path / "validated", site="same", model="lr")
    assert validated.metrics["value"].tolist() == pytest.approx(
        study.metrics.query("model == 'lr'")["value"].tolist(), nan_ok=True
    )
    assert len(validated.explain(validated.cohort["subject_id"][0]).columns)
    assert (study.export(tmp_path / "model") / "model.json").exists()
    with pytest.raises(EhrvecError, match="site must be"):
        study.validate(finished.source, tmp_path / "other", site="elsewhere")


def test_the_summary_is_that_of_the_shared_report_and_keeps_text_as_text(finished, study, tmp_path):
    samples = finished.metrics("report")["cohort"]["sides"]["all"]["samples"]
    assert f"{samples:,} samples" in study._repr_html_()
    task = {"name": "<b>mine</b>", "index": "periodic", "horizon_days": 365, "outcome": "stay"}
    checked = ehrvec.check(finished.source, task=task, reuse=finished.out, progress=False)
    assert "&lt;b&gt;mine" in checked._repr_html_()
    assert (
        checked.splits.loc["all", "samples"] + checked.flow["samples"].sum()
        == checked.findings["cohort"]["index_dates"]
    )
    assert (checked.tables["read"] == checked.tables["kept"] + checked.tables["dropped"]).all()


def test_a_wrong_keyword_is_named(tmp_path):
    with pytest.raises(EhrvecError, match=r"modles is not a setting\. Did you mean models"):
        ehrvec.run(None, tmp_path / "out", modles={})


def test_studies_are_paired_on_the_test_samples_that_they_share(study, finished, tmp_path):
    given = SMALL_MODELS | {"reuse": finished.out, "models": {"fit": ["lr"]}, "select": "evaluation", "progress": False}
    older = ehrvec.run(finished.source, tmp_path / "older", task={"minimum_age": 50, "window_count": 2}, **given)
    table = ehrvec.compare(study, tmp_path / "older")
    assert table["difference"].isna().tolist() == [True] * 5 + [False]
    tested, found = older.predictions.query("split == 'test'"), table.iloc[-1]
    first = study.predictions.query("model == 'lr' and sample_id in @tested.sample_id")
    assert (found["shared_samples"], found["difference"]) == (len(tested), pytest.approx(auroc(tested) - auroc(first)))
    assert found["difference_low"] < found["difference"] < found["difference_high"]
    assert np.array_equal(ehrvec.compare(study, study)["difference"][5:], np.zeros(5))
