"""What a model is told about each code, checked against the samples' vocabulary."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def code_groups(groups: ArrayLike, code_count: int) -> tuple[NDArray[np.intp], int]:
    """Each code's group, and the number of groups."""
    numbers = np.asarray(groups, dtype=np.intp)
    if numbers.shape != (code_count,) or (numbers < 0).any():
        raise ValueError(f"Expected a group, from 0, for each of {code_count} codes. The shape is {numbers.shape}.")
    return numbers, int(numbers.max(initial=0)) + 1


def code_vectors(vectors: ArrayLike, code_count: int) -> NDArray[np.float32]:
    """One row a code."""
    rows = np.ascontiguousarray(vectors, dtype=np.float32)
    if rows.ndim != 2 or len(rows) != code_count:
        raise ValueError(f"Expected a vector for each of {code_count} codes, not {list(rows.shape)}.")
    return rows
