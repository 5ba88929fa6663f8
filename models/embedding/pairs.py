"""Pair counts, and the skip-gram loss that depends on nothing else.

A context has no order, so every ordered pair of its distinct codes is an example. With counts n_ij and k negatives:

    L = -sum_ij [ n_ij log sigmoid(w_i.c_j) + k n_i q_j log sigmoid(-w_i.c_j) ]

where n_i is the sum of row i, and q is the noise distribution.
"""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import ArrayLike, DTypeLike, NDArray

NOISE_EXPONENT = 0.75
"""Mikolov et al. 2013, section 2.2."""

_BLOCK_CELLS = 1 << 21


def compact(matrix: scipy.sparse.csr_array, dtype: DTypeLike) -> scipy.sparse.csr_array:
    """The matrix with values of this type, and 32-bit indices if they fit: scipy never narrows them itself."""
    index_type = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    indices, starts = (part.astype(index_type, copy=False) for part in (matrix.indices, matrix.indptr))
    return scipy.sparse.csr_array((matrix.data.astype(dtype, copy=False), indices, starts), shape=matrix.shape)


def presence(contexts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """One entry, a 1, for each distinct code of each context."""
    # Comparing merges repeated entries in place, which must not happen to the caller's array.
    return compact(scipy.sparse.csr_array(contexts, copy=True) != 0, np.int64)


def pair_counts(contexts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """For each ordered pair of distinct codes, the number of contexts (rows) that hold both.

    The counts of separate sets of contexts add up.
    """
    held = presence(contexts)
    pairs = held.T.tocsr() @ held
    seen = np.flatnonzero(pairs.diagonal())
    # The counts are symmetric, and transposing is a much faster way to sort each row.
    pairs = pairs.T.tocsr()
    if len(seen):
        pairs[seen, seen] = 0
    pairs.eliminate_zeros()
    return pairs


def negative_weights(
    pairs: scipy.sparse.csr_array, frequencies: ArrayLike, negatives: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The loss's k n_i and q_j, whose product is the expected number of times j is drawn against i."""
    noise = np.asarray(frequencies, dtype=np.float64) ** NOISE_EXPONENT
    if noise.ndim != 1 or pairs.shape != (len(noise), len(noise)):
        raise ValueError(f"Expected V x V pairs and V frequencies, but the shapes are {pairs.shape} and {noise.shape}.")
    return negatives * pairs.sum(axis=1, dtype=np.float64), noise / (noise.sum() or 1)


def skipgram_loss(
    vectors: NDArray[np.float32],
    context_vectors: NDArray[np.float32],
    pairs: scipy.sparse.csr_array,
    frequencies: ArrayLike,
    negatives: int = 5,
) -> float:
    """The exact mean loss a pair, with no penalty; NaN if there are no pairs. Its time grows with V squared."""
    draws, noise = negative_weights(pairs, frequencies, negatives)
    if not pairs.count_nonzero():
        return float("nan")
    total = 0.0
    height = max(1, _BLOCK_CELLS // len(noise))
    for start in range(0, len(noise), height):
        rows = slice(start, start + height)
        scores = vectors[rows] @ context_vectors.T
        seen = pairs[rows].tocoo()
        total += seen.data.astype(np.float64) @ _softplus(-scores[seen.coords])
        total += draws[rows] @ (_softplus(scores) @ noise)
    return float(total / pairs.sum(dtype=np.float64))


def _softplus(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    # np.logaddexp is the same, but is not vectorised.
    result: NDArray[np.float32] = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
    return result
