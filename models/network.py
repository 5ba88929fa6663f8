"""What all networks share: their input, their output and their last layer."""

import math
from abc import ABC, abstractmethod
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ehrvec.models.samples import Samples

_SCORING_BATCH_SIZE = 512
# The CPU's bf16 kernels are compiled for each shape, so a few spare empty histories cost less than many shapes.
_HISTORY_MULTIPLE = 16


class WindowBatch(NamedTuple):
    """Samples as tensors, with no window padded.

    Window t of history h holds `codes[offsets[r]:offsets[r + 1]]`, where r is `h * window_count + t`. Sample i has
    history `histories[i]`. All samples without codes share one, since in many cohorts they are the majority.
    """

    codes: Tensor
    counts: Tensor
    offsets: Tensor
    histories: Tensor
    static: Tensor
    window_count: int

    @classmethod
    def of(cls, samples: Samples) -> Self:
        windows, has_codes = samples.windows, samples.has_codes
        coded = int(has_codes.sum())
        history_count = min(len(samples), (coded // _HISTORY_MULTIPLE + 1) * _HISTORY_MULTIPLE)
        offsets = np.full(history_count * samples.window_count + 1, windows.nnz, dtype=np.int64)
        offsets[: coded * samples.window_count] = windows.indptr[:-1][has_codes.repeat(samples.window_count)]
        return cls(
            codes=torch.tensor(windows.indices, dtype=torch.int64),
            counts=torch.tensor(windows.data),
            offsets=torch.from_numpy(offsets),
            histories=torch.from_numpy(np.where(has_codes, has_codes.cumsum() - 1, coded)),
            static=torch.tensor(samples.static),
            window_count=samples.window_count,
        )

    def by_window(self, rows: Tensor) -> Tensor:
        """Arrange one row a window as (windows, histories, features), which is how a GRU reads them."""
        return rows.view(len(rows) // self.window_count, self.window_count, rows.shape[1]).transpose(0, 1).contiguous()

    def by_sample(self, rows: Tensor) -> Tensor:
        """Turn one row a history into one row a sample."""
        return rows.index_select(0, self.histories)


class Output(NamedTuple):
    """For each sample, the log odds and the vector they are read from; and a term to add to the batch's loss."""

    logits: Tensor
    representation: Tensor
    penalty: Tensor


class OutcomeLayer(nn.Module):
    """Log odds, linear in a learned context followed by the static features. The coefficients are `weight * gains`.

    Adam moves all weights at about one speed. Without the gains, the many context values would overfit before the few
    static features had been learned.
    """

    gains: Tensor

    def __init__(self, context_size: int, static_size: int) -> None:
        super().__init__()
        self.register_buffer("gains", torch.tensor([0.25] * context_size + [10.0] * static_size))
        self.weight = nn.Parameter(torch.zeros(1, context_size + static_size))
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, representation: Tensor) -> Tensor:
        # bf16 would round the bias by more than a step of the optimiser.
        with torch.autocast("cpu", enabled=False):
            return functional.linear(representation, self.weight * self.gains, self.bias).squeeze(1)

    def start_at(self, base_rate: float) -> None:
        """Give every sample this risk until training says otherwise."""
        nn.init.constant_(self.bias, math.log(base_rate / (1 - base_rate)))


class RiskNetwork(nn.Module, ABC):
    """A network from windows and static features to log odds."""

    @abstractmethod
    def forward(self, batch: WindowBatch) -> Output: ...

    @abstractmethod
    def adapt(self, samples: Samples, labels: NDArray[np.bool_]) -> None:
        """Set the starting values that depend on the training data."""

    @torch.inference_mode()
    def score(self, samples: Samples, part: Literal["logits", "representation"] = "logits") -> NDArray[np.float32]:
        """One field of `Output` for all samples, in fp32, without dropout, a batch at a time."""

        def of(rows: NDArray[np.intp]) -> NDArray[np.float32]:
            with torch.autocast("cpu", enabled=False):
                return np.asarray(getattr(self(WindowBatch.of(samples.take(rows))), part).numpy())

        self.eval()
        everyone = np.arange(len(samples))
        result = np.empty((len(samples), *of(everyone[:0]).shape[1:]), dtype=np.float32)
        for start in range(0, len(samples), _SCORING_BATCH_SIZE):
            rows = everyone[start : start + _SCORING_BATCH_SIZE]
            result[rows] = of(rows)
        return result
