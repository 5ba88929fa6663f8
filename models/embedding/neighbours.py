"""Nearest codes, and two measures of how good they are."""

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.embedding.search import Vectors, unit_rows

_MOST_CODES = 4000


def nearest(vectors: Vectors, code: int, among: NDArray[np.bool_] | None = None) -> tuple[NDArray[np.intp], Vectors]:
    """The other codes, or those marked in `among`, from the nearest on, with their cosines."""
    units = unit_rows(vectors)
    cosines = units @ units[code]
    # A zero vector belongs to a code that was never seen with another.
    eligible = units.any(axis=1) & (np.arange(len(units)) != code) & (True if among is None else among)
    order = np.flatnonzero(eligible)[np.argsort(-cosines[eligible], kind="stable")]
    return order, cosines[order]


def same_group_share(vectors: Vectors, groups: NDArray[np.integer]) -> tuple[float | None, int]:
    """The test of Beam et al. (cui2vec): the share of same-group pairs whose cosine exceeds the 95th percentile of all.

    Chance gives 0.05. Returns the share and the number of such pairs, among the first few thousand codes.
    """
    units, groups = unit_rows(vectors[:_MOST_CODES]), groups[:_MOST_CODES]
    upper = ~np.tri(len(units), dtype=bool)
    cosines, same = (units @ units.T)[upper], (groups[:, None] == groups)[upper]
    if not same.any():
        return None, 0
    return float((cosines[same] > np.quantile(cosines, 0.95)).mean()), int(same.sum())


def neighbour_overlap(vectors: Vectors, others: Vectors, top: int) -> float | None:
    """The mean share of a code's `top` neighbours that two fits have in common, over evenly spread codes."""
    if len(vectors) <= top + 1:
        return None
    asked = np.arange(0, len(vectors), len(vectors) // 1000 + 1)

    def tops(units: Vectors) -> NDArray[np.intp]:
        cosines = units[asked] @ units.T
        cosines[np.arange(len(asked)), asked] = -np.inf
        return np.argpartition(-cosines, top, axis=1)[:, :top]

    first, second = tops(unit_rows(vectors)), tops(unit_rows(others))
    return float((first[:, :, None] == second[:, None]).any(axis=2).mean())
