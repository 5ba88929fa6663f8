"""Patient2Vec as an estimator."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from ehrvec.models.neural import NeuralRiskModel
from ehrvec.models.patient2vec_network import Patient2VecNetwork


@dataclass(eq=False, repr=False)
class Patient2Vec(NeuralRiskModel):
    """A risk model with attention over codes and over windows. `transform` gives the patient vectors.

    Training settings are those of `NeuralRiskModel`.

    Args:
        vectors: One standardised vector a code. Training leaves them as they are.
        hidden_size: The GRU's state, in each direction.
        hops: Attention hops over the windows.
        penalty: Weight of the term that keeps the hops apart. The paper's 1 outweighs the cross-entropy.
        dropout: The share of each window vector's values that is dropped in training.
    """

    vectors: NDArray[np.float32]
    hidden_size: int = 256
    hops: int = 3
    penalty: float = 0.05
    dropout: float = 0.2

    def _build(self) -> Patient2VecNetwork:
        vectors = torch.tensor(np.ascontiguousarray(self.vectors, dtype=np.float32))
        if vectors.ndim != 2 or len(vectors) != self.layout_["codes"]:
            raise ValueError(f"Expected a vector for each of {self.layout_['codes']} codes, not {list(vectors.shape)}.")
        return Patient2VecNetwork(
            vectors, self.layout_["static"], self.hidden_size, self.hops, self.penalty, self.dropout
        )
