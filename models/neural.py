"""The estimator around any network."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from ehrvec.models.estimator import Arrays, Labelled, RiskModel
from ehrvec.models.network import RiskNetwork
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.training import train


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralRiskModel(RiskModel):
    """A risk model trained by `training.train`. A subclass adds its own settings and builds its network.

    Args:
        learning_rate: AdamW's rate.
        weight_decay: AdamW's decay, on all weights but the biases.
        batch_size: The most samples in a step.
        max_epochs: The most passes over the training samples.
        patience: Epochs without a better validation loss after which training stops. If validation lacks a class,
            training runs for a few epochs and keeps the last.
        random_state: Seed of the starting weights, the order of samples and dropout.

    Attributes:
        network_: The torch module, with the weights of the best epoch.
    """

    learning_rate: float = 0.002
    weight_decay: float = 0.1
    batch_size: int = 256
    max_epochs: int = 30
    patience: int = 3
    random_state: int = 0

    def transform(self, samples: Samples) -> NDArray[np.float32]:
        """For each sample, the vector that the last layer reads."""
        self._check_layout(samples)
        return self.network_.score(samples, "representation")

    @abstractmethod
    def _build(self) -> RiskNetwork:
        """An untrained network for samples of `layout_`."""

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        with _seeded(self.random_state):
            network = self._build()
            network.adapt(*training)
            history = train(network, training, validation, self, progress)
        self.network_ = network.eval()
        return history

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        return self.network_.score(samples)

    def _state(self) -> Arrays:
        return {name: value.numpy() for name, value in self.network_.state_dict().items()}

    def _restore(self, state: Arrays) -> None:
        with _seeded(self.random_state):
            self.network_ = self._build().eval()
        self.network_.load_state_dict({name: torch.tensor(value) for name, value in state.items()})


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """torch's layers draw on its global generator, so borrow that and put it back as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(seed))
        yield
