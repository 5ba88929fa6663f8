"""One fit of a risk model: making it, and its files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ehrvec.models.errors import FitError
from ehrvec.models.statistics.thresholds import THRESHOLDS
from ehrvec.models.samples import Samples
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, rounded_count
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.training.exported import BUNDLE
from ehrvec.pipeline.features.fitted import Features
from ehrvec.pipeline.features.stages import load_features
from ehrvec.pipeline.settings.learning import Threshold
from ehrvec.pipeline.engine.manifest import Record
from ehrvec.pipeline.engine.output import Files, Output
from ehrvec.pipeline.engine.work import Work

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel


class Summary(Record):
    threshold: float | None
    """A risk at or above this is flagged. None if validation patients give no ground to choose one."""
    validation_loss: float | None
    history: list[dict[str, float]]


def fit_files(repeat: int) -> tuple[str, str]:
    """A fit's weights, and its summary."""
    return f"repeat-{repeat}.safetensors", f"repeat-{repeat}.json"


@dataclass(frozen=True)
class Fit:
    estimator: "RiskModel"
    summary: Summary

    @classmethod
    def load(cls, weights: Path, summary: Path) -> "Fit":
        from ehrvec.models.loading import load_model

        return cls(load_model(weights), Summary.model_validate_json(summary.read_bytes()))

    def save(self, folder: Path, repeat: int) -> None:
        weights, summary = fit_files(repeat)
        self.estimator.save(folder / weights)
        self.summary.write(folder / summary)


@dataclass(frozen=True)
class TrainingData:
    fitted_bundle: Files
    samples: Files
    threshold: Threshold
    for_sharing: bool = False
    """Leave out rare tokens, and train on the rounded number of samples of each class."""

    @classmethod
    def of(cls, outputs: Mapping[str, Output], threshold: Threshold) -> "TrainingData":
        return cls(outputs["bundle"].files(*BUNDLE), outputs["features"].table(), threshold)

    def bundle(self) -> Features:
        return Features(self._whole.vocabulary.filter(self._kept), self._whole.scaling)

    def side(self, split: str) -> tuple[pa.Table, Samples]:
        rows, samples = load_features(self.samples, len(self._kept), split)
        return rows, samples if self._kept.all() else replace(samples, windows=samples.windows[:, self._kept])

    def labelled(self, split: str) -> tuple[Samples, NDArray[np.bool_]]:
        rows, samples = self.side(split)
        labels = rows["label"].to_numpy()
        if not (self.for_sharing and split == "train"):
            return samples, labels
        # A model's mean risk is its training samples' outcome rate. So a few are left out, or count twice.
        classes = np.flatnonzero(labels), np.flatnonzero(~labels)
        chosen = np.sort(np.concatenate([np.resize(members, rounded_count(len(members))) for members in classes]))
        return samples.take(chosen), labels[chosen]

    @cached_property
    def _whole(self) -> Features:
        return Features.load(self.fitted_bundle.folder)

    @property
    def _kept(self) -> NDArray[np.bool_]:
        return np.asarray(self._whole.vocabulary["patients"].to_numpy() >= FEWEST_PATIENTS * self.for_sharing)

    def fit(self, work: Work, name: str, estimator: "RiskModel") -> Fit:
        """Fit on training patients, and choose the threshold on validation patients. Test patients are not read."""
        from ehrvec.models.estimator import cross_entropy

        training, (validation, labels) = self.labelled("train"), self.labelled("validation")
        try:
            estimator.fit(*training, (validation, labels), progress=work.progress)
        except FitError as error:
            raise EhrvecError(f"{name}: {error}") from None
        risk = risks(estimator, validation)
        loss = cross_entropy(logit(risk), labels) if labels.any() and not labels.all() else None
        threshold = THRESHOLDS[self.threshold](labels, risk)
        return Fit(estimator, Summary(threshold=threshold, validation_loss=loss, history=estimator.history_))


def risks(estimator: "RiskModel", samples: Samples) -> NDArray[np.float32]:
    return np.asarray(estimator.predict_proba(samples)[:, 1], dtype=np.float32)


def logit(risk: NDArray[np.float32]) -> NDArray[np.float64]:
    inside = risk.astype(np.float64).clip(1e-7, 1 - 1e-7)
    return np.asarray(np.log(inside / (1 - inside)))
