"""The input of every risk model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

SCORES = ("charlson", "elixhauser", "lace")


@dataclass(frozen=True, eq=False)
class Samples:
    """The coded history and static features of n samples.

    Attributes:
        windows: Shape (n * window_count, codes). Row `i * window_count + t` is window `t` of sample `i`, with 0 the
            oldest. A value is the number of days in the window on which the code was recorded.
        static: Shape (n, features), already scaled.
        window_count: Windows a sample.
        utilisation: Shape (n, counts), unscaled: the visits in each window, then the stays. Only `UtilisationModel`
            reads it.
        scores: Shape (n, 3): the `SCORES`. Only `ClinicalScore` reads it.
    """

    windows: scipy.sparse.csr_array
    static: NDArray[np.float32]
    window_count: int
    utilisation: NDArray[np.float32] | None = None
    scores: NDArray[np.float32] | None = None

    def __post_init__(self) -> None:
        windows = scipy.sparse.csr_array(self.windows, dtype=np.float32)
        static = np.asarray(self.static, dtype=np.float32)
        if static.ndim != 2 or self.window_count < 1 or windows.shape[0] != len(static) * self.window_count:
            raise ValueError(
                f"windows has {windows.shape[0]} rows and static has shape {static.shape}. "
                f"Expected window_count ({self.window_count}) rows of windows for each row of a 2-D static."
            )
        # Networks read each stored entry as one distinct code that is present.
        if not (windows.has_canonical_format and windows.data.all()):
            windows = windows.copy()
            windows.sum_duplicates()
            windows.eliminate_zeros()
        object.__setattr__(self, "windows", windows)
        object.__setattr__(self, "static", static)
        for name in ("utilisation", "scores"):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name), dtype=np.float32)
                if values.ndim != 2 or len(values) != len(static):
                    raise ValueError(f"{name} has shape {values.shape}. Expected a row for each of {len(static)}.")
                object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.static)

    @property
    def has_codes(self) -> NDArray[np.bool_]:
        """For each sample, whether any of its windows holds a code."""
        return np.asarray(np.diff(self.windows.indptr[:: self.window_count]) > 0)

    @property
    def entry_rows(self) -> NDArray[np.intp]:
        """The row of `windows` that each stored entry is in. An entry is one code in one window of one sample."""
        return np.repeat(np.arange(self.windows.shape[0]), np.diff(self.windows.indptr))

    def like_windows(self, values: ArrayLike) -> scipy.sparse.csr_array:
        """A matrix with the entries of `windows`, in the same order, holding these values."""
        windows = self.windows
        return scipy.sparse.csr_array(
            (np.asarray(values), windows.indices.copy(), windows.indptr.copy()), shape=windows.shape
        )

    def with_values(self, values: ArrayLike) -> Samples:
        """The samples with a new value for each entry. A zero removes the entry."""
        return replace(self, windows=self.like_windows(values))

    def batches(self, size: int = 32_768) -> Iterator[Samples]:
        """Runs of at most this many samples. There is always one, so that results have a shape."""
        if len(self) <= size:
            yield self
            return
        for start in range(0, len(self), size):
            yield self.take(np.arange(start, min(start + size, len(self))))

    def take(self, rows: ArrayLike) -> Samples:
        """The samples at these positions, in that order, or those where a boolean mask is true."""
        chosen = np.asarray(rows)
        chosen = np.arange(len(self))[chosen] if chosen.dtype == bool else chosen.astype(np.intp)
        window_rows = chosen[:, None] * self.window_count + np.arange(self.window_count)
        others = (None if values is None else values[chosen] for values in (self.utilisation, self.scores))
        return Samples(self.windows[window_rows.ravel()], self.static[chosen], self.window_count, *others)
