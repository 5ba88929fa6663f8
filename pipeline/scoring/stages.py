"""A ranked risk list from the frozen model. Samples go through the same SQL and the same bundle as in training."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import count, number
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.explaining.reasons import reasons
from ehrvec.pipeline.extract.frozen import BUNDLE, FIT, ROLLUPS, ModelInfo, frozen_model, info_of, is_validated
from ehrvec.pipeline.learning.bundle import Bundle
from ehrvec.pipeline.learning.features import as_samples, as_table
from ehrvec.pipeline.learning.fits import Fit, risks
from ehrvec.pipeline.learning.known_codes import CHECKS, known_codes, require_known
from ehrvec.pipeline.settings.scoring import Scoring
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import WHOLE, Files, Output, bucket_file
from ehrvec.pipeline.store.stage import Check, Job, Plan, Skip, job, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.tables.codes import TOKENS
from ehrvec.pipeline.tables.common import events, observation_periods, patients, stays, visits
from ehrvec.pipeline.tables.dates import data_end
from ehrvec.pipeline.tables.running import Query, query, run_steps
from ehrvec.sql import read_sql

SOMEONE = Check("someone_is_scored", "Some patients can be scored on the scoring date.")
FEATURE_STEPS = (*TOKENS, "study/window_codes", "study/visit_windows", "study/care_counts")
"""From `samples` to what a bundle encodes."""


def _pinned(plan: Plan) -> ModelInfo:
    info = info_of(plan[frozen_model])
    if info is None or is_validated(plan[frozen_model]):
        raise Skip("no model is pinned by frozen.model" if info is None else "a model is being validated")
    return info


def _scoring_date(plan: Plan, info: ModelInfo) -> str | None:
    asked, end = plan.settings.scoring.as_of, plan[data_end].facts["data_end"]
    if info.task.index != "stay_end" and plan.format != "omop":
        raise EhrvecError(
            "This model scores patients who are under observation on one date, and MIMIC has neither observation "
            "periods nor a common calendar. Use a model of a task that is indexed at discharge."
        )
    if asked and end and asked > date.fromisoformat(end):
        raise EhrvecError(
            f"The scoring date {asked} is after the data end, {end}, so recent care would be missing and risks too "
            "low. Choose an earlier date, or set task.data_end if the extract is complete for longer."
        )
    return asked.isoformat() if asked else end


def _review_scores(plan: Plan, work: Work, scored: Output) -> Facts:
    info = _pinned(plan)
    as_of = _scoring_date(plan, info)
    if not number(scored.facts["rows"]):
        state = "discharged" if info.task.index == "stay_end" else "under observation"
        when = f" on {as_of}. Choose another scoring date" if as_of else ""
        raise CheckFailedError(
            SOMEONE.name, f"No patient aged {info.task.minimum_age} or more is alive and {state}{when}."
        )
    return require_known(scored.facts, info) | {"as_of": as_of}


@stage(
    "scoring",
    deps=(frozen_model, patients, visits, stays, observation_periods, events, data_end),
    settings=("scoring",),
    kinds=("duckdb", "pytorch"),
    checks=(SOMEONE, *CHECKS),
    review=_review_scores,
    side_by_side=False,
)
def scores(plan: Plan) -> list[Job]:
    """One row a patient who can be scored: the pinned model's risk, and the features that it read."""
    info, frozen = _pinned(plan), plan[frozen_model]
    index_dates = "discharged" if info.task.index == "stay_end" else "observed"
    steps = [f"scoring/index_dates/{index_dates}", "study/eligibility", "scoring/samples", *FEATURE_STEPS]
    values = info.task.model_dump() | {"as_of": _scoring_date(plan, info)}
    model, own = (frozen.files(*BUNDLE), frozen.files(*FIT)), {"rollups": frozen.files(ROLLUPS)}
    return [
        job(f"bucket {at}", score_bucket, query(plan, steps, (), at, values, own), *model, info.task.window_count, at)
        for at in range(plan.buckets)
    ]


def score_bucket(work: Work, sampling: Query, fitted: Files, fit: Files, window_count: int, bucket: int) -> Facts:
    with connect(work, sampling.tables, **sampling.values) as database:
        run_steps(database, sampling.steps)
        rows = database.arrow("SELECT * FROM samples ORDER BY subject_id")
        windows = database.arrow("SELECT * REPLACE (codes::VARCHAR[] AS codes) FROM visit_windows")
        care = database.arrow("SELECT * FROM care_counts")
    known = Bundle.load(fitted.folder)
    encoded = known.encode(rows, windows, care, window_count)
    table = as_table(rows, encoded).append_column("risk", pa.array(risks(Fit.load(*fit.paths).estimator, encoded)))
    pq.write_table(table, work.folder / bucket_file(bucket))
    return {"rows": count(len(rows)), "known_codes": known_codes(rows, windows, known)}


@stage("scoring", deps=(scores, frozen_model, patients), settings=("scoring",), kinds=("duckdb", "pytorch"))
def risk_list(plan: Plan) -> list[Job]:
    """The scored patients by rank, with the dates that each risk covers and its main reasons. Also as dated CSV."""
    frozen = plan[frozen_model]
    model = frozen.files(*BUNDLE), frozen.files(*FIT), _pinned(plan)
    return [
        job("all", _rank, plan.tables(scores, patients), *model, plan.settings.scoring, plan[scores].facts["as_of"])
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
) -> Facts:
    known, model = Bundle.load(fitted.folder), Fit.load(*fit.paths)
    values: Facts = info.task.model_dump() | {"top": scoring.top, "threshold": model.summary.threshold}
    values |= {"as_of": as_of, "synthetic": info.synthetic}
    with connect(work, tables, **values, explained=scoring.reasons_for) as database:
        database.create("scoring/ranked")
        highest = database.arrow(read_sql("scoring/highest"))
        samples = as_samples(highest, len(known.vocabulary)) if len(highest) else None
        why = reasons(model.estimator, known, samples, info.task, work.progress) if samples else []
        database.connection.register(
            "explained", pa.table({"rank": highest["rank"], "reasons": pa.array(why, pa.string())})
        )
        listed = f"SELECT * {'' if scoring.source_key else 'EXCLUDE (source_key)'} FROM ({read_sql('scoring/listed')})"
        database.write(listed, work.folder / WHOLE, for_spreadsheet=False)
        sheet = str(work.folder / csv_name(as_of))
        database.execute(f"COPY ({listed}) TO $target (FORMAT csv)", target=sheet, for_spreadsheet=True)
        return database.counts("counts/risk_list") | {"as_of": as_of, "threshold": model.summary.threshold}
