"""Every fitted model's risk for every sample."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehrvec.pipeline.disclosure import count, number
from ehrvec.pipeline.features.stages import SPLITS, bundle, features, load_features
from ehrvec.pipeline.training.fits import Fit, fit_files, risks
from ehrvec.pipeline.training.stages import MODELS
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Files, Output
from ehrvec.pipeline.engine.stage import Job, Plan, Skip, job, stage
from ehrvec.pipeline.engine.work import Work

MEDS = "_meds"


def predictions_file(model: str, repeat: int) -> str:
    return f"{model}-{repeat}.parquet"


def _count_patients_once(plan: Plan, work: Work, table: Output) -> Tree:
    return table.statistics | {"rows": count(number(table.statistics["rows"]), plan[features].statistics["rows"]["patients"])}


@stage(
    "evaluation",
    deps=(bundle, features, *MODELS.values()),
    kinds=("pytorch",),
    review=_count_patients_once,
    runs_after_skips=True,
    parallel=False,
)
def predictions(plan: Plan) -> list[Job]:
    """One row a model, repeat and sample: the risk, and whether it is flagged, in the columns that MEDS tools read."""
    fitted = [plan[model] for model in MODELS.values() if not plan[model].skipped]
    if not fitted:
        raise Skip(plan[features].skipped or "no model is listed in models.fit")
    samples, size = plan[features].table(), number(plan[bundle].statistics["rows"])
    return [
        job(f"{fits.name} {repeat}", _score, fits.name, repeat, fits.files(*fit_files(repeat)), samples, size)
        for fits in fitted
        for repeat in range(fits.statistics["repeats"])
    ]


def _score(work: Work, model: str, repeat: int, fit: Files, samples: Files, vocabulary_size: int) -> Tree:
    fitted = Fit.load(*fit.paths)
    threshold = pa.scalar(fitted.summary.threshold, pa.float32())
    sides = []
    for split in SPLITS:
        rows, encoded = load_features(samples, vocabulary_size, split)
        risk = pa.array(risks(fitted.estimator, encoded))
        columns = {
            "model": pa.repeat(model, len(rows)),
            "repeat": pa.repeat(pa.scalar(repeat, pa.int32()), len(rows)),
            "split": rows["split"],
            "sample_id": rows["sample_id"],
            "subject_id": rows["subject_id"],
            "prediction_time": rows["index_date"].cast(pa.timestamp("us")),
            "boolean_value": rows["label"],
            "predicted_boolean_value": pc.greater_equal(risk, threshold),
            "predicted_boolean_probability": risk,
        }
        sides.append(pa.table(columns))
        work.progress(len(sides), len(SPLITS))
    table = pa.concat_tables(sides)
    pq.write_table(table, work.folder / predictions_file(model, repeat))
    # meds-evaluation wants one fit's test rows, and refuses any column but its own.
    (work.folder / MEDS).mkdir()
    own = sides[-1].drop_columns(["model", "repeat", "split", "sample_id"])
    pq.write_table(own, work.folder / MEDS / predictions_file(model, repeat))
    return {"rows": count(len(table)), "repeats": {model: 1}}
