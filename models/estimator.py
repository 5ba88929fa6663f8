"""The interface that all risk models share, and their file format."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy.special import expit

from ehrvec.models.errors import FitError
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples

Arrays = dict[str, NDArray[Any]]


class Labelled(NamedTuple):
    """Samples with their outcomes."""

    samples: Samples
    labels: NDArray[np.bool_]

    @property
    def has_both_classes(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())


@dataclass(eq=False, repr=False)
class RiskModel(ABC):
    """A model of a yes-or-no outcome. A subclass is a dataclass whose fields are its settings.

    Attributes:
        history_: One entry for each candidate that was tried, such as an epoch, with its `train_loss` and, unless
            validation was empty, its `validation_loss`. Both are mean cross-entropies.
        layout_: The numbers of windows, codes and static features that the model was fitted to.
    """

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

    def predict_proba(self, samples: Samples) -> NDArray[np.float64]:
        """Shape (n, 2): the chance of no outcome, then the risk."""
        self._check_layout(samples)
        risks = expit(self._logits(samples).astype(np.float64))
        return np.column_stack([1 - risks, risks])

    def save(self, path: Path | str) -> None:
        """Write the settings and all fitted state to one safetensors file."""
        self._check_fitted()
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {f"settings.{name}": value for name, value in settings.items() if isinstance(value, np.ndarray)}
        arrays |= {f"state.{name}": value for name, value in self._state().items()}
        header = {
            "settings": {name: value for name, value in settings.items() if not isinstance(value, np.ndarray)},
            "layout": self.layout_,
            "history": self.history_,
        }
        # One metadata key, because safetensors writes several in a random order and files should repeat exactly.
        metadata = {type(self).__name__: json.dumps(header, default=lambda scalar: scalar.item())}
        Path(path).write_bytes(save({name: np.asarray(value, order="C") for name, value in arrays.items()}, metadata))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a model that `save` wrote."""
        try:
            with safe_open(path, framework="numpy") as file:
                header = json.loads((file.metadata() or {})[cls.__name__])
                arrays = file.get_tensors()
        except (SafetensorError, KeyError):
            raise ValueError(f"{path}: not a saved {cls.__name__} model.") from None
        model = cls(**header["settings"], **_under("settings.", arrays))
        model.layout_ = header["layout"]
        model.history_ = header["history"]
        model._restore(_under("state.", arrays))
        return model

    @abstractmethod
    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        """Set the fitted state and return the history."""

    @abstractmethod
    def _logits(self, samples: Samples) -> NDArray[np.floating]: ...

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


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}
