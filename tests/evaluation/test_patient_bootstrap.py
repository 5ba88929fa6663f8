import os

import numpy as np
import pytest
from scipy.special import expit

from ehrvec.models.statistics import bootstrap
from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.calibration import mean_risks
from ehrvec.models.statistics.decisions import at_thresholds, classification
from ehrvec.models.statistics.estimates import Draws, Estimate, estimate
from ehrvec.models.statistics.ranking import auroc, precision
from ehrvec.models.statistics.recalibration import recalibration
from ehrvec.models.statistics.weights import combined, unweighted


def drawn(subjects, measure, draws=200, seed=0):
    return Bootstrap(subjects, draws, seed).run([(np.ones(len(subjects), bool), measure)])[0]


def the_weights(weights):
    return {"weights": weights}


def test_a_patient_is_drawn_with_all_of_their_samples():
    weights = drawn([7, -3, 7, 9, 7], the_weights)["weights"]
    assert (weights[:, 0] == 1).all()
    assert (weights[[2, 4]] == weights[0]).all()
    assert (weights[[0, 1, 3]].sum(axis=0) == 3).all()
    assert set(weights[0]) == {0, 1, 2, 3}


def test_draws_depend_on_the_seed_and_not_on_order_batches_or_memory(monkeypatch):
    subjects = np.arange(40) // 2
    weights = drawn(subjects, the_weights)["weights"]
    assert (drawn(subjects, the_weights, seed=1)["weights"] != weights).any()
    monkeypatch.setattr(bootstrap, "_WEIGHTS_A_BATCH", 400)
    monkeypatch.setattr(bootstrap, "_BYTES_KEPT", 1000)
    assert (drawn(subjects[::-1], the_weights)["weights"][::-1] == weights).all()


def test_repeats_give_a_mean_with_its_own_interval_and_an_sd():
    spread = np.linspace(-1, 1, 201)
    found = estimate(Draws.of([np.append(1, 1 + 3 * spread), np.append(3, 3 - spread)]))
    assert (found.value, found.low, found.high, found.sd) == pytest.approx((2, 1.05, 2.95, 2**0.5))


@pytest.mark.parametrize(("failed", "has_interval"), [(2, True), (3, False)])
def test_too_many_draws_without_a_value_give_no_interval(failed, has_interval):
    found = estimate(Draws.of([np.array([50, *range(100 - failed), *[np.nan] * failed])]))
    assert (found.value, found.low is not None) == (50, has_interval)


def test_draws_that_never_vary_give_no_interval():
    assert estimate(Draws.of([np.ones(101)])) == Estimate(1, None, None, None)


def test_one_repeat_without_a_value_leaves_the_mean_without_one():
    assert estimate(Draws.of([np.arange(101.0), np.full(101, np.nan)])) == Estimate(None, None, None, None)


def clustered(rng, patients):
    """One to seven samples a patient, whose risks and outcomes both hang together. The risks are the true ones."""
    subjects = np.repeat(np.arange(patients), rng.integers(1, 8, patients))
    logits = rng.normal(-1.5, 1, patients)[subjects] + rng.normal(0, 0.3, len(subjects))
    luck = np.where(rng.random(len(subjects)) < 0.8, rng.random(patients)[subjects], rng.random(len(subjects)))
    labels, risks = luck < expit(logits), expit(logits)
    rival = auroc(labels, logits + rng.normal(0, 1, patients)[subjects])
    benefit = at_thresholds(labels, risks, np.array([0.2]))
    return subjects, combined(
        *(make(labels, risks) for make in (auroc, precision, mean_risks, recalibration)),
        classification(labels, risks >= 0.2),
        lambda weights: {"rival": rival(weights)["auroc"], "net_benefit": benefit(weights)["net_benefit"][0]},
    )


def test_intervals_cover_the_truth_as_those_of_a_bootstrap_over_samples_do_not():
    studies, draws = (500, 1000) if os.environ.get("EHRVEC_MEASURE") else (120, 200)
    rng = np.random.default_rng(0)
    subjects, measure = clustered(rng, 300_000)
    truth = unweighted(measure, len(subjects))
    truth["gap"] = truth["auroc"] - truth["rival"]
    covered = {"patients": [], "samples": []}
    for study in range(studies):
        subjects, measure = clustered(rng, 400)
        for unit, ids in [("patients", subjects), ("samples", np.arange(len(subjects)))][: 1 + (study % 4 == 0)]:
            found = {name: Draws.of([values]) for name, values in drawn(ids, measure, draws, study).items()}
            found["gap"] = found["auroc"] - found["rival"]
            intervals = {name: estimate(values) for name, values in found.items()}
            covered[unit].append(
                [e.low is not None and e.low <= truth[name] <= e.high for name, e in intervals.items()]
            )
    shares = {unit: dict(zip(truth, np.mean(rows, axis=0).tolist(), strict=True)) for unit, rows in covered.items()}
    print(shares)
    assert 0.92 <= np.mean(covered["patients"]) <= 0.97
    assert min(shares["patients"].values()) >= 0.87
    assert np.mean(covered["samples"]) < 0.85
