"""Exact search for the most similar patients, each of whom may have many rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_SCORES_AT_ONCE = 32_000_000
# Equal vectors score a few bits apart, depending on where they lie in a matrix.
_TIED = 5e-7


class Hits(NamedTuple):
    """For one query, the best row of each of the best patients, best first."""

    rows: NDArray[np.intp]
    scores: NDArray[np.float32]


def unit_rows(vectors: NDArray[np.floating[Any]]) -> Vectors:
    """Rows of length 1, whose products are cosines. A zero row stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), dtype=np.float32)


class Patients:
    """Whose each row is. A patient's rows must be adjacent."""

    def __init__(self, owners: NDArray[np.int64]) -> None:
        opens = np.ones(len(owners), bool)
        opens[1:] = owners[1:] != owners[:-1]
        self.bounds = np.append(np.flatnonzero(opens), len(owners))
        self.ids = owners[self.bounds[:-1]]

    def rows_of(self, patient: int) -> range:
        """Empty for a patient who has none."""
        found = np.flatnonzero(self.ids == patient)
        return range(*self.bounds[found[0] : found[0] + 2]) if len(found) else range(0)

    def best(self, scores: Vectors, top: int, asker: int | None) -> Hits:
        """Each patient but `asker` at most once. Ties go to the lower id, and within a patient to the earlier row."""
        others = np.flatnonzero(self.ids != asker)
        if not len(others):
            return Hits(others, scores[:0])
        highest = np.maximum.reduceat(scores, self.bounds[:-1])[others]
        cut = max(len(others) - top, 0)
        leading = np.flatnonzero(highest >= np.partition(highest, cut)[cut] - _TIED)
        leading = leading[np.argsort(-highest[leading])]
        places = np.append(0, np.cumsum(np.diff(highest[leading]) < -_TIED))
        chosen = others[leading[np.lexsort((self.ids[others[leading]], places))[:top]]]
        theirs = [scores[self.bounds[at] : self.bounds[at + 1]] for at in chosen]
        rows = self.bounds[chosen] + [np.argmax(own >= own.max() - _TIED) for own in theirs]
        return Hits(rows, scores[rows])


class CosineIndex:
    """Unit vectors in blocks, which may be memory-mapped files, and the patient of each row."""

    def __init__(self, blocks: Sequence[Vectors], owners: NDArray[np.int64]) -> None:
        self.blocks = blocks
        self.patients = Patients(owners)
        self._starts = np.cumsum([0, *map(len, blocks)])

    def search(self, queries: Vectors, top: int, askers: Sequence[int | None]) -> list[Hits]:
        """For each query, its `top` patients by cosine, leaving out the one who asks."""
        queries, rows = unit_rows(queries), int(self._starts[-1])
        height = max(1, min(len(queries), _SCORES_AT_ONCE // max(rows, 1)))
        scores = np.empty((height, rows), np.float32)
        found = []
        for first in range(0, len(queries), height):
            batch = queries[first : first + height]
            for start, block in zip(self._starts, self.blocks, strict=False):
                np.matmul(batch, block.T, out=scores[: len(batch), start : start + len(block)])
            asking = askers[first : first + height]
            found += [self.patients.best(row, top, asker) for row, asker in zip(scores, asking, strict=False)]
        return found
