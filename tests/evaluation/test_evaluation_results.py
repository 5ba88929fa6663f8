import json
import os
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ehrvec.pipeline.analysis.evaluation.evaluate import evaluate
from ehrvec.pipeline.analysis.evaluation.verdict import validation_auroc
from ehrvec.pipeline.disclosure import NOT_ESTIMABLE, WITHHELD, exact, shareable
from ehrvec.pipeline.engine import Files, Work
from ehrvec.pipeline.errors import EhrvecError

pytestmark = pytest.mark.filterwarnings("error")


class Study:
    """Simulated samples, the first half of validation patients and the rest of test patients."""

    def __init__(self, folder, patients, samples_each=2):
        self.folder, self.rng, self.fits = folder, np.random.default_rng(3), {}
        self.subjects = np.repeat(np.arange(2 * patients), samples_each)
        self.test = self.subjects >= patients
        size = len(self.subjects)
        self.logits = self.rng.normal(-1.5, 1.5, size)
        self.columns = {
            "sample_id": self.rng.permutation(size),
            "subject_id": self.subjects,
            "label": self.rng.random(size) < expit(self.logits),
            "age": 20 + self.subjects % 60,
            "age_band": np.where(self.subjects % 60 < 25, "under 45", "45 and over"),
            "sex": np.where(self.subjects % 2, "F", "M"),
            "race": pa.array(
                ["Rare" if at >= 2 * patients - 6 else "Common" if at % 3 else None for at in self.subjects],
                pa.string(),
            ),
            "prior_outcome": pa.nulls(size, pa.string()),
            "codes": self.rng.integers(0, 4, size),
            "follow_up_ends_early": self.rng.random(size) < 0.2,
        }

    def fit(self, model, noise=0.0, threshold=0.2):
        risks = expit(self.logits + noise * self.rng.normal(size=len(self.logits))).astype(np.float32)
        repeats = self.fits.setdefault(model, [])
        path = self.folder / f"{model}-{len(repeats)}.parquet"
        columns = {
            "fold": pa.nulls(len(risks), pa.int32()),
            "split": np.where(self.test, "test", "validation"),
            "sample_id": self.columns["sample_id"],
            "subject_id": self.subjects,
            "boolean_value": self.columns["label"],
            "predicted_boolean_value": risks >= threshold if threshold else pa.nulls(len(risks), pa.bool_()),
            "predicted_boolean_probability": risks,
        }
        pq.write_table(pa.table(columns), path)
        repeats.append(Files((path,), ("",)))
        return risks

    def results(self, validated=True, threads=1, order=slice(None), draws=100):
        validation = {model: validation_auroc(repeats) for model, repeats in self.fits.items() if validated}
        samples = pa.table(self.columns).take(np.flatnonzero(self.test)[order])
        found = evaluate(Work(self.folder, self.folder, threads, 100), self.fits, samples, validation, draws, 0)
        return json.loads(json.dumps(found, allow_nan=False))


def subgroup(results, level):
    (found,) = (part for part in results["subgroups"] if part["level"] == level)
    return found


def test_figures_are_means_over_repeats_on_the_test_samples_of_each_subgroup(tmp_path):
    study = Study(tmp_path, 400)
    repeats = [study.fit("lr", noise) for noise in (0.5, 2)]
    results, labels = exact(study.results()), study.columns["label"]
    for found, members in [
        (results["test"] | {"models": results["models"]}, True),
        (subgroup(results, "F"), study.subjects % 2 == 1),
        (subgroup(results, "not recorded"), (study.subjects % 3 == 0) & (study.subjects < 794)),
        (subgroup(results, "has any codes"), study.columns["codes"] > 0),
        (results["subgroups"][-1], labels | ~study.columns["follow_up_ends_early"]),
    ]:
        rows = members & study.test
        aurocs = [roc_auc_score(labels[rows], risks[rows]) for risks in repeats]
        auroc = found["models"]["lr"]["auroc"]
        assert (found["samples"], found["outcomes"]) == (rows.sum(), labels[rows].sum())
        assert (auroc["value"], auroc["sd"]) == pytest.approx((np.mean(aurocs), np.std(aurocs, ddof=1)))
        assert auroc["low"] < auroc["value"] < auroc["high"]


def test_the_best_model_is_chosen_on_validation_even_if_it_loses_on_test(tmp_path):
    study = Study(tmp_path, 400)
    study.fit("lr", np.where(study.test, 5, 0))
    study.fit("patient2vec", np.where(study.test, 0, 2))
    study.fit("utilisation", 20)
    results = exact(study.results())
    verdict, aurocs = results["verdict"], {name: found["auroc"]["value"] for name, found in results["models"].items()}
    assert (verdict["best"], verdict["runner_up"]) == ("lr", "patient2vec")
    assert verdict["gap_to_runner_up"]["high"] < 0
    assert verdict["gap_to_utilisation"]["value"] == pytest.approx(aurocs["lr"] - aurocs["utilisation"])
    assert results["gaps_to_patient2vec"].keys() == {"lr", "utilisation"}
    assert exact(study.results(validated=False))["verdict"]["best"] is None


def test_a_gap_is_paired_so_its_interval_is_narrow_for_models_that_are_alike(tmp_path):
    study = Study(tmp_path, 400)
    study.fit("patient2vec")
    study.fit("lr", 0.05)
    results = exact(study.results())
    gap, auroc = results["gaps_to_patient2vec"]["lr"], results["models"]["lr"]["auroc"]
    assert gap["high"] - gap["low"] < (auroc["high"] - auroc["low"]) / 10


def test_results_depend_on_neither_row_order_nor_threads_nor_the_other_models(tmp_path):
    study = Study(tmp_path, 100)
    study.fit("lr", 1)
    alone = study.results()
    study.fit("mlp", 1)
    both = study.results()
    assert both["models"]["lr"] == alone["models"]["lr"]
    assert study.results(threads=2, order=slice(None, None, -1)) == both


def test_a_rare_race_is_left_out_with_all_of_its_figures(tmp_path):
    study = Study(tmp_path, 200, samples_each=10)
    study.fit("lr")
    results = study.results()
    assert subgroup(exact(results), "Rare")["samples"] == 60
    assert "Rare" not in json.dumps(shareable(results))
    assert len(shareable(results)["subgroups"]) == len(results["subgroups"]) - 1


def test_shared_metrics_of_counts_are_those_of_the_rounded_counts(tmp_path):
    study = Study(tmp_path, 203)
    risks, labels = study.fit("lr")[study.test], study.columns["label"][study.test]
    flagged = risks >= 0.2
    everyone, positives, negatives, raised, true, false, cleared, expected = (
        5 * round(amounts.sum() / 5)
        for amounts in (
            labels | ~labels,
            labels,
            ~labels,
            flagged,
            flagged & labels,
            flagged & ~labels,
            ~flagged & ~labels,
            risks,
        )
    )
    shared = shareable(study.results())
    wanted = {
        "observed": positives / everyone,
        "mean_predicted": expected / everyone,
        "share_flagged": raised / everyone,
        "sensitivity": true / positives,
        "specificity": cleared / negatives,
        "ppv": true / raised,
        "f2": 5 * true / (4 * positives + raised),
    }
    for name, value in wanted.items():
        found = shared["models"]["lr"][name]
        assert found["low"] < found["value"] == round(value, 3) < found["high"], name
    (benefit,) = [row["models"]["lr"]["value"] for row in shared["decision_curve"] if row["threshold"] == 0.2]
    assert benefit == round((true - false / 4) / everyone, 3)
    for point in shared["curves"]["lr"]["points"]:
        assert point["true_positive_rate"] in [
            WITHHELD,
            *(round(n / positives, 3) for n in range(15, positives + 1, 5)),
        ]


@pytest.mark.parametrize(("patients", "samples_each"), [(150, 1), (40, 30), (3000, 2)])
def test_shared_curves_single_out_no_fewer_than_eleven_patients_of_a_class(tmp_path, patients, samples_each):
    study = Study(tmp_path, patients, samples_each)
    order = np.argsort(-study.fit("lr")[study.test])
    labels, subjects = study.columns["label"][study.test][order], study.subjects[study.test][order]
    curves = study.results()["curves"]["lr"]
    cuts = [
        round(point["true_positive_rate"] * labels.sum() + point["false_positive_rate"] * (~labels).sum())
        for point in exact([tagged for tagged in curves["points"] if shareable([tagged])])
    ]
    assert 2 <= len(cuts) <= 40
    if shareable(curves)["calibration"]:
        cuts += np.cumsum([found["samples"] for found in exact(curves)["calibration"][::-1]]).tolist()
    for step in np.split(np.arange(len(labels)), sorted(set(cuts))[:-1]):
        assert min(len(set(subjects[step][labels[step] == label])) for label in (True, False)) >= 11


def test_a_small_test_set_has_curves_in_the_exact_copy_alone(tmp_path):
    study = Study(tmp_path, 30, samples_each=1)
    study.fit("lr")
    curves = study.results()["curves"]["lr"]
    assert len(exact(curves)["points"]) > 15
    assert len(exact(curves)["calibration"]) == 5
    assert not any(character.isdigit() for character in json.dumps(shareable(curves)).replace("<11", ""))


def test_without_a_threshold_only_the_figures_of_flagging_are_missing(tmp_path):
    study = Study(tmp_path, 100)
    study.fit("lr", threshold=None)
    missing = {
        name for name, found in exact(study.results())["models"]["lr"].items() if found["value"] == NOT_ESTIMABLE
    }
    assert missing == {"sensitivity", "specificity", "f2", "ppv", "share_flagged"}


@pytest.mark.parametrize("fault", ["no outcomes", "no test samples"])
def test_too_little_data_is_not_estimable(tmp_path, fault):
    study = Study(tmp_path, 30)
    study.columns["label"][:] = False
    study.test &= fault != "no test samples"
    study.fit("lr")
    study.fit("patient2vec")
    results = exact(study.results())
    assert results["models"]["lr"]["auroc"]["value"] == results["gaps_to_patient2vec"]["lr"]["value"] == NOT_ESTIMABLE
    assert (results["verdict"]["best"], results["decision_curve"], results["curves"]["lr"]["points"]) == (None, [], [])


def test_constant_risks_give_an_auroc_of_a_half_and_no_slope(tmp_path):
    study = Study(tmp_path, 100)
    study.logits[:] = -1
    study.fit("lr")
    results = exact(study.results())
    assert results["models"]["lr"]["auroc"]["value"] == 0.5
    assert results["models"]["lr"]["calibration_slope"]["value"] == NOT_ESTIMABLE
    assert len(results["curves"]["lr"]["points"]) == len(results["curves"]["lr"]["calibration"]) == 1
    # Each of these would be a function of the outcome rate alone.
    shared = shareable(study.results())["models"]["lr"]
    assert {shared[name]["value"] for name in ("auprc", "brier", "calibration_intercept", "ppv_top_10")} == {WITHHELD}


def test_a_test_sample_without_a_prediction_is_refused(tmp_path):
    study = Study(tmp_path, 30)
    study.fit("lr")
    study.columns["sample_id"][-1] = -1
    with pytest.raises(EhrvecError, match="have no risk"):
        study.results()


@pytest.mark.skipif(not os.environ.get("EHRVEC_MEASURE"), reason="EHRVEC_MEASURE is not set")
def test_a_thousand_draws_for_eleven_models_take_seconds(tmp_path):
    study = Study(tmp_path, 10_000)
    for model in range(11):
        study.fit(f"model {model}", model / 10)
    started, worked = time.perf_counter(), time.process_time()
    study.results(threads=2, draws=1000)
    seconds = time.perf_counter() - started
    print(f"{seconds:.1f} s, of which {time.process_time() - worked:.1f} s of processor time over all threads")
    assert seconds < 30
