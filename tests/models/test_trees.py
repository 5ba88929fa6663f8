import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from ehrvec.models.trees import Trees

RNG = np.random.default_rng(0)
ROWS = np.column_stack([RNG.normal(size=(500, 2)), 2 * RNG.integers(0, 3, 500)])
LABELS = ROWS[:, 0] * ROWS[:, 1] + ROWS[:, 2] / 2 + RNG.normal(size=500) > 1


@pytest.fixture(scope="module")
def classifier():
    return HistGradientBoostingClassifier(max_iter=10, max_depth=4).fit(ROWS, LABELS)


def test_the_arrays_predict_as_scikit_learn_does(classifier):
    # An odd number lies exactly on a threshold.
    rows = np.vstack([ROWS, ROWS + [0, 0, 1]])  # noqa: RUF005
    for count, expected in enumerate(classifier.staged_decision_function(rows), start=1):
        np.testing.assert_allclose(Trees.of(classifier, count).predict(rows), expected, atol=1e-12)
    assert Trees.of(classifier, 0).predict(rows) == pytest.approx(np.log(LABELS.mean() / (1 - LABELS.mean())))


def test_credit_is_that_of_walking_the_line_one_feature_at_a_time(classifier):
    trees, start, end = Trees.of(classifier, 10), np.array([-1.3, 1.1, 1]), np.array([1.7, -0.6, 3])
    moves = np.tile(np.diag(end - start), (4000, 1)) / 4000
    walk = np.vstack([start, start + moves.cumsum(axis=0)]).clip(np.minimum(start, end), np.maximum(start, end))
    expected = np.diff(trees.predict(walk)).reshape(-1, 3).sum(axis=0)
    assert np.abs(expected).min() > 0.01
    np.testing.assert_allclose(trees.credit(start[None], end[None])[0], expected, atol=1e-9)


@pytest.mark.parametrize("count", [0, 1, 10])
def test_rounded_trees_predict_alike_and_do_not_hold_the_outcome_rate(classifier, count):
    exact = Trees.of(classifier, count)
    rounded = exact.rounded()
    np.testing.assert_allclose(rounded.predict(ROWS), exact.predict(ROWS), atol=0.0005 * count or 0.05)
    assert rounded.intercept == exact.intercept.round(1) != exact.intercept
    assert np.array_equal(rounded.values, rounded.values.round(3))
    assert np.array_equal(rounded.values, rounded.rounded().values)
