"""A ranked risk list from the pinned model."""

import pyarrow as pa

from ehrvec.pipeline.analysis.explanations.reasons import reasons
from ehrvec.pipeline.cohort.criteria import task_values
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.engine import WHOLE, Files, Job, Plan, Tree, Work, job, stage
from ehrvec.pipeline.features.feature_table import as_samples
from ehrvec.pipeline.records import Listed, ScoringSamples
from ehrvec.pipeline.settings.scoring import Scoring
from ehrvec.pipeline.training.fitted import FittedModel, write_scores
from ehrvec.sql import Sql

_RISK_DAYS, _RANKED, _HIGHEST, _LISTED, _COUNTS = (
    Sql(f"analysis/scoring/{name}") for name in ("risk_days", "ranked", "highest", "listed", "counts/risk_list")
)


@stage("frozen_model", "scoring_features", kinds=("pytorch",), parallel=False)
def scores(plan: Plan) -> list[Job]:
    """One row a patient who can be acted on: the pinned model's risk."""
    model = FittedModel.of_export(plan["frozen_model"])
    return [
        job(f"bucket {at}", write_scores, model, plan["scoring_features"].table(at), at) for at in range(plan.buckets)
    ]


@stage(
    "frozen_model",
    "scoring_samples",
    "scoring_features",
    "scores",
    "patients",
    settings=("scoring",),
    record=Listed,
    kinds=("duckdb", "pytorch"),
)
def risk_list(plan: Plan) -> list[Job]:
    """The scored patients by rank, with the dates that each risk covers and its main reasons. Also as dated CSV."""
    tables = plan.tables("scoring_features", "scores", "patients") | {"samples": plan["scoring_samples"].table()}
    model = FittedModel.of_export(plan["frozen_model"])
    return [job("all", _rank, tables, model, plan.settings.scoring, ScoringSamples.of(plan).as_of)]


def _rank(work: Work, tables: dict[str, Files], model: FittedModel, scoring: Scoring, as_of: str | None) -> Tree:
    estimator, threshold = model.fit.estimator, model.fit.summary.threshold
    values: Tree = task_values(model.task) | {"top": scoring.top, "threshold": threshold, "synthetic": model.synthetic}
    with connect(work, tables, **values, explained=scoring.reasons_for * estimator.has_contributions) as database:
        database.create(_RISK_DAYS)
        database.create(_RANKED)
        highest = database.arrow(_HIGHEST)
        samples = as_samples(highest, len(model.features.vocabulary)) if len(highest) else None
        why = reasons(estimator, model.features, samples, model.task, work.progress) if samples else []
        database.connection.register(
            "explained", pa.table({"rank": highest["rank"], "reasons": pa.array(why, pa.string())})
        )
        hidden = "sample_id, source_id" + ", source_key" * (not scoring.source_key)
        hidden += ", index_time" * database.row("SELECT bool_and(is_whole_day(index_time)) FROM ranked")[0]
        ids = "source_id" if database.row("SELECT count(source_id) FROM ranked")[0] else "subject_id"
        listed = f"SELECT * EXCLUDE ({hidden}) REPLACE ({ids} AS subject_id) FROM ({_LISTED.text})"
        database.write(listed, work.folder / WHOLE, for_spreadsheet=False)
        sheet = work.folder / (f"risks-{as_of}.csv" if as_of else "risks.csv")
        database.execute(f"COPY ({listed}) TO $target (FORMAT csv)", target=str(sheet), for_spreadsheet=True)
        return database.counts(_COUNTS) | {"as_of": as_of, "threshold": threshold}
