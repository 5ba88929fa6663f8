"""The Patient2Vec network: equations 13 to 21 of Zhang et al., IEEE Access 6 (2018)."""

import torch
from torch import Tensor, nn

from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.input_layers import VectorSum
from ehrvec.models.networks.network import NetworkOutput, OutcomeLayer, RiskNetwork
from ehrvec.models.networks.recurrent import CELLS, Cell


class CodeAttention(VectorSum):
    """Equations 13 to 15: a window is the weighted sum of its distinct codes' frozen vectors."""

    def __init__(self, vectors: Tensor, dropout: float) -> None:
        super().__init__(vectors, dropout)
        self.filter = nn.Linear(vectors.shape[1], 1)
        # Every code starts with the same weight, on the steep part of tanh.
        nn.init.zeros_(self.filter.weight)
        nn.init.constant_(self.filter.bias, 0.5)

    def code_weights(self) -> Tensor:
        """A weight depends on the code alone, so there is one for each code of the vocabulary."""
        with torch.autocast("cpu", enabled=False):
            return torch.tanh(self.filter(self.vectors)).squeeze(1)

    def weights(self, batch: WindowBatch) -> Tensor:
        return batch.amounts * self.code_weights().index_select(0, batch.codes)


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
    return (overlap - torch.eye(hop_weights.shape[1], device=overlap.device)).square().sum(dim=(1, 2)).mean()


class Patient2VecNetwork(RiskNetwork):
    """Code attention, a bidirectional GRU, window attention and one linear layer."""

    inputs: CodeAttention

    def __init__(
        self, inputs: CodeAttention, static_size: int, cell: Cell, hidden_size: int, hops: int, penalty: float
    ) -> None:
        super().__init__()
        self.penalty = penalty
        self.inputs = inputs  # eq. 13-15
        self.directions = nn.ModuleList(CELLS[cell](inputs.size, hidden_size, reverse) for reverse in (False, True))
        self.window_attention = WindowAttention(2 * hidden_size, hops)
        self.outcome = OutcomeLayer(2 * hidden_size * hops, static_size)

    def attend(self, windows: Tensor, batch: WindowBatch) -> tuple[Tensor, Tensor]:
        """For each history, the context vector and the hops' weights."""
        states = torch.cat([direction(windows, batch.heights) for direction in self.directions], dim=-1)  # eq. 16
        context, hop_weights = self.window_attention(states)  # eq. 17-19
        return context, hop_weights

    def read(self, windows: Tensor, batch: WindowBatch) -> NetworkOutput:
        context, hop_weights = self.attend(windows, batch)
        logits, patients, _ = self.outcome(batch.by_sample(context), batch.static)  # eq. 20
        return NetworkOutput(logits, patients, self.penalty * redundancy(batch.by_sample(hop_weights)))  # eq. 21
