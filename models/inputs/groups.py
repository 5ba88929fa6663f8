"""Counts of codes rolled up to their groups, and the way back from a group to its codes."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ehrvec.models.embedding.pairs import compact
from ehrvec.models.inputs.vocabulary import code_groups
from ehrvec.models.samples import Samples

_ENTRIES_AT_ONCE = 1 << 22


class GroupCounts:
    """The sum of each group's counts, in each window or over all of a sample's windows.

    Attributes:
        counts: One row a window, or a sample, and one column a group.
    """

    def __init__(self, samples: Samples, groups: ArrayLike, *, by_window: bool) -> None:
        self._windows = windows = samples.windows
        self._groups, group_count = code_groups(groups, windows.shape[1])
        self._starts = windows.indptr[:: 1 if by_window else samples.window_count]
        self.counts = scipy.sparse.csr_array(
            (windows.data.astype(np.float64), self._groups[windows.indices], self._starts.copy()),
            shape=(len(self._starts) - 1, group_count),
        )
        self.counts.sum_duplicates()

    def positions(self) -> NDArray[np.intp]:
        """For each entry of the samples' windows, the entry of `counts` that it went into."""
        row_keys = np.arange(self.counts.shape[0]) * self.counts.shape[1]
        keys = row_keys.repeat(np.diff(self.counts.indptr)) + self.counts.indices
        wanted = row_keys.repeat(np.diff(self._starts)) + self._groups[self._windows.indices]
        return np.asarray(np.searchsorted(keys, wanted))

    def spread(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Share a value for each entry of `counts` among the entries that made it, in proportion to their counts."""
        return np.asarray((values / self.counts.data)[self.positions()] * self._windows.data)


def log_counts(
    samples: Samples, groups: ArrayLike, *, by_window: bool, dtype: DTypeLike = np.float64
) -> scipy.sparse.csr_array:
    """log(1 + count) of each group. Made in batches, since the way there takes several times the memory."""
    parts = [
        compact(GroupCounts(part, groups, by_window=by_window).counts.log1p(), dtype) for part in samples.batches()
    ]
    return scipy.sparse.vstack(parts, format="csr")


def column_variances(matrix: scipy.sparse.csr_array) -> NDArray[np.float64]:
    """Without centring the columns, which would make them dense."""
    rows = matrix.shape[0]
    return np.asarray(column_sums(matrix, power=2) / rows - (column_sums(matrix, power=1) / rows) ** 2)


def column_sums(matrix: scipy.sparse.csr_array, power: int) -> NDArray[np.float64]:
    """Of the entries to this power, in double precision and without a copy of the matrix."""
    sums = np.zeros(matrix.shape[1])
    for start in range(0, matrix.nnz, _ENTRIES_AT_ONCE):
        block = slice(start, start + _ENTRIES_AT_ONCE)
        sums += np.bincount(matrix.indices[block], matrix.data[block].astype(np.float64) ** power, len(sums))
    return sums
