"""Sums over weighted samples, for many weightings at once."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

Measure = Callable[[Floats], dict[str, Floats]]
"""From weights, a row a sample and a column a weighting, to named metrics whose last axis is the weighting.

NaN marks a weighting under which a metric has no value. `estimate` turns that into None.
"""


def combined(*measures: Measure) -> Measure:
    return lambda weights: {name: values for measure in measures for name, values in measure(weights).items()}


def unweighted(measure: Measure, samples: int) -> dict[str, Floats]:
    """The metrics of the samples as they are."""
    return {name: values[..., 0] for name, values in measure(np.ones((samples, 1))).items()}


def summing(bins: Indices, size: int, factors: Floats | None = None) -> Callable[[Floats], Floats]:
    """A function that adds each sample's weight, times a factor, to its bin: a row a bin, a column a weighting.

    With a row of `bins` and `factors` a sample, a sample adds to several bins.
    """
    entries = np.ones(bins.size) if factors is None else factors.ravel()
    starts = np.arange(len(bins) + 1) * (bins.shape[1] if bins.ndim > 1 else 1)
    matrix = scipy.sparse.csc_array((entries, bins.ravel(), starts), shape=(size, len(bins)))
    return lambda weights: matrix @ weights


def summing_by_class(labels: Flags, bins: Indices, size: int) -> Callable[[Floats], tuple[Floats, Floats]]:
    """The same, for the weights of the positives and of the negatives in each bin."""
    total = summing(bins + size * ~labels, 2 * size)

    def by_class(weights: Floats) -> tuple[Floats, Floats]:
        sums = total(weights)
        return sums[:size], sums[size:]

    return by_class


def summing_columns(*columns: Floats | Flags) -> Callable[[Floats], Floats]:
    """The same, for the weighted sum of each of `columns`."""
    factors = np.column_stack(columns).astype(np.float64)
    return summing(np.broadcast_to(np.arange(len(columns)), factors.shape), len(columns), factors)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)
