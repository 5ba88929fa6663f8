"""The samples of a task, with their labels."""

from ehrvec.pipeline.cohort.evidence import OUTCOME_CODES_OCCUR, outcome_gaps, require_evidence
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Check, Job, Output, Plan, Tree, Work, job, stage
from ehrvec.pipeline.records import CohortCounts, CohortLimits, DataDates, SplitCounts
from ehrvec.pipeline.settings.task import DATES, Task
from ehrvec.pipeline.tables.sql_chains import Chain, by_bucket, last_rows, token_steps
from ehrvec.sql import Sql

USABLE = Check("cohort_is_usable", "The cohort has both classes, and samples in every split.", blocking=False)
_SAMPLED_FROM = (
    "data_end",
    "patients",
    "visits",
    "stays",
    "observation_periods",
    "events",
    "rollups",
    "splits",
    "own_samples",
)


def _sampling(task: Task) -> list[Sql]:
    """The steps up to the eligible samples, and the sizes of their windows if the task leaves out the busiest."""
    steps = [Sql(f"cohort/index_dates/{task.index or 'own_table'}", "index_dates"), Sql("cohort/eligibility")]
    if not task.busiest_window_quantile:
        return [*steps, Sql("cohort/window_sizes/unmeasured", "window_sizes")]
    steps += [*token_steps(), Sql("cohort/eligible_samples", "samples"), Sql("features/window_codes")]
    return [*steps, Sql("cohort/window_sizes/measured", "window_sizes")]


def _labelling(task: Task) -> list[Sql]:
    if task.table:
        return [Sql("cohort/labels/own_table", "labels")]
    outcomes = Sql(f"cohort/outcomes/{task.outcome}", "outcomes")
    return [outcomes, Sql("tables/possible_stays"), Sql("cohort/labels/by_outcome", "labels")]


def _values(plan: Plan) -> Tree:
    return plan.settings.task.model_dump() | DataDates.of(plan).model_dump(include=DATES)


@stage(*_SAMPLED_FROM, settings=("task",), record=CohortLimits, checks=(OUTCOME_CODES_OCCUR,))
def cohort_limits(plan: Plan) -> list[Job]:
    """What the cohort needs to know of the whole extract: that its outcome is recorded, and any limit on codes."""
    task, values = plan.settings.task, _values(plan)
    jobs = require_evidence(plan, task, values)
    if task.busiest_window_quantile:
        chain = Chain.of([*_sampling(task), Sql("cohort/most_codes")], plan.tables(), values)
        jobs.append(job("busiest", _find_most_codes, chain))
    return jobs


def _find_most_codes(work: Work, chain: Chain) -> Tree:
    return {"most_codes": last_rows(work, chain)[0][0]}


def _validate_cohort(plan: Plan, work: Work, table: Output) -> Tree:
    found, said = CohortCounts.of(table), []
    if "unknown patient" in found.row_counts.get("cohort", {}).get("dropped", {}):
        said.append("Some samples of task.table are of patients who are not in the extract.")
    if not number(found.rows):
        said.append("The cohort is empty. Its flow shows why index dates were left out.")
    elif empty := [split for split in SplitCounts.of(plan).sampled if not number(getattr(found, split).samples)]:
        said.append(f"No sample is in the {' or '.join(empty)} split. Look at the settings of the split.")
    elif not all(found.all.classes):
        said.append(
            f"{'Every' if found.all.classes[0] else 'No'} sample has the outcome. Look at what it needs of the data."
        )
    return USABLE.warning(" ".join(said)) | {"windows": plan.settings.task.windows}


@stage(
    *_SAMPLED_FROM,
    "cohort_limits",
    settings=("task",),
    record=CohortCounts,
    checks=(USABLE,),
    validate=_validate_cohort,
)
def cohort(plan: Plan) -> list[Job]:
    """One row a sample: a patient and index date, with the label, the split, age, sex and prior stay."""
    task = plan.settings.task
    values: Tree = _values(plan) | {"gaps": outcome_gaps(plan, task), "most_codes": CohortLimits.of(plan).most_codes}
    values["sampled_splits"] = list(SplitCounts.of(plan).sampled)
    steps = [*_sampling(task), *_labelling(task), Sql("cohort/cohort", drops_rows=True)]
    return by_bucket(plan, steps, "subject_id, index_date", [Sql("cohort/counts/cohort")], **values)
