"""A ranked risk list from the frozen model. Samples go through the same SQL and the same bundle as in training."""

import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import count, number, shareable
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.analysis.explanations.reasons import reasons
from ehrvec.pipeline.training.exported import BUNDLE, FIT, ROLLUPS, ModelInfo, frozen_model, info_of, is_validated
from ehrvec.pipeline.features.fitted import Features
from ehrvec.pipeline.features.stages import as_samples, as_table
from ehrvec.pipeline.training.fits import Fit, risks
from ehrvec.pipeline.features.known_codes import CHECKS, known_codes, require_known
from ehrvec.pipeline.analysis.scoring.listing import FEATURE_STEPS, SCORED_FROM, listing_steps, listing_values
from ehrvec.pipeline.settings.scoring import Scoring
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import WHOLE, Files, Output, bucket_file
from ehrvec.pipeline.engine.stage import Check, Job, Plan, Skip, job, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.common import patients
from ehrvec.pipeline.tables.chains import Query, query, run_steps
from ehrvec.sql import read_sql

SOMEONE = Check("someone_is_scored", "Some patients can be scored on the scoring date.")


def _pinned(plan: Plan) -> ModelInfo:
    info = info_of(plan[frozen_model])
    if info is None or is_validated(plan[frozen_model]):
        raise Skip("no model is pinned by frozen.model" if info is None else "a model is being validated")
    return info


def _values(plan: Plan) -> Tree:
    return listing_values(plan.outputs, _pinned(plan).task, plan.settings.scoring.as_of)


def left_out(scored: Tree) -> str:
    """The patients who are not on the list, by reason, in words that are fit to share. Empty if they are few."""
    reasons = shareable(scored.get("tally", {}).get("risk list", {}).get("dropped", {}))
    common = sorted(((many, reason) for reason, many in reasons.items() if isinstance(many, int)), reverse=True)
    return "; ".join(f"{reason}, {many:,}" for many, reason in common)


def _review_scores(plan: Plan, work: Work, scored: Output) -> Tree:
    info, as_of = _pinned(plan), _values(plan)["as_of"]
    if not number(scored.statistics["rows"]):
        state = "recently discharged" if info.task.index == "stay_end" else "under observation"
        when = f" on {as_of}. Choose another scoring date" if as_of else ""
        reasons = f" Left out: {counted}." if (counted := left_out(scored.statistics)) else ""
        raise CheckFailedError(
            SOMEONE.name,
            f"No patient aged {info.task.minimum_age} or more, with no death on record, is {state}{when}.{reasons}",
        )
    return require_known(scored.statistics, info) | {"as_of": as_of}


@stage(
    "scoring",
    deps=(frozen_model, *SCORED_FROM),
    settings=("scoring",),
    kinds=("duckdb", "pytorch"),
    checks=(SOMEONE, *CHECKS),
    review=_review_scores,
    parallel=False,
)
def scores(plan: Plan) -> list[Job]:
    """One row a patient who can be acted on: the pinned model's risk, and the features that it read."""
    task, frozen = _pinned(plan).task, plan[frozen_model]
    steps, values = [*listing_steps(task), *FEATURE_STEPS], _values(plan)
    model, own = (frozen.files(*BUNDLE), frozen.files(*FIT)), {"rollups": frozen.files(ROLLUPS)}
    return [
        job(f"bucket {at}", score_bucket, query(plan, steps, (), at, values, own), *model, task.window_count, at)
        for at in range(plan.buckets)
    ]


def sample_tables(database: Database) -> tuple[pa.Table, pa.Table, pa.Table]:
    """After FEATURE_STEPS: the samples, their windows and their counts of care."""
    return (
        database.arrow("SELECT * FROM samples ORDER BY subject_id"),
        database.arrow("SELECT * REPLACE (codes::VARCHAR[] AS codes) FROM visit_windows"),
        database.arrow("SELECT * FROM care_counts"),
    )


def score_bucket(work: Work, sampling: Query, fitted: Files, fit: Files, window_count: int, bucket: int) -> Tree:
    with connect(work, sampling.tables, **sampling.values) as database:
        tallied = run_steps(database, sampling.steps)
        rows, windows, care = sample_tables(database)
    known = Features.load(fitted.folder)
    encoded = known.encode(rows, windows, care, window_count)
    table = as_table(rows, encoded).append_column("risk", pa.array(risks(Fit.load(*fit.paths).estimator, encoded)))
    pq.write_table(table, work.folder / bucket_file(bucket))
    return tallied | {"rows": count(len(rows)), "known_codes": known_codes(rows, windows, known)}


@stage("scoring", deps=(scores, frozen_model, patients), settings=("scoring",), kinds=("duckdb", "pytorch"))
def risk_list(plan: Plan) -> list[Job]:
    """The scored patients by rank, with the dates that each risk covers and its main reasons. Also as dated CSV."""
    frozen = plan[frozen_model]
    model = frozen.files(*BUNDLE), frozen.files(*FIT), _pinned(plan)
    return [
        job("all", _rank, plan.tables(scores, patients), *model, plan.settings.scoring, plan[scores].statistics["as_of"])
    ]


def csv_name(as_of: str | None) -> str:
    return f"risks-{as_of}.csv" if as_of else "risks.csv"


def _rank(
    work: Work,
    tables: dict[str, Files],
    fitted: Files,
    fit: Files,
    info: ModelInfo,
    scoring: Scoring,
    as_of: str | None,
) -> Tree:
    known, model = Features.load(fitted.folder), Fit.load(*fit.paths)
    values: Tree = info.task.model_dump() | {"top": scoring.top, "threshold": model.summary.threshold}
    with connect(work, tables, **values, synthetic=info.synthetic, explained=scoring.reasons_for) as database:
        database.create("analysis/scoring/ranked")
        highest = database.arrow(read_sql("analysis/scoring/highest"))
        samples = as_samples(highest, len(known.vocabulary)) if len(highest) else None
        why = reasons(model.estimator, known, samples, info.task, work.progress) if samples else []
        database.connection.register(
            "explained", pa.table({"rank": highest["rank"], "reasons": pa.array(why, pa.string())})
        )
        hidden = "source_id" if scoring.source_key else "source_id, source_key"
        [(text_ids,)] = database.execute("SELECT count(source_id) FROM ranked").fetchall()
        ids = "source_id" if text_ids else "subject_id"
        listed = f"SELECT * EXCLUDE ({hidden}) REPLACE ({ids} AS subject_id) FROM ({read_sql('scoring/listed')})"
        database.write(listed, work.folder / WHOLE, for_spreadsheet=False)
        sheet = str(work.folder / csv_name(as_of))
        database.execute(f"COPY ({listed}) TO $target (FORMAT csv)", target=sheet, for_spreadsheet=True)
        return database.counts("analysis/scoring/counts/risk_list") | {"as_of": as_of, "threshold": model.summary.threshold}
