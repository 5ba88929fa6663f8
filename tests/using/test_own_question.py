"""The example studies, and a cohort, covariates and a recalibration that travel with a model."""

import json
import re
import shutil

import numpy as np
import pyarrow as pa
import pytest
import yaml
from builds import SMALL_MODELS, Build
from product.commands import ehrvec as command
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import ehrvec
from ehrvec import assets
from ehrvec.models.statistics.thresholds import threshold_by
from ehrvec.pipeline.features.covariates import Covariate
from ehrvec.pipeline.queries import explain
from ehrvec.pipeline.settings import parse_settings
from ehrvec.pipeline.settings.loading import keyword_settings
from ehrvec.pipeline.synth import write_extract

SMALL = {name: values for name, values in SMALL_MODELS.items() if name != "models"}
RISK = "predicted_boolean_probability"


@pytest.mark.parametrize(
    ("example", "extract", "samples", "outcomes"),
    [
        ("heart-failure-readmission", "mimic4-demo", 55, 15),
        ("hospital-mortality", "mimic4-demo", 212, 14),
        ("new-users", "synthea1k-omop", 138, 10),
    ],
)
def test_an_example_runs_as_the_manual_says(request, open_data, tmp_path, example, extract, samples, outcomes):
    file = request.config.rootpath / "examples" / f"{example}.yaml"
    manual = (request.config.rootpath / "docs" / "cohorts.md").read_text()
    written = yaml.safe_load(file.read_text())
    assert written in map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", manual))
    assert f"{samples} samples, {outcomes} with the outcome" in manual

    study = ehrvec.run(open_data / extract, tmp_path / "out", config=file, progress=False, **SMALL)
    assert (len(study.cohort), study.cohort["label"].sum()) == (samples, outcomes)
    aurocs = study.metrics.query("metric == 'auroc'").set_index("model")["value"]
    tested = study.predictions.query("split == 'test'").groupby("model")
    assert aurocs.to_dict() == pytest.approx(
        {model: roc_auc_score(rows["boolean_value"], rows[RISK]) for model, rows in tested}
    )
    assert dict(tested.size()) == dict.fromkeys(written["models"]["fit"], samples)
    assert "cross-validated in 5 folds" in (tmp_path / "out" / "report" / "index.html").read_text()
    latest = study.cohort.iloc[-1]
    assert study.explain(latest["subject_id"], latest["index_date"]).attrs["label"] == latest["label"]


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    """A cross-validated study of those with hypertension, without the young, whom a query leaves out."""
    folder = tmp_path_factory.mktemp("older")
    write_extract(folder / "source", "mimic4", 500)
    (folder / "young.sql").write_text("SELECT sample_id FROM samples WHERE age < 50")
    task = {"include": [{"codes": ["Essential hypertension"]}], "exclude": [{"sql": folder / "young.sql"}]}
    settings = SMALL | {"task": task, "split": {"folds": 2}, "models": {"fit": ["lr", "lace"]}}
    return Build(folder / "source", folder / "out", **settings).make("report", "model"), settings


def test_a_model_scores_its_own_cohort_and_never_runs_a_query_of_its_own(older, tmp_path, monkeypatch):
    built, settings = older
    listed = ehrvec.open(built.out).predict(built.source, progress=False)
    cohort, stays, patients = (built.table(name).to_pandas() for name in ("cohort", "stays", "patients"))
    latest = (
        stays.groupby("subject_id")["end_date"]
        .max()
        .drop(patients.dropna(subset="death_date")["subject_id"], errors="ignore")
    )
    wanted = set(latest.items()) & set(zip(cohort["subject_id"], cohort["index_date"], strict=True))
    assert set(zip(listed["subject_id"], listed["index_date"], strict=True)) == wanted
    assert 20 < len(wanted) < len(latest) / 2

    for file in (*built.out.glob("model/*.json"), *built.out.glob("report/*.json")):
        assert str(built.out.parent) not in file.read_text(), file.name
    monkeypatch.chdir(built.out.parent)
    with pytest.raises(ehrvec.EhrvecError, match=r"rests on the query young\.sql"):
        assets.predict(built.out / "model", built.source, settings=parse_settings({"reuse": built.out}))
    given = keyword_settings(None, reuse=built.out, task={"exclude": settings["task"]["exclude"]})
    assert len(assets.predict(built.out / "model", built.source, settings=given)) == len(wanted)
    with pytest.raises(ehrvec.EhrvecError, match="fitted on all patients of its site"):
        assets.validate(built.out, built.source, tmp_path / "same", site="same")
    with pytest.raises(ehrvec.EhrvecError, match=r"task\.minimum_age is not the model's own"):
        ehrvec.open(built.out).validate(built.source, tmp_path / "other", site="other", task={"minimum_age": 65})


def test_recalibration_is_judged_on_other_patients_and_travels(older, tmp_path):
    built, _ = older
    write_extract(tmp_path / "other", "mimic4", 900, seed=5)
    done = command(
        "validate", built.out, tmp_path / "other", "--out", tmp_path / "out", "--other-site", "--recalibrate"
    )
    assert done.returncode == 0, done.stderr
    study = ehrvec.open(tmp_path / "out")
    assert study.cohort["age"].min() >= 50
    manifest = json.loads((study.folder / "model" / "_manifest.json").read_text())
    assert manifest["facts"] == manifest["settings"] == {}
    found = json.loads((study.folder / "private" / "metrics.json").read_text())["recalibration"]
    frozen, after = (found["calibration"][name] for name in ("frozen", "recalibrated"))
    assert abs(after["calibration_intercept"]["value"]) < abs(frozen["calibration_intercept"]["value"])
    # Judged on the patients that it was fitted to, the slope would be exactly 1.
    assert 0.3 < after["calibration_slope"]["value"] < 0.99

    study.cohort[["subject_id", "index_date", "sample_id"]].to_csv(tmp_path / "whom.csv")
    lent = parse_settings({"reuse": study.folder})
    listed = assets.predict(study.folder / "model", tmp_path / "other", table=tmp_path / "whom.csv", settings=lent)
    both = listed.merge(study.cohort, on=["subject_id", "index_date"]).merge(study.predictions, on="sample_id")
    assert len(both) == len(listed) > 100
    line = found["line"]["intercept"] + found["line"]["slope"] * logit(both[RISK])
    assert logit(both["risk"]).to_numpy() == pytest.approx(line.to_numpy(), abs=1e-4)
    assert (both["flagged"] == both["predicted_boolean_value"]).all()


def test_compare_pairs_the_samples_that_two_studies_share(older, tmp_path):
    built, settings = older
    longer = settings | {"task": {"horizon_days": 90}, "reuse": built.out}
    other = Build(built.source, tmp_path / "longer", **longer).make("evaluation")
    row = ehrvec.compare(built.out, other.out).query("model == 'lr'").iloc[1]
    first, second = (
        one.table("predictions").to_pandas().query("model == 'lr' and split == 'test'") for one in (built, other)
    )
    second = second[second["sample_id"].isin(first["sample_id"])]
    assert row["shared_samples"] == len(first)
    assert row["difference"] == pytest.approx(
        roc_auc_score(second["boolean_value"], second[RISK]) - roc_auc_score(first["boolean_value"], first[RISK])
    )
    shown = command("compare", built.out, other.out).stdout
    assert "task.horizon_days, task.include, task.exclude" in shown
    assert f" {5 * round(len(first) / 5)} " in shown


def test_codes_are_found_by_name_with_their_patients(older):
    built, _ = older
    found = json.loads(command("codes", built.out, "Hypertension essential", "--json").stdout)
    events = built.table("events").to_pandas().merge(built.table("codes").to_pandas(), on="token")
    assert found[0]["pattern"] == "dx/CCS/98"
    assert found[0]["patients"] == events.query("group_token == 'dx/CCS/98'")["subject_id"].nunique()
    assert ehrvec.codes(built.out, "401.9")["pattern"].tolist() == ["dx/ICD9CM/4019"]
    with pytest.raises(ehrvec.EhrvecError, match="Did you mean"):
        ehrvec.codes(built.out, "hypertention")


def test_covariates_reach_the_models_and_are_needed_to_score(finished, tmp_path):
    samples = finished.table("cohort").to_pandas()[["subject_id", "index_date", "label"]]
    noise = np.random.default_rng(0).normal(size=len(samples))
    samples = samples.assign(
        Marker=(100 + 30 * samples["label"] + 10 * noise).mask(noise > 2), ward=np.where(noise > 0, "A", "b")
    )
    samples.to_csv(tmp_path / "mine.csv", index=False, sep=";", decimal=",", float_format="%.2f")
    task = {"table": tmp_path / "mine.csv", "covariates": ["marker", "Ward"]}
    built = Build(finished.source, tmp_path / "out", reuse=finished.out, task=task, models={"fit": ["lr"]}, **SMALL)
    assert built.statistics("evaluation")["models"]["lr"]["auroc"]["value"] > 0.95
    assert built.quality()["warnings"] == []

    with pytest.raises(ehrvec.EhrvecError, match="its cohort is not known"):
        assets.predict(built.out, built.source)
    samples.assign(Marker=samples["Marker"].round(2)).drop(columns="label").to_parquet(tmp_path / "whom.parquet")
    listed = assets.predict(built.out, built.source, table=tmp_path / "whom.parquet")
    both = listed.merge(built.table("cohort").to_pandas(), on=["subject_id", "index_date"])
    both = both.merge(built.table("predictions").to_pandas(), on="sample_id")
    assert len(both) == len(listed) > 100
    assert both["risk"].to_numpy() == pytest.approx(both[RISK].to_numpy(), abs=1e-5)
    top = listed.iloc[0]
    assert explain(built.out, top["subject_id"], top["index_date"]).attrs["risk"] == pytest.approx(
        top["risk"], abs=1e-5
    )


def test_a_covariate_keeps_no_rare_category_and_guesses_no_number():
    patients = pa.chunked_array([range(30)])
    assert Covariate.fit("ward", pa.array(["a"] * 11 + ["b"] * 10 + [None] * 9), patients).levels == ["a"]
    with pytest.raises(ehrvec.EhrvecError, match="Merge its categories"):
        Covariate.fit("note", pa.array(f"note {n}" for n in range(30)), patients)
    numbers = Covariate.fit("egfr", pa.array(map(str, range(30))), patients)
    for cell in (">90", "1,200", "inf"):
        with pytest.raises(ehrvec.EhrvecError, match="not plain ones"):
            numbers.encoded(pa.array([cell]))
    with pytest.raises(ehrvec.EhrvecError, match="as in another unit"):
        numbers.encoded(pa.array(map(str, range(100, 130))))


def test_a_threshold_by_share_or_by_risk():
    labels, risks = [0] * 10, [0.9, 0.8, 0.8, *[0.1] * 7]
    rules = [
        parse_settings({"evaluation": {"threshold": rule}}).evaluation.threshold
        for rule in ("Top 20 %", "top 30%", "top 5%", 0.2)
    ]
    assert [threshold_by(rule, labels, risks) for rule in rules] == [0.9, 0.8, None, 0.2]
    with pytest.raises(ehrvec.EhrvecError, match=r"a risk between 0 and 1 such as 0\.2"):
        parse_settings({"evaluation": {"threshold": 20}})


def test_check_takes_another_task_until_something_is_fitted(finished, tmp_path):
    out = tmp_path / "out"
    first = ehrvec.check(finished.source, out, reuse=finished.out, progress=False)
    assert "split: {folds: 5}" in first.lines()[-1]
    made = (out / "events" / "_manifest.json").stat().st_mtime_ns
    second = ehrvec.check(finished.source, out, task="readmission", split={"folds": 2}, progress=False)
    assert second.splits.index.tolist() == ["fold 0", "fold 1", "all"]
    assert second.findings["advice"] == []
    assert (out / "events" / "_manifest.json").stat().st_mtime_ns == made
    with pytest.raises(ehrvec.EhrvecError, match="holds the task hospitalization, not readmission"):
        ehrvec.check(finished.source, shutil.copytree(finished.out, tmp_path / "fitted"), task="readmission")
