"""One fit of a risk model: making it, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.errors import FitError
from ehrvec.models.metrics import f2_threshold
from ehrvec.models.samples import Samples
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.extract.frozen import BUNDLE
from ehrvec.pipeline.learning.bundle import Bundle
from ehrvec.pipeline.learning.features import bundle, features, load_features
from ehrvec.pipeline.store.manifest import Record
from ehrvec.pipeline.store.output import Files
from ehrvec.pipeline.store.stage import Plan
from ehrvec.pipeline.store.work import Work

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel


class Summary(Record):
    threshold: float | None
    """A risk at or above this is flagged. None if validation has no outcome to choose it by."""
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

    @classmethod
    def of(cls, plan: Plan) -> "TrainingData":
        return cls(plan[bundle].files(*BUNDLE), plan[features].table())

    def bundle(self) -> Bundle:
        return Bundle.load(self.fitted_bundle.folder)

    def fit(self, work: Work, name: str, estimator: "RiskModel") -> Fit:
        """Fit on training patients, and choose the threshold on validation patients. Test patients are not read."""
        from ehrvec.models.estimator import cross_entropy

        size = len(self.bundle().vocabulary)
        (rows, training), (held_out, validation) = (
            load_features(self.samples, size, side) for side in ("train", "validation")
        )
        labels = held_out["label"].to_numpy()
        try:
            estimator.fit(training, rows["label"].to_numpy(), (validation, labels), progress=work.progress)
        except FitError as error:
            raise EhrvecError(f"{name}: {error}") from None
        risk = risks(estimator, validation)
        loss = cross_entropy(logit(risk), labels) if labels.any() and not labels.all() else None
        return Fit(
            estimator, Summary(threshold=f2_threshold(labels, risk), validation_loss=loss, history=estimator.history_)
        )


def risks(estimator: "RiskModel", samples: Samples) -> NDArray[np.float32]:
    return np.asarray(estimator.predict_proba(samples)[:, 1], dtype=np.float32)


def logit(risk: NDArray[np.float32]) -> NDArray[np.float64]:
    inside = risk.astype(np.float64).clip(1e-7, 1 - 1e-7)
    return np.asarray(np.log(inside / (1 - inside)))
