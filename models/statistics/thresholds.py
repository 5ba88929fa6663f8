"""The decision threshold. `risk >= threshold` is flagged, and of equally good thresholds the highest is taken."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def youden_threshold(labels: ArrayLike, risks: ArrayLike) -> float | None:
    """The threshold with the best sensitivity plus specificity. None if a class is missing, or none beats chance."""
    thresholds, flagged, found = _cuts(labels, risks)
    if not len(found):
        return None
    # Youden's index times the sizes of both classes, which keeps equal values equal.
    gains = found * (flagged[-1] - found[-1]) - (flagged - found) * found[-1]
    return float(thresholds[np.argmax(gains)]) if gains.max() > 0 else None


def f2_threshold(labels: ArrayLike, risks: ArrayLike) -> float | None:
    """The threshold with the best F2. None if no sample has the outcome."""
    thresholds, flagged, found = _cuts(labels, risks)
    return float(thresholds[np.argmax(5 * found / (4 * found[-1] + flagged))]) if found.any() else None


def top_threshold(labels: ArrayLike, risks: ArrayLike, share: float) -> float | None:
    """The lowest threshold that flags no more than this share. None if ties leave no such threshold."""
    thresholds, flagged, _ = _cuts(labels, risks)
    within = thresholds[flagged <= share * flagged.max(initial=0) + 1e-9]
    return float(within[-1]) if len(within) else None


def threshold_by(rule: str | float, labels: ArrayLike, risks: ArrayLike) -> float | None:
    """The rule is `youden`, `f2`, a share such as `top 10%`, or the threshold itself."""
    if not isinstance(rule, str):
        return rule
    if rule.startswith("top "):
        return top_threshold(labels, risks, float(rule[4:-1]) / 100)
    return {"youden": youden_threshold, "f2": f2_threshold}[rule](labels, risks)


def _cuts(labels: ArrayLike, risks: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
    """Each distinct risk, highest first, with the samples and the outcomes at or above it."""
    outcome, risk = np.asarray(labels, dtype=bool), np.asarray(risks, dtype=np.float64)
    if outcome.ndim != 1 or outcome.shape != risk.shape:
        raise ValueError(f"Expected one prediction a label, but the shapes are {risk.shape} and {outcome.shape}.")
    if np.isnan(risk).any():
        raise ValueError("Some predictions are NaN.")
    negated, level = np.unique(-risk, return_inverse=True)
    return -negated, np.bincount(level).cumsum(), np.bincount(level[outcome], minlength=len(negated)).cumsum()
