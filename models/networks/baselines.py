"""The networks of the paper's baselines (section V-B)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.network import InputLayer, NetworkOutput, OutcomeLayer, RiskNetwork
from ehrvec.models.networks.recurrent import CELLS, Cell, Recurrent


class MLPNetwork(RiskNetwork):
    """One hidden layer on a single window and the static features. The input layer holds the window's weights."""

    def __init__(self, inputs: InputLayer, static_size: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.from_static = nn.Parameter(0.1 * torch.randn(inputs.size, static_size))
        self.bias = nn.Parameter(torch.zeros(inputs.size))
        self.outcome = OutcomeLayer(inputs.size, static_size)

    def read(self, windows: Tensor, batch: WindowBatch) -> NetworkOutput:
        weighted = batch.by_sample(windows) + functional.linear(batch.static, self.from_static, self.bias)
        # Unlike ReLU, GELU has a smooth gradient, which integrated gradients can sum in a few steps.
        output: NetworkOutput = self.outcome(functional.gelu(weighted), batch.static)
        return output


class RNNNetwork(RiskNetwork):
    """The final state of each direction, joined.

    If `projected`, the input layer holds the input weights of all directions, side by side.
    """

    def __init__(
        self, inputs: InputLayer, static_size: int, cell: Cell, hidden_size: int, directions: int, projected: bool
    ) -> None:
        super().__init__()
        self.inputs = inputs
        self.projected = projected
        input_size = None if projected else inputs.size
        self.layers: Sequence[Recurrent] = [CELLS[cell](input_size, hidden_size, at == 1) for at in range(directions)]
        self.directions = nn.ModuleList(self.layers)
        self.outcome = OutcomeLayer(directions * hidden_size, static_size)

    def read(self, windows: Tensor, batch: WindowBatch) -> NetworkOutput:
        shares = windows.chunk(len(self.layers), dim=-1) if self.projected else (windows,) * len(self.layers)
        states = [layer.final_state(share, batch.heights) for layer, share in zip(self.layers, shares, strict=True)]
        output: NetworkOutput = self.outcome(batch.by_sample(torch.cat(states, dim=-1)), batch.static)
        return output


class RetainNetwork(RiskNetwork):
    """RETAIN (Choi et al., NeurIPS 2016), with a window for a visit. The input layer is its embedding."""

    def __init__(self, inputs: InputLayer, static_size: int, cell: Cell, hidden_size: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.alpha_rnn = CELLS[cell](inputs.size, hidden_size, reverse=True)
        self.beta_rnn = CELLS[cell](inputs.size, hidden_size, reverse=True)
        # The softmax would cancel a bias.
        self.alpha = nn.Linear(hidden_size, 1, bias=False)
        self.beta = nn.Linear(hidden_size, inputs.size)
        # With beta near zero, no gradient would reach the embedding at the start.
        nn.init.ones_(self.beta.bias)
        self.outcome = OutcomeLayer(inputs.size, static_size)

    def attention(self, windows: Tensor, batch: WindowBatch) -> Tensor:
        """Alpha times beta: the weight of each value of each window, packed."""
        alpha = self.alpha(self.alpha_rnn(windows, batch.heights)).float().softmax(dim=0)
        return batch.packed(alpha) * torch.tanh(self.beta(batch.packed(self.beta_rnn(windows, batch.heights))))

    def read(self, windows: Tensor, batch: WindowBatch) -> NetworkOutput:
        context = batch.unpacked(self.attention(windows, batch) * windows).sum(dim=0)
        output: NetworkOutput = self.outcome(batch.by_sample(context), batch.static)
        return output

    def slopes(self, windows: Tensor, batch: WindowBatch) -> Tensor:
        """The log odds for a unit of each value of each window, with the attention held as it is."""
        return self.attention(windows, batch) * self.outcome.coefficients[0, : self.inputs.size]
