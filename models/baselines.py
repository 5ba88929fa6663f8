"""The paper's neural baselines (section V-B) as estimators. Training settings are those of `NeuralRiskModel`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.networks.baselines import MLPNetwork, RetainNetwork, RNNNetwork
from ehrvec.models.networks.gradients import linear_contributions
from ehrvec.models.networks.input_layers import VectorSum
from ehrvec.models.networks.network import InputLayer
from ehrvec.models.networks.neural import GroupModel, VectorModel
from ehrvec.models.networks.recurrent import CELLS, Cell
from ehrvec.models.samples import Samples


@dataclass(eq=False, repr=False)
class MLP(GroupModel[MLPNetwork]):
    """One hidden layer on group counts over all windows, and the static features.

    Args:
        groups: For each code, its group, from 0.
        hidden_size: Units in the hidden layer.
    """

    by_window = False

    hidden_size: int = 256

    def _build(self) -> MLPNetwork:
        return MLPNetwork(self._projection(self.hidden_size), self.layout_["static"])


@dataclass(eq=False, repr=False)
class _Recurrent:
    bidirectional: bool = False
    """Whether a second layer reads from the newest window to the oldest."""
    hidden_size: int = 256
    """The state, in each direction."""
    cell: Cell = "gru"

    def _network(self, inputs: InputLayer, static_size: int, projected: bool) -> RNNNetwork:
        return RNNNetwork(inputs, static_size, self.cell, self.hidden_size, 1 + self.bidirectional, projected)


@dataclass(eq=False, repr=False)
class GroupRNN(_Recurrent, GroupModel[RNNNetwork]):
    """FRNN-MGE or BiRNN-MGE: a recurrent network on each window's group counts. `groups` has each code's, from 0."""

    def _build(self) -> RNNNetwork:
        inputs = self._projection((1 + self.bidirectional) * CELLS[self.cell].gates * self.hidden_size)
        return self._network(inputs, self.layout_["static"], projected=True)


@dataclass(eq=False, repr=False)
class VectorRNN(_Recurrent, VectorModel[RNNNetwork]):
    """FRNN-MVE or BiRNN-MVE: a recurrent network on the sum of each window's code `vectors`, which stay as they are."""

    def _build(self) -> RNNNetwork:
        return self._network(VectorSum(self._vectors(), self.dropout), self.layout_["static"], projected=False)


@dataclass(eq=False, repr=False)
class Retain(GroupModel[RetainNetwork]):
    """RETAIN: reverse-time attention on each window's group counts.

    Args:
        groups: For each code, its group, from 0.
        hidden_size: The state of each of the two recurrent layers.
        embedding_size: Length of a window's embedding.
        cell: "gru" or "lstm".
    """

    hidden_size: int = 256
    embedding_size: int = 128
    cell: Cell = "gru"

    def own_entry_contributions(self, samples: Samples) -> NDArray[np.floating]:
        """As `entry_contributions`, but by RETAIN's own formula. `attribution.retain_contributions` batches this."""
        self._check_layout(samples)
        by_group = linear_contributions(self.network_, self._inputs(samples), self.network_.slopes)
        return self._counts(samples).spread(by_group)

    def _build(self) -> RetainNetwork:
        return RetainNetwork(self._projection(self.embedding_size), self.layout_["static"], self.cell, self.hidden_size)
