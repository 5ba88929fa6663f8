"""Patient2Vec as an estimator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.networks.neural import VectorModel
from ehrvec.models.networks.patient2vec import CodeAttention, Patient2VecNetwork
from ehrvec.models.networks.recurrent import Cell
from ehrvec.models.networks.training import Optimiser
from ehrvec.models.samples import Samples


@dataclass(eq=False, repr=False)
class Patient2Vec(VectorModel[Patient2VecNetwork]):
    """A risk model with attention over codes and over windows. `transform` gives the patient vectors.

    Training settings are those of `NeuralRiskModel`.

    Args:
        vectors: One standardised vector a code. Training leaves them as they are.
        hidden_size: The recurrent state, in each direction.
        hops: Attention hops over the windows.
        penalty: Weight of the term that keeps the hops apart. The paper's 1 outweighs the cross-entropy.
        cell: "gru" or "lstm".
    """

    default_rates: ClassVar[Mapping[Optimiser, float]] = {"adamw": 0.004, "sgd": 0.05}

    hidden_size: int = 256
    hops: int = 3
    penalty: float = 0.02
    cell: Cell = "gru"

    def code_weights(self) -> NDArray[np.float32]:
        """Each code's attention weight, from -1 to 1. It is the same in every window and sample."""
        self._check_fitted()
        return self.network_.inputs.code_weights().detach().numpy()

    def hop_weights(self, samples: Samples) -> NDArray[np.float32]:
        """Shape (n, hops, windows), oldest window first. Each hop's weights sum to 1."""
        self._check_layout(samples)
        network = self.network_
        return network.evaluate(
            self._inputs(samples), lambda batch: batch.by_sample(network.attend(network.inputs(batch), batch)[1])
        )

    def _build(self) -> Patient2VecNetwork:
        inputs = CodeAttention(self._vectors(), self.dropout)
        return Patient2VecNetwork(inputs, self.layout_["static"], self.cell, self.hidden_size, self.hops, self.penalty)
