"""Metrics of flagging some samples and not others."""

import numpy as np

from ehrvec.models.statistics.weights import Flags, Floats, Indices, Measure, ratio, summing_by_class

MOST_THRESHOLDS = 20


def classification(labels: Flags, flagged: Flags | None) -> Measure:
    """Sensitivity, specificity, F2, PPV and the share flagged. `flagged` is None where no threshold was chosen."""
    cells = summing_by_class(labels, (labels if flagged is None else flagged).astype(np.intp), 2)

    def measure(weights: Floats) -> dict[str, Floats]:
        (fn, tp), (tn, fp) = cells(weights)
        metrics = {
            "sensitivity": ratio(tp, tp + fn),
            "specificity": ratio(tn, tn + fp),
            "f2": np.where(tp + fn > 0, ratio(5 * tp, 5 * tp + 4 * fn + fp), np.nan),
            "ppv": ratio(tp, tp + fp),
            "share_flagged": ratio(tp + fp, tp + fp + fn + tn),
        }
        return {name: np.full_like(tp, np.nan) for name in metrics} if flagged is None else metrics

    return measure


def bands(risks: Floats, thresholds: Floats) -> Indices:
    """For each risk, the first of the falling `thresholds` that it reaches; their number if it reaches none."""
    return np.searchsorted(-thresholds, -risks)


def at_thresholds(labels: Flags, risks: Floats, thresholds: Floats) -> Measure:
    """What follows from flagging `risk >= threshold`, a row for each of the falling `thresholds`.

    These are the points of the ROC, precision-recall and decision curves. Risks of 1 give the line of treating all.
    """
    banded = summing_by_class(labels, bands(risks, thresholds), len(thresholds) + 1)
    odds = ratio(thresholds, 1 - thresholds)[:, None]

    def measure(weights: Floats) -> dict[str, Floats]:
        positives, negatives = (side.cumsum(axis=0) for side in banded(weights))
        tp, fp = positives[:-1], negatives[:-1]
        return {
            "true_positive_rate": ratio(tp, positives[-1]),
            "false_positive_rate": ratio(fp, negatives[-1]),
            "precision": ratio(tp, tp + fp),
            "net_benefit": ratio(tp - fp * odds, positives[-1] + negatives[-1]),
        }

    return measure


def decision_thresholds(rate: float) -> Floats:
    """Falling thresholds in round steps, from about four times the odds of the outcome down to near zero.

    The steps are round so that the grid does not give away the rate.
    """
    if not 0 < rate < 1:
        return np.empty(0)
    highest = 4 * rate / (1 + 3 * rate)
    steps = (step for step in (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.025) if step * MOST_THRESHOLDS >= highest)
    grid = np.round(next(steps, 0.05) * np.arange(MOST_THRESHOLDS, 0, -1, dtype=np.float64), 4)
    return grid[grid < 1]
