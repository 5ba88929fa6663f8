"""Discrimination and the decision threshold. A figure that cannot be computed is None."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Count = TypeVar("Count", int, NDArray[np.int64])


@dataclass(frozen=True)
class Confusion:
    """Counts of true and false positives, and of false and true negatives."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def sensitivity(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float | None:
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def f2(self) -> float | None:
        """None without outcomes, because F2 is made from the sensitivity."""
        return _ratio(*_f2_fraction(self.tp, self.fp, self.fn)) if self.tp + self.fn else None


def confusion(labels: ArrayLike, flagged: ArrayLike) -> Confusion:
    """Cross the outcomes with the decisions."""
    outcome, flag = _paired(labels, flagged)
    tn, fp, fn, tp = np.bincount(2 * outcome + (flag != 0), minlength=4).tolist()
    return Confusion(tp=tp, fp=fp, fn=fn, tn=tn)


def auroc(labels: ArrayLike, risks: ArrayLike) -> float | None:
    """The chance that a positive has a higher risk than a negative, with a tie counted as half."""
    _, positives, negatives = _tally(labels, risks)
    outranked_by = positives.cumsum() - positives / 2
    return _ratio(float(negatives @ outranked_by), int(positives.sum()) * int(negatives.sum()))


def f2_threshold(labels: ArrayLike, risks: ArrayLike) -> float | None:
    """The threshold with the best F2 when `risk >= threshold` is flagged; of equally good ones, the highest."""
    thresholds, positives, negatives = _tally(labels, risks)
    if not positives.any():
        return None
    tp = positives.cumsum()
    numerator, denominator = _f2_fraction(tp, negatives.cumsum(), tp[-1] - tp)
    return float(thresholds[np.argmax(numerator / denominator)])


def _tally(labels: ArrayLike, risks: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
    """The distinct risks, highest first, with the positives and negatives at each."""
    outcome, risk = _paired(labels, risks)
    negated, level = np.unique(-risk, return_inverse=True)
    positives, negatives = (np.bincount(level[side], minlength=len(negated)) for side in (outcome, ~outcome))
    return -negated, positives, negatives


def _paired(labels: ArrayLike, predictions: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    outcome, predicted = np.asarray(labels, dtype=bool), np.asarray(predictions, dtype=np.float64)
    if outcome.ndim != 1 or outcome.shape != predicted.shape:
        raise ValueError(f"Expected one prediction a label, but the shapes are {predicted.shape} and {outcome.shape}.")
    if np.isnan(predicted).any():
        raise ValueError("Some predictions are NaN.")
    return outcome, predicted


def _f2_fraction(tp: Count, fp: Count, fn: Count) -> tuple[Count, Count]:
    return 5 * tp, 5 * tp + 4 * fn + fp


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
