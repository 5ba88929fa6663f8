"""Every fitted model's risk for every sample."""

from collections.abc import Sequence
from datetime import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import Files, Job, Output, Plan, Skip, Stage, Tree, Work, job, stage
from ehrvec.pipeline.features.feature_table import sample_rows
from ehrvec.pipeline.folds import fold_count, held_out, in_fold
from ehrvec.pipeline.records import SPLITS, ModelFits, Predicted, Statistics, rows_of
from ehrvec.pipeline.training.fits import Summary, fit_files, risks_file

MEDS = "_meds"


def predictions_file(model: str, repeat: int) -> str:
    return f"{model}-{repeat}.parquet"


def predictions_of(models: Sequence[str]) -> Stage:
    def gather(plan: Plan, work: Work, table: Output) -> Tree:
        fits = {name: ModelFits.of(plan[name]) for name in models if not plan[name].skipped}
        histories = {name: plan[name].files(fit_files(0)[1]).json()["history"] for name in fits}
        return {
            "rows": count(rows_of(table), Statistics.of(plan["features"]).rows["patients"]),
            "not_saved": {name: found.not_saved for name, found in fits.items() if found.not_saved},
            "losses": {name: rounds for name, rounds in histories.items() if rounds and "epoch" in rounds[0]},
        }

    @stage("features", "cohort", *models, record=Predicted, kinds=("numpy",), validate=gather, runs_after_skips=True)
    def predictions(plan: Plan) -> list[Job]:
        """One row a model, repeat and sample: the risk, and whether it is flagged, in the columns of MEDS's tools."""
        folds = [in_fold(plan, fold) for fold in range(fold_count(plan))] or [plan]
        jobs = [
            job(f"{name} {repeat}", _write, name, repeat, fits, plan["cohort"].table())
            for name in models
            for repeat in range(ModelFits.of(plan[name]).repeats)
            for files in [(risks_file(repeat), fit_files(repeat)[1])]
            for fits in [[(held_out(fold), fold[name].files(*files), fold["features"].table()) for fold in folds]]
        ]
        if not jobs:
            raise Skip(plan["features"].skipped or "no model is listed in models.fit")
        return jobs

    return predictions


def _write(work: Work, model: str, repeat: int, fits: list[tuple[int | None, Files, Files]], cohort: Files) -> Tree:
    indexes = cohort.read(["sample_id", "index_time"])
    table = pa.concat_tables(_rows(model, repeat, *fit, indexes) for fit in fits)
    pq.write_table(table, work.folder / predictions_file(model, repeat))
    # meds-evaluation wants one fit's test rows, and refuses any column but its own.
    (work.folder / MEDS).mkdir()
    tested = table.filter(pc.field("split") == "test").drop_columns(["model", "repeat", "fold", "split", "sample_id"])
    pq.write_table(tested, work.folder / MEDS / predictions_file(model, repeat))
    return {"rows": count(len(table)), "repeats": {model: 1}}


def _rows(model: str, repeat: int, fold: int | None, fit: Files, features: Files, indexes: pa.Table) -> pa.Table:
    risks, summary = fit.paths
    rows = pa.concat_tables(sample_rows(features, split) for split in SPLITS)
    risk, threshold = pa.array(np.load(risks)), Summary.model_validate_json(summary.read_bytes()).threshold
    times = indexes["index_time"].take(pc.index_in(rows["sample_id"], indexes["sample_id"]))
    is_day = pc.equal(times.cast(pa.time64("us")), time.max)
    columns = {
        "model": pa.repeat(model, len(rows)),
        "repeat": pa.repeat(pa.scalar(repeat, pa.int32()), len(rows)),
        "fold": pa.repeat(pa.scalar(fold, pa.int32()), len(rows)),
        "split": rows["split"],
        "sample_id": rows["sample_id"],
        "subject_id": rows["subject_id"],
        "prediction_time": pc.if_else(is_day, rows["index_date"].cast(pa.timestamp("us")), times),
        "boolean_value": rows["label"],
        "predicted_boolean_value": pc.greater_equal(risk, pa.scalar(threshold, pa.float32())),
        "predicted_boolean_probability": risk,
    }
    return pa.table(columns).filter(pc.is_finite(risk))
