"""Samples as a network reads them, so that no work is spent on padding or repeated for empty windows."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ehrvec.models.samples import Samples

# The CPU's bf16 kernels are compiled for each shape, so a few spare rows cost less than many shapes.
_ROW_MULTIPLE = 16


class WindowBatch(NamedTuple):
    """Samples as tensors.

    Histories are ordered by their first window with a code. Up to window t, all from the `heights[t]`-th on are empty,
    and so alike, and that one stands for the rest. A *packed* tensor has those first `heights[t]` rows of each window,
    oldest window first.

    Attributes:
        codes: The samples' entries, in their order.
        amounts: The samples' value for each of `codes`.
        offsets: Where the codes of each window that has any begin. One empty window comes last.
        places: For each packed row, its window in `offsets`.
        heights: The packed rows of each window.
        histories: For each sample, its history.
    """

    codes: Tensor
    amounts: Tensor
    offsets: Tensor
    places: Tensor
    heights: list[int]
    histories: Tensor
    static: Tensor

    @classmethod
    def of(cls, samples: Samples, device: torch.device | str = "cpu") -> Self:
        windows = samples.windows
        filled = np.diff(windows.indptr) > 0
        numbers = np.where(filled, filled.cumsum() - 1, filled.sum()).reshape(-1, samples.window_count)
        begun = np.logical_or.accumulate(filled.reshape(numbers.shape), axis=1)
        order = np.argsort(-begun.sum(axis=1), kind="stable")
        heights = np.minimum((begun.sum(axis=0) // _ROW_MULTIPLE + 1) * _ROW_MULTIPLE, len(samples))
        places = np.concatenate([numbers[order[:height], window] for window, height in enumerate(heights)])
        offsets = np.append(windows.indptr[:-1][filled], windows.nnz)
        return cls(
            codes=torch.tensor(windows.indices, dtype=torch.int64, device=device),
            amounts=torch.tensor(windows.data, device=device),
            offsets=torch.tensor(offsets, dtype=torch.int64, device=device),
            places=torch.tensor(places, device=device),
            heights=heights.tolist(),
            histories=torch.tensor(np.argsort(order).clip(max=heights[-1] - 1), device=device),
            static=torch.tensor(samples.static, device=device),
        )

    def sums(self, table: Tensor, weights: Tensor) -> Tensor:
        """Each window's weighted sum of its codes' rows of the table, packed."""
        with torch.autocast("cpu", enabled=False):
            rows = functional.embedding_bag(self.codes, table, self.offsets, mode="sum", per_sample_weights=weights)
        return rows.index_select(0, self.places)

    def packed(self, unpacked: Tensor) -> Tensor:
        return torch.cat([rows[:height] for rows, height in zip(unpacked.unbind(), self.heights, strict=True)])

    def unpacked(self, packed: Tensor) -> Tensor:
        """As (windows, histories, features)."""
        return torch.stack([extended(rows, self.heights[-1]) for rows in packed.split(self.heights)])

    def by_sample(self, rows: Tensor) -> Tensor:
        """Turn one row a history into one row a sample."""
        return rows.index_select(0, self.histories)


def extended(rows: Tensor, height: int) -> Tensor:
    """The last row repeated for the histories that it stands for, up to this height."""
    return torch.cat([rows, rows[-1].expand(height - len(rows), -1)]) if len(rows) < height else rows
