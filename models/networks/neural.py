"""The estimator around any network."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

import numpy as np
import torch
from numpy.typing import NDArray

from ehrvec.models.estimator import Labelled, RiskModel, SearchSpace
from ehrvec.models.inputs.groups import GroupCounts, log_counts
from ehrvec.models.inputs.vocabulary import code_groups, code_vectors
from ehrvec.models.networks.gradients import integrated_gradients
from ehrvec.models.networks.input_layers import GroupProjection
from ehrvec.models.networks.network import RiskNetwork
from ehrvec.models.networks.recurrent import Cell
from ehrvec.models.networks.training import Optimiser, train
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.saving import Arrays

Device = Literal["auto", "cpu"]
Network = TypeVar("Network", bound=RiskNetwork)

_MOST_FOR_SCALING = 500_000
_CHOICES = {"optimiser": get_args(Optimiser), "device": get_args(Device), "cell": get_args(Cell)}


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralRiskModel(RiskModel, Generic[Network]):
    """A risk model trained by `training.train`. A subclass adds its own settings and builds its network.

    Args:
        optimiser: "adamw", or "sgd" with momentum.
        learning_rate: By default, the model's entry in `default_rates` for that optimiser.
        rate_factor: Multiplies the learning rate. Tuning varies this, so that its trials suit either optimiser.
        weight_decay: AdamW's decay, on all weights but the biases. SGD takes a thousandth of it as an L2 weight.
        dropout: The share of each window's inputs that is dropped in training.
        batch_size: The most samples in a step.
        max_epochs: The most passes over the training samples.
        patience: Epochs without a better validation loss after which training stops. An epoch of over 500,000
            samples is cut into even parts, and each counts. If validation lacks a class, training runs for a few
            epochs and keeps the last.
        device: Where to train: "auto" for CUDA if it is present, or "cpu". A fitted model is always on the CPU.
        random_state: Seed of the starting weights, the order of samples and dropout.

    Attributes:
        network_: The torch module, with the weights of the best epoch.
    """

    default_rates: ClassVar[Mapping[Optimiser, float]] = {"adamw": 0.004, "sgd": 0.15}
    search_space: ClassVar[SearchSpace] = {
        "rate_factor": (0.25, 0.5, 1.0, 2.0),
        "weight_decay": (0.1, 1.0, 3.0),
        "dropout": (0.0, 0.2, 0.4, 0.6),
    }

    optimiser: Optimiser = "adamw"
    learning_rate: float | None = None
    rate_factor: float = 1.0
    weight_decay: float = 0.1
    dropout: float = 0.2
    batch_size: int = 256
    max_epochs: int = 30
    patience: int = 2
    device: Device = "auto"
    random_state: int = 0

    @property
    def rate(self) -> float:
        """The learning rate in effect."""
        base = self.default_rates[self.optimiser] if self.learning_rate is None else self.learning_rate
        return base * self.rate_factor

    def transform(self, samples: Samples) -> NDArray[np.float32]:
        """For each sample, the vector that the last layer reads."""
        self._check_layout(samples)
        return self.network_.score(self._inputs(samples), "representation")

    @abstractmethod
    def _build(self) -> Network:
        """An untrained network for samples of `layout_`."""

    @abstractmethod
    def _inputs(self, samples: Samples) -> Samples:
        """The samples as the network reads them."""

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        for name, value in self._settings().items():
            if name in _CHOICES and value not in _CHOICES[name]:
                raise ValueError(f"{name} must be one of {_CHOICES[name]}, not {value!r}.")
        cuda = self.device == "auto" and torch.cuda.is_available()
        with _seeded(self.random_state, cuda), _half_the_threads():
            network = self._build()
            network.adapt(self._inputs(training.thinned(_MOST_FOR_SCALING).samples), float(training.labels.mean()))
            if self.optimiser == "sgd":
                # The gains make up for Adam's even steps. SGD's already follow the size of the gradient.
                network.outcome.gains.fill_(1)
            history = train(
                network.to("cuda" if cuda else "cpu"), training, validation, self._labelled_inputs, self, progress
            )
        self.network_: Network = network.cpu().eval()
        return history

    def _labelled_inputs(self, given: Labelled) -> Labelled:
        return Labelled(self._inputs(given.samples), given.labels)

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        return self.network_.score(self._inputs(samples))

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        return integrated_gradients(self.network_, self._inputs(samples))

    def _state(self) -> Arrays:
        return {name: value.numpy() for name, value in self.network_.state_dict().items()}

    def _restore(self, state: Arrays) -> None:
        with _seeded(self.random_state, cuda=False):
            self.network_ = self._build().eval()
        self.network_.load_state_dict({name: torch.tensor(value) for name, value in state.items()})


@dataclass(eq=False, repr=False)
class VectorModel(NeuralRiskModel[Network]):
    """A network on the vectors of each window's distinct codes."""

    vectors: NDArray[np.float32]

    def _vectors(self) -> torch.Tensor:
        return torch.tensor(code_vectors(self.vectors, self.layout_["codes"]))

    def _inputs(self, samples: Samples) -> Samples:
        return samples.with_values(np.ones_like(samples.windows.data))


@dataclass(eq=False, repr=False)
class GroupModel(NeuralRiskModel[Network]):
    """A network on each group's log(1 + count), by window or over all windows."""

    default_rates: ClassVar[Mapping[Optimiser, float]] = {"adamw": 0.008, "sgd": 0.15}
    by_window: ClassVar[bool] = True

    groups: NDArray[np.integer[Any]]

    def _projection(self, size: int) -> GroupProjection:
        _, group_count = code_groups(self.groups, self.layout_["codes"])
        return GroupProjection(group_count, size, self.dropout)

    def _counts(self, samples: Samples) -> GroupCounts:
        return GroupCounts(samples, self.groups, by_window=self.by_window)

    def _inputs(self, samples: Samples) -> Samples:
        window_count = samples.window_count if self.by_window else 1
        counts = log_counts(samples, self.groups, by_window=self.by_window, dtype=np.float32)
        return Samples(counts, samples.static, window_count)

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        return self._counts(samples).spread(super()._contributions(samples))


@contextmanager
def _seeded(seed: int, cuda: bool) -> Iterator[None]:
    """torch's layers draw on its global generators, so borrow those and put them back as they were."""
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if cuda else []):
        torch.default_generator.manual_seed(int(seed))
        if cuda:
            torch.cuda.manual_seed(int(seed))
        yield


@contextmanager
def _half_the_threads() -> Iterator[None]:
    """A training step is many small operations, and waking every core for each costs more than it gains."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // 2))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
