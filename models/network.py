"""What every network takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ehrvec.models.samples import Samples

_SCORING_BATCH_SIZE = 512


class WindowBatch(NamedTuple):
    """Samples as tensors, with no padding: window r holds `codes[offsets[r]:offsets[r + 1]]`."""

    codes: Tensor
    counts: Tensor
    offsets: Tensor
    static: Tensor
    window_count: int

    @classmethod
    def of(cls, samples: Samples) -> Self:
        windows = samples.windows
        return cls(
            codes=torch.tensor(windows.indices, dtype=torch.int64),
            counts=torch.tensor(windows.data),
            offsets=torch.tensor(windows.indptr, dtype=torch.int64),
            static=torch.tensor(samples.static),
            window_count=samples.window_count,
        )


class Output(NamedTuple):
    """For each sample, the log odds and the vector they are read from; and a term to add to the batch's loss."""

    logits: Tensor
    representation: Tensor
    penalty: Tensor


class RiskNetwork(nn.Module, ABC):
    """A network from windows and static features to log odds."""

    @abstractmethod
    def forward(self, batch: WindowBatch) -> Output: ...

    @abstractmethod
    def adapt(self, samples: Samples, labels: NDArray[np.bool_]) -> None:
        """Set the starting values that depend on the training data."""

    def score(self, samples: Samples, part: str = "logits") -> NDArray[np.float32]:
        """One field of `Output` for all samples, in fp32, without dropout, a batch at a time."""
        self.eval()
        with torch.inference_mode(), torch.autocast("cpu", enabled=False):
            result = None
            for rows in _batches(len(samples)):
                values = getattr(self(WindowBatch.of(samples.take(rows))), part).numpy()
                if result is None:
                    result = np.empty((len(samples), *values.shape[1:]), dtype=np.float32)
                result[rows] = values
        assert result is not None
        return result


def _batches(count: int) -> Iterator[NDArray[np.intp]]:
    """At least one, so that scoring no samples still gives an array of the right width."""
    yield from np.split(np.arange(count), range(_SCORING_BATCH_SIZE, count, _SCORING_BATCH_SIZE))
