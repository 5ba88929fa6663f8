"""Predictions that were made elsewhere, as a model."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import rounded
from ehrvec.pipeline.engine import WHOLE, Files, Job, Plan, Stage, Tree, Work, job
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.feature_table import sample_rows
from ehrvec.pipeline.records import SPLITS, ExtractRead, ModelFits
from ehrvec.pipeline.settings.learning import Threshold
from ehrvec.pipeline.sources.own_tables import own_conventions, own_file
from ehrvec.pipeline.sources.raw_schema import Column, RawTable
from ehrvec.pipeline.sources.reading.fingerprints import fingerprint
from ehrvec.pipeline.sources.reading.locations import Location, Locations
from ehrvec.pipeline.sources.reading.tables import read_table
from ehrvec.pipeline.sources.reading.text_files import Conventions
from ehrvec.pipeline.training.fits import Summary, fit_files, risks_file
from ehrvec.sql import Sql

_NOT_SAVED = "it is a table of predictions, and ehrvec has no model behind them"
_IDS = "A spreadsheet rounds long ids, so leave sample_id out there, and give subject_id and index_date."
_SELECT = Sql("training/own_predictions")
_TABLE = RawTable(
    "own_predictions",
    (
        Column("sample_id", "integer", "optional"),
        Column("subject_id", "integer", "optional", id_of="patient"),
        *(Column(name, "date", "optional", timed=True) for name in ("index_date", "index_time", "prediction_time")),
        *(Column(name, "text", "optional") for name in ("risk", "predicted_boolean_probability")),
    ),
)


def predictions_stage(name: str) -> Stage:
    def plan_import(plan: Plan) -> list[Job]:
        given = plan.settings.models.custom[name].predictions
        if isinstance(given, Path):
            locations = own_file(given, f"models.custom.{name}.predictions")
            found: Locations | Any = locations
            content = fingerprint([given], plan.out, name)[given]
        else:
            # Other columns may hold anything, and the index may hold the ids.
            frame = given.reset_index(drop=not any(given.index.names))
            found = frame.filter([column.name for column in _TABLE.columns])
            content = hashlib.sha256(found.to_csv().encode()).hexdigest()
        table = _TABLE.with_text_ids(ExtractRead.of(plan).text_ids)
        reading = _Reading(table, found, content, own_conventions(plan), plan["cohort"].table())
        return [job("import", _import, name, reading, plan["features"].table(), plan.settings.evaluation.threshold)]

    description = "Your predictions, checked against the cohort's samples."
    sections = ("models", "reading", "evaluation")
    return Stage(name, description, plan_import, ("extract", "cohort", "features"), sections, ModelFits, kept_as="fit")


@dataclass(frozen=True)
class _Reading:
    table: RawTable
    given: Any = field(compare=False)
    """A file's location, or a DataFrame."""
    content: str
    conventions: Conventions
    cohort: Files

    def read(self, work: Work, name: str) -> pa.Table:
        locations, aside = self.given, replace(work, folder=work.scratch / "read")
        if not isinstance(locations, tuple):
            self.given.to_parquet(work.scratch / "given.parquet", index=False)
            locations = (Location(work.scratch / "given.parquet", f"The predictions of {name}"),)
        aside.folder.mkdir()
        read_table(aside, self.table, locations, [self.content], self.conventions, 1)
        with connect(work, {"cohort": self.cohort}) as database:
            database.view(self.table.stored, [aside.folder / self.table.stored / WHOLE])
            return database.arrow(_SELECT)


def _import(work: Work, name: str, reading: _Reading, features: Files, threshold: Threshold) -> Tree:
    given, splits = reading.read(work, name), {split: sample_rows(features, split) for split in SPLITS}
    if fault := _fault(given, splits):
        raise EhrvecError(f"The predictions of {name} {fault} Counts are rounded.")
    risks = {
        split: given["risk"].take(pc.index_in(rows["sample_id"], given["sample_id"])).to_numpy().astype(np.float32)
        for split, rows in splits.items()
    }
    known = ~np.isnan(risks["validation"])
    summary = Summary.of(risks["validation"][known], splits["validation"]["label"].to_numpy()[known], threshold, [])
    summary.write(work.folder / fit_files(0)[1])
    np.save(work.folder / risks_file(0), np.concatenate(list(risks.values())))
    return {"repeats": 1, "not_saved": _NOT_SAVED}


def _fault(given: pa.Table, splits: dict[str, pa.Table]) -> str | None:
    """Every test sample needs a risk. Each other split has one for all of its samples, or for none."""
    if unnamed := given["sample_id"].null_count:
        return f"name no sample in {rounded(unnamed)} rows. Give the column sample_id, or subject_id and index_date."
    if torn := pc.sum(pc.not_equal(given["sample_id"], given["by_patient"])).as_py():
        return f"have a sample_id in {rounded(torn)} rows that is not that of their subject_id and index_date. {_IDS}"
    ids, risks = given["sample_id"].to_numpy(), given["risk"].to_numpy()
    if unfit := int((~((risks >= 0) & (risks <= 1))).sum()):
        return f"have no risk from 0 to 1 in {rounded(unfit)} rows. Give probabilities, as 0.25, in the column risk."
    if repeated := len(ids) - len(np.unique(ids)):
        return f"repeat a sample in {rounded(repeated)} rows. Keep one row a sample, of one model."
    held = {split: np.isin(rows["sample_id"].to_numpy(), ids) for split, rows in splits.items()}
    if others := len(ids) - sum(int(found.sum()) for found in held.values()):
        return f"hold {rounded(others)} samples that are not in the table `cohort`. {_IDS}"
    for split, found in held.items():
        if not found.all() and (split == "test" or found.any()):
            way_out = "Give a risk for each" + ("." if split == "test" else ", or leave out that split.")
            return f"miss {rounded(int((~found).sum()))} of the samples in the {split} split. {way_out}"
    return None
