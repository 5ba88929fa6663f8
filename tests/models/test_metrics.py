import numpy as np
import pytest
from sklearn.metrics import fbeta_score, roc_curve

from ehrvec.models.statistics.thresholds import f2_threshold, youden_threshold


@pytest.mark.parametrize("decimals", [1, 8], ids=["many ties", "no ties"])
def test_the_threshold_has_the_best_f2(decimals):
    rng = np.random.default_rng(0)
    risks = rng.random(80).round(decimals).astype(np.float32)
    labels = rng.random(80) < risks**3
    best = max(fbeta_score(labels, risks >= threshold, beta=2) for threshold in np.unique(risks))
    assert fbeta_score(labels, risks >= f2_threshold(labels, risks), beta=2) == pytest.approx(best)


@pytest.mark.parametrize("labels", [[], [0, 0]])
def test_there_is_no_threshold_without_outcomes(labels):
    assert f2_threshold(labels, [0.2, 0.4][: len(labels)]) is None


@pytest.mark.parametrize(("risks", "message"), [([0.1], "one prediction a label"), ([0.1, np.nan], "NaN")])
def test_unusable_risks_are_refused(risks, message):
    with pytest.raises(ValueError, match=message):
        f2_threshold([0, 1], risks)


@pytest.mark.parametrize("seed", range(5))
def test_youdens_threshold_has_the_best_sensitivity_plus_specificity(seed):
    generator = np.random.default_rng(seed)
    labels = generator.random(300) < 0.15
    risks = (generator.random(300) + 0.2 * labels).round(1)
    false, true, thresholds = roc_curve(labels, risks, drop_intermediate=False)
    assert youden_threshold(labels, risks) == thresholds[np.argmax(true - false)]


@pytest.mark.parametrize(
    ("labels", "risks"), [([], []), ([1, 1], [0.2, 0.4]), ([0, 1], [0.3, 0.3]), ([1, 0], [0.2, 0.4])]
)
def test_there_is_no_youden_threshold_without_a_gain_over_chance(labels, risks):
    assert youden_threshold(labels, risks) is None
