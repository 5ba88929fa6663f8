import numpy as np
import pytest
from sklearn.metrics import fbeta_score

from ehrvec.models.metrics import f2_threshold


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
