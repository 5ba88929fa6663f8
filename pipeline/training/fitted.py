"""Saved fits, and all that goes with one when it is applied to other samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.models.ensemble import Ensemble
from ehrvec.models.loading import load_model
from ehrvec.models.registry import ENSEMBLE
from ehrvec.models.samples import Samples
from ehrvec.pipeline.database import Database
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import Files, Output, Outputs, Tree, Work, bucket_file
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.feature_table import as_samples
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES, Features
from ehrvec.pipeline.features.stages import care_steps, score_steps, window_steps
from ehrvec.pipeline.records import CohortCounts, ExtractRead, ModelFits
from ehrvec.pipeline.settings.recorded import recorded_settings
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.training.exported import FIT_FILES, ROLLUPS, FrozenModel
from ehrvec.pipeline.training.fits import Fit, Summary, TrainingData, fit_files
from ehrvec.sql import Sql


def load_fit(files: Files) -> Fit:
    weights, summary = files.paths
    try:
        return Fit(load_model(weights), Summary.model_validate_json(summary.read_bytes()))
    except ValueError as error:
        raise EhrvecError(str(error)) from None


def fit_ensemble(work: Work, members: dict[str, Files], data: TrainingData, repeat: int) -> Tree:
    fitted = {name: load_fit(files).estimator for name, files in members.items()}
    # One member that attributes nothing would leave the whole ensemble without reasons.
    fit = data.fit(work, ENSEMBLE.name, Ensemble({name: one for name, one in fitted.items() if one.has_contributions}))
    return data.store(work, ENSEMBLE.name, fit, repeat)


def built_task(outputs: Outputs) -> Task:
    """With what the cohort has settled."""
    hidden = CohortCounts.of(outputs).windows.get("hide_discharge") or None
    return recorded_settings(outputs).task.model_copy(update={"hide_discharge": hidden})


def sample_steps() -> list[Sql]:
    """From `samples` to all that `FittedModel.transform` reads."""
    return [*window_steps(), *care_steps(), *score_steps()]


@dataclass(frozen=True)
class FittedModel:
    name: str
    task: Task
    synthetic: bool
    version: str
    feature_files: Files
    fit_files: Files
    rollups: Files

    @classmethod
    def of_build(cls, outputs: Outputs, name: str) -> Self:
        """The first repeat."""
        refuse_unsaved(outputs[name])
        files = outputs["bundle"].files(*FEATURE_FILES), outputs[name].files(*fit_files(0)), outputs["rollups"].table()
        return cls(
            name,
            built_task(outputs),
            ExtractRead.of(outputs).synthetic,
            outputs[name].manifest.version,
            *files,
        )

    @classmethod
    def of_export(cls, frozen: Output) -> Self:
        info, files = (
            FrozenModel.of(frozen).info,
            (frozen.files(*names) for names in (FEATURE_FILES, FIT_FILES, [ROLLUPS])),
        )
        return cls(info.model, info.settings.task, info.synthetic, frozen.manifest.version, *files)

    @cached_property
    def features(self) -> Features:
        return Features.load(self.feature_files.folder)

    @cached_property
    def fit(self) -> Fit:
        return load_fit(self.fit_files)

    def transform(self, database: Database) -> tuple[pa.Table, pa.Table, Samples]:
        """For a few samples that are not worth assets of their own, after `sample_steps`."""
        rows = database.arrow("FROM samples ORDER BY sample_id")
        windows = database.arrow("SELECT * REPLACE (codes::VARCHAR[] AS codes) FROM visit_windows")
        care, scores = database.arrow("FROM care_counts"), database.arrow("FROM clinical_scores")
        return rows, windows, self.features.transform(rows, windows, care, scores, self.task.window_count)


def write_scores(work: Work, model: FittedModel, features: Files, bucket: int) -> Tree:
    table = features.read()
    risks = model.fit.risks(as_samples(table, len(model.features.vocabulary)))
    scored = table.select(["sample_id", "subject_id"]).append_column("risk", pa.array(risks))
    pq.write_table(scored, work.folder / bucket_file(bucket))
    return {"rows": count(len(table))}


def refuse_unsaved(fits: Output) -> None:
    if reason := ModelFits.of(fits).not_saved:
        raise EhrvecError(f"{fits.name} is evaluated, but cannot be exported, scored with or explained: {reason}.")
