"""Random draws over whole arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]


def chance(rng: Generator, probability: float | Array, size: int) -> Array:
    """`size` booleans, each true with its probability."""
    return np.asarray(rng.random(size) < probability)


def zipf(rng: Generator, items: int, size: int, offset: float = 2.0) -> Array:
    """Ranks below `items`, with a frequency near 1 / (rank + offset)."""
    ranks = offset * (1 + items / offset) ** rng.random(size) - offset
    return np.asarray(np.minimum(ranks.astype(np.int64), items - 1))


def poisson_rows(rng: Generator, means: Array) -> Array:
    """Each position of `means`, repeated a Poisson number of times."""
    return np.repeat(np.arange(len(means)), rng.poisson(means))


def planted_rows(
    rng: Generator, lists: Sequence[Sequence[int]], owners: Array, first: float | Array, later: float | Array
) -> tuple[Array, Array]:
    """Items from each owner's list, as (position in `owners`, item). The first has one chance and the rest another."""
    table = np.full((len(lists), max(map(len, lists))), -1)
    for row, items in enumerate(lists):
        table[row, : len(items)] = items
    offered = table[owners]
    chances = np.empty(offered.shape)
    chances[:, 0] = first
    chances[:, 1:] = np.reshape(later, (-1, 1))
    rows, columns = np.nonzero((offered >= 0) & (rng.random(offered.shape) < chances))
    return rows, offered[rows, columns]
