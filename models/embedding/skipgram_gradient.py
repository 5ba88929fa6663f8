"""The gradient of the loss in `pairs`, written by hand so that no V x V matrix is ever held.

With s = w_i.c_j, the derivative by s is (n_ij + k n_i q_j) sigmoid(s) - n_ij.
"""

import warnings

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from torch import Tensor

from ehrvec.models.embedding.pairs import negative_weights

# Small enough that a block stays in cache between the products and the element-wise steps.
_BLOCK_ROWS = 256


class SkipGramGradient:
    """Exact among the first `exact_codes` codes, which should be the commonest, and unbiased elsewhere.

    Outside that corner the observed pairs are exact and sparse, and each code meets about `sampled_codes` negatives.
    """

    def __init__(
        self,
        pairs: csr_array,
        frequencies: ArrayLike,
        negatives: int,
        *,
        dtype: torch.dtype,
        generator: torch.Generator,
        exact_codes: int = 5120,
        sampled_codes: int = 512,
    ) -> None:
        self.dtype = dtype
        self.generator = generator
        self.sampled_codes = sampled_codes
        self.draws, self.noise = (torch.tensor(w).float() for w in negative_weights(pairs, frequencies, negatives))
        self.head = head = min(exact_codes, pairs.shape[0])
        pairs = pairs.astype(np.float32, copy=False)
        self.head_counts = torch.from_numpy(pairs[:head, :head].toarray())
        self.head_weights = self.head_counts.addr(self.draws[:head], self.noise[:head])
        self.tail_counts = _SparseCounts(_without_corner(pairs, head)) if head < pairs.shape[0] else None

    def __call__(self, vectors: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """The gradients of the summed loss by the code vectors and by the context vectors."""
        if self.tail_counts is None:
            by_vectors, by_contexts = torch.zeros_like(vectors), torch.zeros_like(contexts)
        else:
            by_vectors, by_contexts = self.tail_counts.gradient(vectors, contexts)
            self._add_tail_negatives(by_vectors, vectors, self.draws, contexts, self.noise)
            self._add_tail_negatives(by_contexts, contexts, self.noise, vectors, self.draws)
        self._add_head(by_vectors, by_contexts, vectors, contexts)
        return by_vectors, by_contexts

    def _add_head(self, by_vectors: Tensor, by_contexts: Tensor, vectors: Tensor, contexts: Tensor) -> None:
        vectors, contexts = vectors[: self.head].to(self.dtype), contexts[: self.head].to(self.dtype)
        for rows in _blocks(0, self.head):
            # The two terms nearly cancel at the optimum, so they are subtracted in fp32.
            slopes = (vectors[rows] @ contexts.T).float().sigmoid_()
            slopes = slopes.mul_(self.head_weights[rows]).sub_(self.head_counts[rows]).to(self.dtype)
            by_vectors[rows] += slopes @ contexts
            by_contexts[: self.head] += slopes.T @ vectors[rows]

    def _add_tail_negatives(
        self, gradient: Tensor, own: Tensor, own_weights: Tensor, other: Tensor, other_weights: Tensor
    ) -> None:
        """Each side draws its own sample of the other, so that every code has a gradient at every step."""
        head, size = self.head, len(own)
        for start, stop, first_other in ((0, head, head), (head, size, 0)):
            chosen, weights = _weighted_sample(other_weights[first_other:], self.sampled_codes, self.generator)
            sample = other[first_other + chosen]
            weighted = (weights[:, None] * sample).to(self.dtype)
            sample = sample.to(self.dtype)
            for rows in _blocks(start, stop):
                chances = (own[rows].to(self.dtype) @ sample.T).sigmoid_()
                gradient[rows] += own_weights[rows, None] * (chances @ weighted)


class _SparseCounts:
    """The observed-pair term of the loss, at a cost that follows the number of distinct pairs."""

    def __init__(self, counts: csr_array) -> None:
        counts.sum_duplicates()
        # A product with a transposed sparse matrix is slow, so the transpose's layout is worked out once.
        numbering = np.arange(counts.nnz, dtype=counts.indices.dtype)
        positions = csr_array((numbering, counts.indices, counts.indptr), shape=counts.shape).T.tocsr()
        self.counts = torch.from_numpy(counts.data)
        self.transposing = torch.from_numpy(positions.data)
        self.slopes, self.slopes_transposed = _zeros_at(counts), _zeros_at(positions)

    def gradient(self, vectors: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        torch.sparse.sampled_addmm(self.slopes, vectors, contexts.T, beta=0, out=self.slopes)
        slopes = self.slopes.values().sigmoid_().sub_(1).mul_(self.counts)
        torch.index_select(slopes, 0, self.transposing, out=self.slopes_transposed.values())
        return self.slopes @ contexts, self.slopes_transposed @ vectors


def _without_corner(pairs: csr_array, size: int) -> csr_array:
    rest = pairs.copy()
    top = slice(rest.indptr[size])
    rest.data[top][rest.indices[top] < size] = 0
    rest.eliminate_zeros()
    return rest


def _zeros_at(pattern: csr_array) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")
        starts, columns = torch.from_numpy(pattern.indptr), torch.from_numpy(pattern.indices)
        return torch.sparse_csr_tensor(starts, columns, torch.zeros(pattern.nnz), pattern.shape, check_invariants=True)


def _weighted_sample(weights: Tensor, size: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Positions and new weights whose weighted sums estimate the full ones without bias.

    Evenly spaced points with one random offset vary far less than independent draws.
    """
    edges = weights.double().cumsum(0)
    spacing = edges[-1] / size
    points = (torch.arange(size) + torch.rand((), generator=generator)).double() * spacing
    chosen, times = torch.searchsorted(edges, points).clamp_(max=len(edges) - 1).unique_consecutive(return_counts=True)
    return chosen, (times * spacing).float()


def _blocks(start: int, stop: int) -> list[slice]:
    return [slice(first, min(first + _BLOCK_ROWS, stop)) for first in range(start, stop, _BLOCK_ROWS)]
