import numpy as np
import pytest
from models.planted import CODES, EVERY_MODEL, GROUPS, READING_CODES, RECURRENT, WINDOWS, fitted, labelled, risks_of

from ehrvec.models.attribution import attention, contributions, retain_contributions
from ehrvec.models.faithfulness import faithfulness

TIMING = (-2, 0, 0, 2)
SAMPLES = labelled(700, 5)[0]
_DAYS = np.random.default_rng(0).integers(1, 4, SAMPLES.windows.nnz)
# More than one batch has codes, and every tenth sample has none.
SAMPLES = SAMPLES.with_values(_DAYS * (SAMPLES.entry_rows // WINDOWS % 10 > 0))
EMPTIED = SAMPLES.with_values(np.zeros(SAMPLES.windows.nnz))


def cube(scores):
    return scores.toarray().reshape(-1, WINDOWS, CODES)


@pytest.mark.parametrize(
    ("name", "method"), [*((name, contributions) for name in EVERY_MODEL), ("retain", retain_contributions)]
)
def test_contributions_sum_to_the_change_in_log_odds(name, method):
    model = fitted(name, TIMING)
    found = method(model, SAMPLES)
    change = model.decision_function(SAMPLES) - model.decision_function(EMPTIED)
    np.testing.assert_allclose(cube(found).sum(axis=(1, 2)), change, atol=1e-3)
    assert np.array_equal(found.indices, SAMPLES.windows.indices)
    assert method(model, EMPTIED).shape == found.shape
    assert method(model, SAMPLES.take([])).shape == (0, CODES)


@pytest.mark.parametrize("name", READING_CODES)
def test_contributions_find_the_planted_codes(name):
    by_code = cube(contributions(fitted(name), SAMPLES)).sum(axis=(0, 1))
    assert by_code[GROUPS == 0].min() > 2 * np.abs(by_code[GROUPS != 0]).max()


@pytest.mark.parametrize("name", [*RECURRENT, "boosting", "ensemble"])
def test_contributions_find_the_planted_windows(name):
    oldest, *between, newest = cube(contributions(fitted(name, TIMING), SAMPLES))[:, :, GROUPS == 0].sum(axis=(0, 2))
    # RETAIN's one softmax settles on the newest window, and leaves the protective effect of the oldest unlearned.
    assert name == "retain" or oldest < min(0, *between)
    assert newest > 2 * np.abs(between).max()


def test_integrated_gradients_agree_with_finite_differences():
    model, sample = fitted("patient2vec", TIMING), SAMPLES.take([1])
    count = sample.windows.nnz
    steps = (np.arange(50)[:, None, None] + 0.5) / 50 + np.zeros((count, count))
    copies = sample.take([0] * 50 * count)
    above, below = (
        model.network_.score(copies.with_values((steps + h * np.eye(count)).ravel())) for h in (5e-3, -5e-3)
    )
    expected = ((above - below) / 1e-2).reshape(50, count).mean(axis=0)
    np.testing.assert_allclose(contributions(model, sample).data, expected, atol=2e-3)


def test_attention_is_the_codes_weight_times_the_windows():
    model = fitted("patient2vec", TIMING)
    hops = model.hop_weights(SAMPLES)
    assert hops.shape == (700, 3, WINDOWS)
    assert hops.sum(axis=2) == pytest.approx(1, abs=1e-5)
    expected = (cube(SAMPLES.windows) > 0) * np.abs(model.code_weights()) * hops.mean(axis=1)[:, :, None]
    np.testing.assert_allclose(cube(attention(model, SAMPLES)), expected, atol=1e-7)


def test_removing_the_top_codes_moves_the_risk_more_than_removing_others():
    model = fitted("patient2vec")
    found = faithfulness(model, SAMPLES, contributions(model, SAMPLES), k=1)
    assert np.abs(found.top).mean() > 3 * np.abs(found.random).mean() > 0
    assert np.array_equal(found.code_counts, cube(SAMPLES.windows).any(axis=1).sum(axis=1))


def test_a_top_code_leaves_every_window_whatever_its_sign():
    model, is_last = fitted("lr"), SAMPLES.windows.indices == CODES - 1
    scores = SAMPLES.like_windows(-1.0 * is_last)
    scores.eliminate_zeros()
    found, holders = faithfulness(model, SAMPLES, scores, k=1), cube(scores).any(axis=(1, 2))
    expected = risks_of(model, SAMPLES.with_values(SAMPLES.windows.data * ~is_last)) - risks_of(model, SAMPLES)
    assert found.top[holders] == pytest.approx(expected[holders])
    assert np.array_equal(found.top[~holders], found.random[~holders])


def test_faithfulness_without_codes_or_with_the_wrong_scores():
    assert not faithfulness(fitted("lr"), EMPTIED, EMPTIED.windows).top.any()
    with pytest.raises(ValueError, match="Expected scores of shape"):
        faithfulness(fitted("lr"), SAMPLES, SAMPLES.take([0]).windows)
