"""Matrices as Arrow columns and back. Reading goes by DLPack, because Arrow's own way to numpy loads pandas."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

if TYPE_CHECKING:
    import scipy


def vector_column(vectors: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])


def vector_rows(column: pa.ChunkedArray) -> NDArray[Any]:
    """Of a column of lists of one length. If it is empty, its type must say that length."""
    if not len(column):
        return np.empty((0, column.type.list_size), np.float32)
    return np.from_dlpack(column.combine_chunks().flatten()).reshape(len(column), -1)


def token_matrix(
    lists: pa.ChunkedArray, vocabulary: pa.Array, weights: pa.ChunkedArray | None = None
) -> scipy.sparse.csr_array:
    """A row a list and a column a token of `vocabulary`, holding its weight or 1. Other tokens are left out."""
    # These are slow to load, and searches do without them.
    import pyarrow.compute as pc
    import scipy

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
