"""The input of every risk model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Samples:
    """The coded history and static features of n samples.

    Attributes:
        windows: Shape (n * window_count, codes). Row `i * window_count + t` is window `t` of sample `i`, with 0 the
            oldest. A value is the number of days in the window on which the code was recorded.
        static: Shape (n, features), already scaled.
        window_count: Windows a sample.
    """

    windows: csr_array
    static: NDArray[np.float32]
    window_count: int

    def __post_init__(self) -> None:
        windows = csr_array(self.windows, dtype=np.float32)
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

    def __len__(self) -> int:
        return len(self.static)

    @property
    def has_codes(self) -> NDArray[np.bool_]:
        """For each sample, whether any of its windows holds a code."""
        return np.asarray(np.diff(self.windows.indptr[:: self.window_count]) > 0)

    def take(self, rows: ArrayLike) -> "Samples":
        """The samples at these positions, in that order, or those where a boolean mask is true."""
        chosen = np.asarray(rows)
        chosen = np.arange(len(self))[chosen] if chosen.dtype == bool else chosen.astype(np.intp)
        window_rows = chosen[:, None] * self.window_count + np.arange(self.window_count)
        return Samples(self.windows[window_rows.ravel()], self.static[chosen], self.window_count)
