import json
import shutil
import subprocess

import pytest
from builds import SMALL_MODELS, Build
from sklearn.metrics import roc_auc_score

from ehrvec.pipeline.analysis.evaluation.verdict import RESULTS
from ehrvec.pipeline.disclosure import exact

SETTINGS = SMALL_MODELS | {"models": {"fit": ["lr"]}, "evaluation": {"bootstrap_draws": 100}}


def evaluated(source, out, buckets):
    build = Build(source, out, compute={"buckets": buckets}, **SETTINGS)
    return build.make("evaluation")


def results_of(build):
    return exact(build.built["evaluation"].output.files(RESULTS).json())


@pytest.fixture(scope="module")
def built(synthetic_source, tmp_path_factory):
    return evaluated(synthetic_source, tmp_path_factory.mktemp("evaluated") / "out", buckets=1)


def test_the_statistics_hold_the_auroc_of_each_side(built):
    statistics, rows = exact(built.built["evaluation"].output.statistics), built.table("predictions").to_pandas()
    found = {
        "test": statistics["models"]["lr"]["auroc"]["value"],
        "validation": statistics["verdict"]["validation_auroc"]["lr"],
    }
    for split, auroc in found.items():
        side = rows[rows.split == split]
        assert auroc == pytest.approx(roc_auc_score(side.boolean_value, side.predicted_boolean_probability))


def test_characteristics_describe_the_cohort(built):
    table = results_of(built)["characteristics"]
    rows = built.table("cohort").to_pandas().merge(built.table("patients").select(["subject_id", "race"]).to_pandas())
    rows = rows.merge(built.table("features").select(["sample_id", "codes"]).to_pandas())
    for column, own in [
        (table["all"]["all"], rows),
        (table["train"]["negative"], rows[(rows.split == "train") & ~rows.label]),
        (table["test"]["positive"], rows[(rows.split == "test") & rows.label]),
    ]:
        assert (column["samples"], column["patients"]) == (len(own), own.subject_id.nunique())
        assert list(column["age"].values()) == own.age.quantile([0.25, 0.5, 0.75]).tolist()
        assert column["codes"]["median"] == own.codes.map(lambda codes: len(set(codes))).median()
        levels = own.fillna({"race": "not recorded"}).assign(prior_stay=own.prior_stay.map({True: "yes", False: "no"}))
        for attribute in ("sex", "race", "prior_stay"):
            shares = {row["level"]: row["share"] for row in column[attribute] if row["samples"]}
            assert shares == pytest.approx(levels[attribute].value_counts(normalize=True).to_dict())


def test_results_do_not_depend_on_the_buckets(built, synthetic_source, tmp_path):
    assert results_of(evaluated(synthetic_source, tmp_path / "out", buckets=3)) == results_of(built)


# It needs an older antlr4 than the one pinned for Dagster, so it is run from an environment of its own.
@pytest.mark.skipif(not shutil.which("meds-evaluation-cli"), reason="meds-evaluation-cli is not on the PATH")
def test_meds_evaluation_reads_the_predictions_and_agrees(built, tmp_path):
    command = [
        "meds-evaluation-cli",
        f"predictions_path={built.out}/predictions/_meds/lr-0.parquet",
        "output_file=found.json",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    theirs = json.loads((tmp_path / "found.json").read_text())["samples_equally_weighted"]
    ours = {name: found["value"] for name, found in results_of(built)["models"]["lr"].items()}
    f1 = 2 / (1 / ours["ppv"] + 1 / ours["sensitivity"])
    names = "roc_auc_score", "average_precision_score", "brier_score", "f1_score"
    assert [theirs[name] for name in names] == pytest.approx(
        [ours["auroc"], ours["auprc"], ours["brier"], f1], abs=1e-6
    )
