"""Matrices as Arrow columns and back. Reading goes by DLPack, because Arrow's own way to numpy loads pandas."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def vector_column(vectors: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])


def vector_rows(column: pa.ChunkedArray) -> NDArray[Any]:
    """Of a column of lists of one length. If it is empty, its type must say that length."""
    if not len(column):
        return np.empty((0, column.type.list_size), np.float32)
    return np.from_dlpack(column.combine_chunks().flatten()).reshape(len(column), -1)
