"""The interface that all risk models share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from ehrvec.models.errors import FitError
from ehrvec.models.parameters import Parameters
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.saving import Arrays, SavedModel, nested, under

SearchSpace = Mapping[str, Sequence[float]]


class Labelled(NamedTuple):
    """Samples with their outcomes."""

    samples: Samples
    labels: NDArray[np.bool_]

    @property
    def has_both_classes(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())

    def take(self, rows: NDArray[np.intp]) -> "Labelled":
        return Labelled(self.samples.take(rows), self.labels[rows])

    def thinned(self, most: int) -> "Labelled":
        """At most this many samples, evenly spread."""
        count = len(self.labels)
        return self if count <= most else self.take(np.linspace(0, count - 1, most, dtype=np.intp))


@dataclass(eq=False, repr=False)
class RiskModel(Parameters, ABC):
    """A model of a yes-or-no outcome. A subclass is a dataclass whose fields are its settings.

    Attributes:
        history_: One entry for each candidate that was tried, such as an epoch, with its `train_loss` and, unless
            validation was empty, its `validation_loss`. Both are mean cross-entropies.
        layout_: The numbers of windows, codes and static features that the model was fitted to.
        search_space: The values of each setting that tuning may try.
    """

    search_space: ClassVar[SearchSpace] = {}

    def fit(
        self,
        samples: Samples,
        labels: ArrayLike,
        validation: tuple[Samples, ArrayLike] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit to the samples. Validation only chooses among candidates, and only if it has both classes."""
        training = _labelled(samples, labels)
        held_out = _labelled(*(validation or (samples.take([]), [])))
        if not training.has_both_classes:
            raise FitError("The training samples must include some with the outcome and some without.")
        if _layout(held_out.samples) != _layout(samples):
            raise ValueError(f"Training has {_layout(samples)}, but validation has {_layout(held_out.samples)}.")
        self.layout_ = _layout(samples)
        self.history_ = self._fit(training, held_out, progress or (lambda done, total: None))
        return self

    def decision_function(self, samples: Samples) -> NDArray[np.float64]:
        """The log odds of the outcome."""
        self._check_layout(samples)
        return np.concatenate([self._logits(part) for part in samples.batches()], dtype=np.float64)

    def predict_proba(self, samples: Samples) -> NDArray[np.float64]:
        """Shape (n, 2): the chance of no outcome, then the risk."""
        risks = scipy.special.expit(self.decision_function(samples))
        return np.column_stack([1 - risks, risks])

    @property
    def has_contributions(self) -> bool:
        return type(self)._contributions is not RiskModel._contributions

    def entry_contributions(self, samples: Samples) -> NDArray[np.floating]:
        """What each entry of `samples.windows` adds to the log odds. `attribution.contributions` batches this."""
        self._check_layout(samples)
        return self._contributions(samples)

    def forget_training(self) -> None:
        """Drop what tells of the training and validation samples and is not needed to predict, such as the losses."""
        self.history_ = []

    def save(self, path: Path | str) -> None:
        """Write the settings and all fitted state to one safetensors file."""
        self.pack().write(path)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a model that `save` wrote."""
        return cls.unpack(SavedModel.read(path, cls.__name__))

    def pack(self) -> SavedModel:
        """The fitted model as plain data."""
        self._check_fitted()
        settings = self._settings()
        arrays = {name: value for name, value in settings.items() if isinstance(value, np.ndarray)}
        header = {
            "settings": {name: value for name, value in settings.items() if name not in arrays},
            "layout": self.layout_,
            "history": self.history_,
        }
        return SavedModel(type(self).__name__, header, nested("settings", arrays) | nested("state", self._state()))

    @classmethod
    def unpack(cls, saved: SavedModel) -> Self:
        """The model that `pack` was called on."""
        model = cls(**saved.header["settings"], **under("settings", saved.arrays))
        model.layout_ = saved.header["layout"]
        model.history_ = saved.header["history"]
        model._restore(under("state", saved.arrays))
        return model

    def _settings(self) -> dict[str, Any]:
        return self.get_params()

    @abstractmethod
    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        """Set the fitted state and return the history."""

    @abstractmethod
    def _logits(self, samples: Samples) -> NDArray[np.floating]: ...

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        """Optional. A sample's sum to its log odds, minus the log odds that it would have with empty windows."""
        raise NotImplementedError(f"{type(self).__name__} does not attribute its risks to codes.")

    @abstractmethod
    def _state(self) -> Arrays: ...

    @abstractmethod
    def _restore(self, state: Arrays) -> None: ...

    def _check_fitted(self) -> None:
        if not hasattr(self, "history_"):
            raise ValueError(f"This {type(self).__name__} is not fitted. Call fit or load first.")

    def _check_layout(self, samples: Samples) -> None:
        self._check_fitted()
        if _layout(samples) != self.layout_:
            raise ValueError(f"The samples have {_layout(samples)}, but the model was fitted to {self.layout_}.")


def cross_entropy(logits: NDArray[np.floating], labels: NDArray[np.bool_]) -> float:
    """The mean negative log-likelihood."""
    with np.errstate(invalid="ignore"):
        return float(np.logaddexp(0, np.where(labels, -logits, logits), dtype=np.float64).mean())


def _labelled(samples: Samples, labels: ArrayLike) -> Labelled:
    values = np.asarray(labels)
    if values.shape != (len(samples),) or not np.isin(values, (0, 1)).all():
        raise ValueError(f"Expected {len(samples)} labels, one a sample, each 0 or 1.")
    if not (np.isfinite(samples.static).all() and np.isfinite(samples.windows.data).all()):
        raise FitError("Some features are not finite. Fill in missing values before fitting.")
    return Labelled(samples, values.astype(bool))


def _layout(samples: Samples) -> dict[str, int]:
    return {"windows": samples.window_count, "codes": samples.windows.shape[1], "static": samples.static.shape[1]}
