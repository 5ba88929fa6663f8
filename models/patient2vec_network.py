"""The Patient2Vec network: equations 13 to 21 of Zhang et al., IEEE Access 6 (2018)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ehrvec.models.gru import GRU
from ehrvec.models.network import OutcomeLayer, Output, RiskNetwork, WindowBatch
from ehrvec.models.samples import Samples

_SAMPLES_FOR_SCALE = 4096
_STARTING_WINDOW_SIZE = 0.5
"""The root mean square of a non-empty window's values, as the GRU first sees them."""


class CodeAttention(nn.Module):
    """Equations 13 to 15: a window is the weighted sum of its distinct codes' frozen vectors."""

    vectors: Tensor

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        self.filter = nn.Linear(vectors.shape[1], 1)
        # Every code starts with the same weight, on the steep part of tanh.
        nn.init.zeros_(self.filter.weight)
        nn.init.constant_(self.filter.bias, 0.5)

    def code_weights(self) -> Tensor:
        """A weight depends on the code alone, so there is one for each code of the vocabulary."""
        return torch.tanh(self.filter(self.vectors)).squeeze(1)

    def forward(self, batch: WindowBatch) -> Tensor:
        """Shape (windows, histories, dimensions). An empty window is a zero vector."""
        with torch.autocast("cpu", enabled=False):
            weights = self.code_weights().index_select(0, batch.codes)
            sums = functional.embedding_bag(
                batch.codes,
                self.vectors,
                batch.offsets,
                mode="sum",
                per_sample_weights=weights,
                include_last_offset=True,
            )
        return batch.by_window(sums)


class WindowAttention(nn.Module):
    """Equations 17 to 19: each hop is a softmax-weighted mean of the windows' states."""

    def __init__(self, state_size: int, hops: int) -> None:
        super().__init__()
        # Equation 17's bias is the same for every window, so the softmax cancels it.
        self.scores = nn.Linear(state_size, hops, bias=False)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The joined context vectors, and weights of shape (histories, hops, windows)."""
        weights = self.scores(states).float().softmax(dim=0).permute(1, 2, 0)
        return (weights @ states.transpose(0, 1)).flatten(1), weights


def redundancy(hop_weights: Tensor) -> Tensor:
    """Equation 21's second term, which is least when each hop attends to a window of its own."""
    overlap = (hop_weights[:, :, None] * hop_weights[:, None]).sum(dim=-1)
    return (overlap - torch.eye(hop_weights.shape[1])).square().sum(dim=(1, 2)).mean()


class Patient2VecNetwork(RiskNetwork):
    """Code attention, a bidirectional GRU, window attention and one linear layer."""

    input_scale: Tensor

    def __init__(
        self, vectors: Tensor, static_size: int, hidden_size: int, hops: int, penalty: float, dropout: float
    ) -> None:
        super().__init__()
        self.penalty = penalty
        self.code_attention = CodeAttention(vectors)
        # A constant factor of the GRU's input weights. Kept apart, it lets one learning rate suit windows of two
        # codes and of two hundred.
        self.register_buffer("input_scale", torch.ones(()))
        self.forward_gru = GRU(vectors.shape[1], hidden_size)
        self.backward_gru = GRU(vectors.shape[1], hidden_size, reverse=True)
        self.window_attention = WindowAttention(2 * hidden_size, hops)
        self.dropout = nn.Dropout(dropout)
        self.outcome = OutcomeLayer(2 * hidden_size * hops, static_size)

    def forward(self, batch: WindowBatch) -> Output:
        windows = self.dropout(self.code_attention(batch) * self.input_scale)  # eq. 13-15
        states = torch.cat([self.forward_gru(windows), self.backward_gru(windows)], dim=-1)  # eq. 16
        context, hop_weights = self.window_attention(states)  # eq. 17-19
        patients = torch.cat([batch.by_sample(context).float(), batch.static], dim=1)
        logits = self.outcome(patients)  # eq. 20
        return Output(logits, patients, self.penalty * redundancy(batch.by_sample(hop_weights)))  # eq. 21

    @torch.no_grad()
    def adapt(self, samples: Samples, labels: NDArray[np.bool_]) -> None:
        """Start at the base rate, with windows small enough to leave the GRU's gates unsaturated."""
        self.outcome.start_at(float(labels.mean()))
        with_codes = np.flatnonzero(samples.has_codes)
        spread = with_codes[:: len(with_codes) // _SAMPLES_FOR_SCALE + 1]
        power = self.code_attention(WindowBatch.of(samples.take(spread))).square().mean(dim=-1)
        if power.any():
            self.input_scale.copy_(_STARTING_WINDOW_SIZE * power[power > 0].mean().rsqrt())
