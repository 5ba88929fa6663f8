"""What all networks share: their output, their last layer, and how they score."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.samples import Samples

_SCORING_BATCH_SIZE = 512


class NetworkOutput(NamedTuple):
    """For each sample, the log odds and the vector they are read from; and a term to add to the batch's loss."""

    logits: Tensor
    representation: Tensor
    penalty: Tensor | float = 0.0


class OutcomeLayer(nn.Module):
    """Log odds, linear in a learned context followed by the static features. The coefficients are `weight * gains`.

    Adam moves all weights at about one speed. Without the gains, the many context values would overfit before the few
    static features had been learned.
    """

    gains: Tensor

    def __init__(self, context_size: int, static_size: int) -> None:
        super().__init__()
        self.register_buffer("gains", torch.tensor([0.5] * context_size + [10.0] * static_size))
        self.weight = nn.Parameter(torch.zeros(1, context_size + static_size))
        self.bias = nn.Parameter(torch.zeros(1))

    @property
    def coefficients(self) -> Tensor:
        return self.weight * self.gains

    def forward(self, context: Tensor, static: Tensor) -> NetworkOutput:
        representation = torch.cat([context.float(), static], dim=1)
        # bf16 would round the bias by more than a step of the optimiser.
        with torch.autocast("cpu", enabled=False):
            return NetworkOutput(
                functional.linear(representation, self.coefficients, self.bias).squeeze(1), representation
            )

    def start_at(self, base_rate: float) -> None:
        """Give every sample this risk until training says otherwise."""
        nn.init.constant_(self.bias, math.log(base_rate / (1 - base_rate)))


class InputLayer(nn.Module, ABC):
    """Turns a batch into one vector a window, packed as `WindowBatch` describes, and linear in the batch's amounts."""

    size: int

    @abstractmethod
    def adapt(self, samples: Samples) -> None:
        """Fit the scaling to the training samples."""


class RiskNetwork(nn.Module, ABC):
    """A network from windows and static features to log odds."""

    inputs: InputLayer
    outcome: OutcomeLayer

    @abstractmethod
    def read(self, windows: Tensor, batch: WindowBatch) -> NetworkOutput:
        """All that follows the input layer."""

    def forward(self, batch: WindowBatch) -> NetworkOutput:
        return self.read(self.inputs(batch), batch)

    def loss(self, batch: WindowBatch, labels: Tensor) -> tuple[Tensor, Tensor]:
        """What training minimises, and the part of it that is the cross-entropy."""
        output = self(batch)
        cross_entropy = functional.binary_cross_entropy_with_logits(output.logits.float(), labels)
        return cross_entropy + output.penalty, cross_entropy

    @property
    def device(self) -> torch.device:
        return self.outcome.bias.device

    @torch.no_grad()
    def adapt(self, samples: Samples, base_rate: float) -> None:
        """Set the starting values that depend on the training data."""
        self.outcome.start_at(base_rate)
        self.inputs.adapt(samples)

    def score(self, samples: Samples, part: Literal["logits", "representation"] = "logits") -> NDArray[np.float32]:
        """One field of `NetworkOutput` for all samples."""
        return self.evaluate(samples, lambda batch: getattr(self(batch), part))

    @torch.inference_mode()
    def evaluate(self, samples: Samples, rows_of: Callable[[WindowBatch], Tensor]) -> NDArray[np.float32]:
        """One row a sample, in fp32, without dropout, a batch at a time."""
        self.eval()
        with torch.autocast("cpu", enabled=False):
            for at, batch in enumerate(samples.batches(_SCORING_BATCH_SIZE)):
                rows = rows_of(WindowBatch.of(batch, self.device)).cpu().numpy()
                if at == 0:
                    result = np.empty((len(samples), *rows.shape[1:]), dtype=np.float32)
                result[at * _SCORING_BATCH_SIZE :][: len(rows)] = rows
        return result
