"""Arrow's lists of tokens as sparse matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy
from numpy.typing import NDArray


def token_matrix(
    lists: pa.ChunkedArray, vocabulary: pa.Array, weights: pa.ChunkedArray | None = None
) -> scipy.sparse.csr_array:
    """A row a list and a column a token of `vocabulary`, holding its weight or 1. Other tokens are left out."""
    columns = pc.index_in(pc.list_flatten(lists), value_set=vocabulary).fill_null(-1).to_numpy()
    known = columns >= 0
    values = pc.list_flatten(weights).to_numpy()[known] if weights is not None else np.ones(known.sum(), np.int32)
    starts = _starts(known)[_starts(pc.list_value_length(lists).to_numpy())]
    matrix = scipy.sparse.csr_array((values, columns[known], starts), shape=(len(lists), len(vocabulary)))
    matrix.sort_indices()
    return matrix


def _starts(sizes: NDArray[Any]) -> NDArray[np.int64]:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
