"""The decision threshold."""

import numpy as np
from numpy.typing import ArrayLike


def f2_threshold(labels: ArrayLike, risks: ArrayLike) -> float | None:
    """The threshold with the best F2 when `risk >= threshold` is flagged; of equally good ones, the highest.

    None if no sample has the outcome.
    """
    outcome, risk = np.asarray(labels, dtype=bool), np.asarray(risks, dtype=np.float64)
    if outcome.ndim != 1 or outcome.shape != risk.shape:
        raise ValueError(f"Expected one prediction a label, but the shapes are {risk.shape} and {outcome.shape}.")
    if np.isnan(risk).any():
        raise ValueError("Some predictions are NaN.")
    if not outcome.any():
        return None
    negated, level = np.unique(-risk, return_inverse=True)
    flagged, found = np.bincount(level).cumsum(), np.bincount(level, weights=outcome).cumsum()
    return float(-negated[np.argmax(5 * found / (4 * found[-1] + flagged))])
