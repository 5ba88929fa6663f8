"""Who is on a risk list, and on which day: the same for the list and for the explanation of one of its rows."""

from datetime import date

from ehrvec.pipeline.disclosure import shareable
from ehrvec.pipeline.engine import Check, Job, Output, Outputs, Plan, Tree, Work, stage
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.records import DataDates, PeriodCounts, ScoringSamples, rows_of
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.tables.sql_chains import by_bucket
from ehrvec.pipeline.training.exported import FrozenModel
from ehrvec.sql import Sql

SCORED_FROM = ("patients", "visits", "stays", "observation_periods", "events", "data_end")
SOMEONE = Check("someone_is_scored", "Some patients can be scored on the scoring date.")


def listing_steps(task: Task) -> list[Sql]:
    """Up to `samples`, the patients on the list."""
    index_dates = Sql(
        f"analysis/scoring/index_dates/{'discharged' if task.index == 'stay_end' else 'observed'}", "index_dates"
    )
    outcomes, samples = Sql("cohort/outcomes/codes", "outcomes"), Sql("analysis/scoring/samples", drops_rows=True)
    return [index_dates, Sql("cohort/eligibility"), outcomes, samples]


def listing_values(outputs: Outputs, task: Task, asked: date | None) -> Tree:
    """The values of those steps, with the scoring date as `as_of`. Refuses a date that cannot be scored on."""
    dates = DataDates.of(outputs)
    if task.index != "stay_end" and not dates.data_end:
        raise EhrvecError(
            "This model scores patients who are under observation on one date, and this extract's dates are shifted "
            "for each patient. Use a model of a task that is indexed at discharge."
        )
    if asked and dates.data_end and asked > date.fromisoformat(dates.data_end):
        raise EhrvecError(
            f"The scoring date {asked} is after the data end, {dates.data_end}, so recent care would be missing and "
            "risks too low. Choose an earlier date, or set task.data_end if the extract is complete for longer."
        )
    return task.model_dump() | {
        "as_of": asked.isoformat() if asked else dates.data_end,
        "data_start": dates.data_start,
        "periods_follow_records": PeriodCounts.of(outputs).follow_records,
        "outcome_codes": task.outcome_codes if task.prior_outcome == "exclude" else (),
    }


def left_out(samples: ScoringSamples) -> str:
    """The patients who are not on the list, by reason, in words that are fit to share. Empty if they are few."""
    reasons = shareable(samples.row_counts.get("risk list", {}).get("dropped", {}))
    common = sorted(((many, reason) for reason, many in reasons.items() if isinstance(many, int)), reverse=True)
    return "; ".join(f"{reason}, {many:,}" for many, reason in common)


def _require_someone(plan: Plan, work: Work, samples: Output) -> Tree:
    task = FrozenModel.of(plan).info.settings.task
    as_of = listing_values(plan, task, plan.settings.scoring.as_of)["as_of"]
    if not rows_of(samples):
        state = "recently discharged" if task.index == "stay_end" else "under observation"
        when = f" on {as_of}. Choose another scoring date" if as_of else ""
        reasons = f" Left out: {counted}." if (counted := left_out(ScoringSamples.of(samples))) else ""
        message = f"No patient aged {task.minimum_age} or more, with no death on record, is {state}{when}.{reasons}"
        raise CheckFailedError(SOMEONE.name, message)
    return {"as_of": as_of, "windows": task.windows}


@stage(
    "frozen_model",
    *SCORED_FROM,
    settings=("scoring",),
    record=ScoringSamples,
    checks=(SOMEONE,),
    validate=_require_someone,
)
def scoring_samples(plan: Plan) -> list[Job]:
    """One row a patient who can be acted on, with the index date on which the pinned model scores them."""
    task = FrozenModel.of(plan).info.settings.task
    return by_bucket(plan, listing_steps(task), "subject_id", **listing_values(plan, task, plan.settings.scoring.as_of))
