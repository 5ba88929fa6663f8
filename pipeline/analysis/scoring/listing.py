"""Who is on a risk list, and on which day: the same for the list and for the explanation of one of its rows."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from ehrvec.pipeline.cohort.criteria import eligibility_steps, index_steps, pattern_steps, task_values, without_criteria
from ehrvec.pipeline.cohort.evidence import require_icu_stays
from ehrvec.pipeline.cohort.patterns import Spellings, check_spellings
from ehrvec.pipeline.cohort.stages import SELECTED_FROM, outcome_step
from ehrvec.pipeline.disclosure import shareable
from ehrvec.pipeline.engine import Check, Job, Output, Outputs, Plan, Tree, Work, stage
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.records import DataDates, FilesRead, PeriodCounts, ScoringSamples, rows_of
from ehrvec.pipeline.settings.task import IN_STAY_OUTCOMES, Task
from ehrvec.pipeline.sources.checks import FILE_CHECKS
from ehrvec.pipeline.sources.own_tables import IF_READ, icu_tables, own_file, reading_jobs, samples_job
from ehrvec.pipeline.sources.source import Source
from ehrvec.pipeline.tables.sql_chains import Step, by_bucket
from ehrvec.pipeline.training.exported import FrozenModel, require_atlas_cohorts
from ehrvec.sql import Sql

SOMEONE = Check("someone_is_scored", "Some patients can be scored on the scoring date.")
_OWN_TABLE = "a table of whom to score, with --table or scoring.table"


@dataclass(frozen=True)
class Listing:
    """How a model's patients are selected: by its own cohort, or if they are `chosen`, by the user's table."""

    task: Task
    source: Source
    chosen: bool

    @classmethod
    def of(cls, task: Task, source: Source, chosen: bool) -> Self:
        if chosen:
            return cls(without_criteria(task), source, chosen)
        if not task.index:
            raise EhrvecError(
                f"This model was trained on a table of samples, so its cohort is not known. Give {_OWN_TABLE}."
            )
        if task.uses_hindsight:
            raise EhrvecError(
                "This model cannot score: its cohort is selected in hindsight, so on the day nobody can tell who is in "
                f"it. Fit it without `hindsight`, or give {_OWN_TABLE}."
            )
        require_atlas_cohorts(task, _OWN_TABLE, "index_cohort", *["outcome_cohort"] * (task.prior_outcome == "exclude"))
        return cls(task, source, chosen)

    @property
    def rule(self) -> str:
        """The file of `sql/analysis/scoring/index_events` that gives each patient's index."""
        if self.task.index in (None, "periodic", "first_year") or (
            self.task.index == "cohort" and not self.task.index_cohort
        ):
            return "observed"
        return "discharged" if self.task.index == "stay_end" else "latest"

    def steps(self) -> list[Step]:
        """Up to `samples`, the patients on the list."""
        task, folder = self.task, "analysis/scoring/index_events"
        steps: list[Step] = [*pattern_steps(task)]
        if self.rule == "latest":
            *first, last = index_steps(task, self.source)
            steps += [*first, replace(last, alias="every_event")]
        steps.append(Sql(f"{folder}/{self.rule}", "by_rule" if self.chosen else "index_events"))
        steps += [Sql(f"{folder}/chosen", "index_events")] * self.chosen
        at_hand = task.outcome not in IN_STAY_OUTCOMES and (task.outcome != "cohort" or task.outcome_cohort)
        outcomes = outcome_step(task) if at_hand and not self.chosen else Sql("cohort/outcomes/none", "outcomes")
        return [*steps, *eligibility_steps(task), outcomes, Sql("analysis/scoring/samples", drops_rows=True)]

    def values(self, outputs: Outputs, asked: date | None) -> Tree:
        """Those of the steps, with the scoring date as `as_of`. Refuses a date that cannot be scored on."""
        dates = DataDates.of(outputs)
        if self.rule == "observed" and not (dates.data_end or self.chosen):
            raise EhrvecError(
                "This model scores patients who are under observation on one date, and this extract's dates are "
                "shifted for each patient. Use a model of a task that is indexed at discharge."
            )
        if asked and dates.data_end and asked > date.fromisoformat(dates.data_end):
            raise EhrvecError(
                f"The scoring date {asked} is after the data end, {dates.data_end}, so recent care would be missing "
                "and risks too low. Choose an earlier date, or set task.data_end if the extract is complete for longer."
            )
        return task_values(self.task) | {
            "as_of": asked.isoformat() if asked else dates.data_end,
            "data_start": dates.data_start,
            "periods_follow_records": PeriodCounts.of(outputs).follow_records,
            "observed_after_days": 365 if self.rule == "observed" else 0,
            "chosen": self.chosen,
        }


def left_out(samples: ScoringSamples) -> str:
    """The patients who are not on the list, by reason, in words that are fit to share. Empty if they are few."""
    reasons = shareable(samples.row_counts.get("risk list", {}).get("dropped", {}))
    common = sorted(((many, reason) for reason, many in reasons.items() if isinstance(many, int)), reverse=True)
    return "; ".join(f"{reason}, {many:,}" for many, reason in common)


_IF_TABLE = tuple(check.only_if(lambda plan, read: plan.settings.scoring.table) for check in FILE_CHECKS)


@stage("frozen_model", "extract", settings=("scoring", "reading"), record=FilesRead, checks=_IF_TABLE)
def scoring_table(plan: Plan) -> list[Job]:
    """Your own table of whom to score. Empty unless scoring.table names one."""
    if not (file := plan.settings.scoring.table):
        return []
    covariates = FrozenModel.of(plan).info.task.covariates
    return [samples_job(plan, "scoring_table", own_file(file, "scoring.table"), covariates, labelled=False)]


@stage("frozen_model", "extract", settings=("source", "reading"), record=FilesRead, checks=IF_READ)
def scoring_icu_stays(plan: Plan) -> list[Job]:
    """The extract's ICU stays, if the pinned model is indexed at them."""
    return reading_jobs(plan, "scoring_icu_stays", icu_tables(plan, FrozenModel.of(plan).info.task.index))


def _listing(plan: Plan) -> Listing:
    task = FrozenModel.of(plan).info.task_here(plan.settings.task)
    return Listing.of(task, plan.source, bool(plan.settings.scoring.table))


def _require_someone(plan: Plan, work: Work, samples: Output) -> Tree:
    listing = _listing(plan)
    task, as_of = listing.task, listing.values(plan, plan.settings.scoring.as_of)["as_of"]
    if not listing.chosen:
        require_icu_stays(plan, task, "scoring_icu_stays")
        if spellings := Spellings.of(plan, task.model_copy(update={"outcome_codes": ()}), strict=False):
            check_spellings(work, spellings)
    states = {"discharged": "recently discharged", "observed": "under observation", "latest": "in the model's cohort"}
    state = "in your table" if listing.chosen else states["latest" if task.criteria else listing.rule]
    if not rows_of(samples):
        when = f" on {as_of}. Choose another scoring date" if as_of and not listing.chosen else ""
        reasons = f" Left out: {counted}." if (counted := left_out(ScoringSamples.of(samples))) else ""
        message = f"No patient aged {task.minimum_age} or more, with no death on record, is {state}{when}.{reasons}"
        raise CheckFailedError(SOMEONE.name, message)
    return {"as_of": as_of, "windows": task.windows, "state": state}


@stage(
    "frozen_model",
    "scoring_table",
    "scoring_icu_stays",
    *SELECTED_FROM,
    settings=("scoring", "task"),
    record=ScoringSamples,
    checks=(SOMEONE,),
    validate=_require_someone,
)
def scoring_samples(plan: Plan) -> list[Job]:
    """One row a patient who can be acted on, with the index at which the pinned model scores them."""
    listing = _listing(plan)
    return by_bucket(
        plan, listing.steps(), "subject_id, index_time", **listing.values(plan, plan.settings.scoring.as_of)
    )
