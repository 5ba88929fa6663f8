"""One fit of a risk model: making it, and its files."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import Labelled, RiskModel, cross_entropy
from ehrvec.models.samples import Samples
from ehrvec.models.spec import ModelSpec
from ehrvec.models.statistics.recalibration import log_odds, recalibrated
from ehrvec.models.statistics.thresholds import threshold_by
from ehrvec.models.tuning import trial_settings
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, rounded_count
from ehrvec.pipeline.engine import Files, Outputs, Plan, Tree, Work
from ehrvec.pipeline.engine.manifest import Record
from ehrvec.pipeline.features.feature_table import load_features, sample_rows
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES, Features
from ehrvec.pipeline.folds import held_out
from ehrvec.pipeline.records import SPLITS
from ehrvec.pipeline.settings.learning import Threshold
from ehrvec.pipeline.training.failures import explaining_failure


class Summary(Record):
    threshold: float | None
    """A risk at or above this is flagged. None if validation patients give no ground to choose one."""
    validation_loss: float | None
    history: list[dict[str, float]]
    recalibration: tuple[float, float] | None = None
    """An intercept and a slope, which turn the estimator's log odds into those of another site."""

    @classmethod
    def of(
        cls, risk: NDArray[np.float32], labels: NDArray[np.bool_], rule: Threshold, history: list[dict[str, float]]
    ) -> Self:
        """From the validation samples."""
        loss = cross_entropy(log_odds(risk), labels) if labels.any() and not labels.all() else None
        return cls(threshold=threshold_by(rule, labels, risk), validation_loss=loss, history=history)


def fit_files(repeat: int) -> tuple[str, str]:
    """A fit's weights, and its summary."""
    return f"repeat-{repeat}.safetensors", f"repeat-{repeat}.json"


def risks_file(repeat: int) -> str:
    """A fit's risk for every sample, split after split in the order of `load_features`. NaN where it has none."""
    return f"risks-{repeat}.npy"


@dataclass(frozen=True)
class Fit:
    estimator: RiskModel
    summary: Summary

    def risks(self, samples: Samples) -> NDArray[np.float32]:
        risks, line = _risks(self.estimator, samples), self.summary.recalibration
        return recalibrated(risks, *line).astype(np.float32) if line else risks


def _risks(estimator: RiskModel, samples: Samples) -> NDArray[np.float32]:
    risks = np.asarray(estimator.predict_proba(samples)[:, 1], dtype=np.float32)
    if np.isnan(risks).any():
        raise FitError("Some of its risks are not numbers.")
    return risks


def rounded_classes(labels: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A model's mean risk is its samples' outcome rate. So in one that is shared a few are left out, or count twice."""
    classes = np.flatnonzero(labels), np.flatnonzero(~labels)
    return np.sort(np.concatenate([np.resize(rows, rounded_count(len(rows))) for rows in classes]))


@dataclass(frozen=True)
class TrainingData:
    fitted_features: Files
    samples: Files
    threshold: Threshold
    for_sharing: bool = False
    """Leave out rare tokens, and train on the rounded number of samples of each class."""
    scored: tuple[str, ...] = SPLITS
    """The splits whose risks are kept."""

    @classmethod
    def of(cls, outputs: Outputs, threshold: Threshold) -> Self:
        scored = SPLITS[1:] if isinstance(outputs, Plan) and held_out(outputs) is not None else SPLITS
        return cls(outputs["bundle"].files(*FEATURE_FILES), outputs["features"].table(), threshold, scored=scored)

    def features(self) -> Features:
        return Features(self._whole.vocabulary.filter(self._kept), self._whole.scaling)

    def split(self, name: str) -> tuple[pa.Table, Samples]:
        rows, samples = load_features(self.samples, len(self._kept), name)
        return rows, samples if self._kept.all() else replace(samples, windows=samples.windows[:, self._kept])

    def labelled(self, split: str) -> Labelled:
        rows, samples = self.split(split)
        found = Labelled(samples, rows["label"].to_numpy())
        return found.take(rounded_classes(found.labels)) if self.for_sharing and split == "train" else found

    @cached_property
    def _whole(self) -> Features:
        return Features.load(self.fitted_features.folder)

    @property
    def _kept(self) -> NDArray[np.bool_]:
        vocabulary = self._whole.vocabulary
        return (
            vocabulary["patients"].to_numpy() >= FEWEST_PATIENTS if self.for_sharing else np.ones(len(vocabulary), bool)
        )

    def fit(self, work: Work, name: str, estimator: RiskModel) -> Fit:
        """Fit on training patients, and choose the threshold on validation patients. Test patients are not read."""
        training, validation = self.labelled("train"), self.labelled("validation")
        with explaining_failure(name, estimator, training.samples):
            estimator.fit(*training, validation, progress=work.progress)
            risk = _risks(estimator, validation.samples)
        return Fit(estimator, Summary.of(risk, validation.labels, self.threshold, estimator.history_))

    def store(self, work: Work, name: str, fit: Fit, repeat: int, not_saved: str | None = None) -> Tree:
        """Write a fit's files, with its risks for every sample."""
        weights, summary = fit_files(repeat)
        risks = []
        for split in SPLITS:
            if split not in self.scored:
                risks.append(np.full(len(sample_rows(self.samples, split)), np.nan, np.float32))
                continue
            samples = self.split(split)[1]
            with explaining_failure(name, fit.estimator, samples):
                risks.append(fit.risks(samples))
        np.save(work.folder / risks_file(repeat), np.concatenate(risks))
        fit.summary.write(work.folder / summary)
        if not not_saved:
            fit.estimator.save(work.folder / weights)
        return {"repeats": 1, "not_saved": not_saved}


@dataclass(frozen=True)
class Candidate:
    """A model with all that it is fitted with, but the seed."""

    spec: ModelSpec
    settings: Tree
    data: TrainingData
    not_saved: str | None

    def fit(self, work: Work, tuned: Tree, seed: int) -> Fit:
        features = self.data.features()
        offered = self.settings | {"vectors": features.vectors, "groups": features.groups, "random_state": seed}
        return self.data.fit(work, self.spec.name, self.spec.unfitted(offered, tuned))


def fit_repeat(work: Work, candidate: Candidate, tuned: Tree, repeat: int, seed: int) -> Tree:
    fit = candidate.fit(work, tuned, seed)
    return candidate.data.store(work, candidate.spec.name, fit, repeat, candidate.not_saved)


def run_trial(work: Work, candidate: Candidate, trial: int, seed: int) -> Tree:
    tried = trial_settings(candidate.spec.load(), trial, seed)
    found = {"trial": trial, "options": tried, "loss": candidate.fit(work, tried, seed).summary.validation_loss}
    return {"trials": {candidate.spec.name: {str(trial): found}}}
