import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, fbeta_score, recall_score, roc_auc_score

from ehrvec.models.metrics import Confusion, auroc, confusion, f2_threshold


@pytest.fixture(params=[1, 8], ids=["many ties", "no ties"])
def scored(request):
    rng = np.random.default_rng(0)
    risks = rng.random(150)
    return rng.random(150) < risks**3, risks.round(request.param).astype(np.float32)


def test_auroc_agrees_with_scikit_learn(scored):
    assert auroc(*scored) == pytest.approx(roc_auc_score(*scored), abs=1e-12)


def test_the_threshold_has_the_best_f2(scored):
    labels, risks = scored
    best = max(fbeta_score(labels, risks >= threshold, beta=2) for threshold in np.unique(risks))
    assert confusion(labels, risks >= f2_threshold(labels, risks)).f2 == pytest.approx(best)


def test_confusion_agrees_with_scikit_learn(scored):
    labels, flagged = scored[0], scored[1] > 0.6
    table = confusion(labels, flagged)
    assert [[table.tn, table.fp], [table.fn, table.tp]] == confusion_matrix(labels, flagged).tolist()
    assert table.sensitivity == pytest.approx(recall_score(labels, flagged))
    assert table.specificity == pytest.approx(recall_score(~labels, ~flagged))


@pytest.mark.parametrize("labels", [[], [0, 0], [1, 1]])
def test_auroc_needs_both_classes(labels):
    assert auroc(labels, [0.2, 0.4][: len(labels)]) is None


@pytest.mark.parametrize("labels", [[], [0, 0]])
def test_there_is_no_threshold_without_outcomes(labels):
    assert f2_threshold(labels, [0.2, 0.4][: len(labels)]) is None


def test_figures_without_a_denominator_are_none():
    no_outcomes, only_outcomes = Confusion(tp=0, fp=1, fn=0, tn=3), Confusion(tp=0, fp=0, fn=2, tn=0)
    assert (no_outcomes.sensitivity, no_outcomes.specificity, no_outcomes.f2) == (None, 0.75, None)
    assert (only_outcomes.sensitivity, only_outcomes.specificity, only_outcomes.f2) == (0, None, 0)
    assert confusion([], []) == Confusion(0, 0, 0, 0)


@pytest.mark.parametrize(("risks", "message"), [([0.1], "one prediction a label"), ([0.1, np.nan], "NaN")])
def test_unusable_risks_are_refused(risks, message):
    with pytest.raises(ValueError, match=message):
        auroc([0, 1], risks)
