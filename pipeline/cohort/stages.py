"""The samples of a task, with their labels."""

from ehrvec.pipeline.cohort.criteria import eligibility_steps, index_steps, pattern_steps, task_values
from ehrvec.pipeline.cohort.evidence import outcome_gaps, require_evidence
from ehrvec.pipeline.cohort.patterns import OUTCOME_CODES_OCCUR, Spellings, check_spellings
from ehrvec.pipeline.cohort.query_files import query_digest
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Check, Job, Output, Plan, Stage, Tree, Work, job, stage
from ehrvec.pipeline.records import CohortCounts, CohortLimits, DataDates, SampleCounts, SplitCounts
from ehrvec.pipeline.settings.task import DATES, IN_STAY_INDEXES, Task
from ehrvec.pipeline.sources.source import Source
from ehrvec.pipeline.tables.sql_chains import Chain, Step, by_bucket, last_rows, token_steps
from ehrvec.sql import Sql

USABLE = Check("cohort_is_usable", "The cohort has both classes, and samples in every split.", blocking=False)
MOST_BEFORE_DISCHARGE = 0.1
"""Of a table's index days in stays. A table of discharges has a few too, where a transfer joins two admissions."""
SELECTED_FROM = (
    "extract",
    "reference",
    "task_tables",
    "data_end",
    "patients",
    "visits",
    "stays",
    "observation_periods",
    "events",
    "codes",
)
_SAMPLED_FROM = (*SELECTED_FROM, "rollups", "splits", "own_samples")


def _sampling(task: Task, source: Source) -> list[Step]:
    """The steps up to the eligible samples, and the sizes of their windows if the task leaves out the busiest."""
    steps = [*pattern_steps(task), *index_steps(task, source), *eligibility_steps(task)]
    if not task.busiest_window_quantile:
        return [*steps, Sql("cohort/window_sizes/unmeasured", "window_sizes")]
    steps += [*token_steps(), Sql("cohort/eligible_samples", "samples"), Sql("features/window_codes")]
    return [*steps, Sql("cohort/window_sizes/measured", "window_sizes")]


def outcome_step(task: Task) -> Sql:
    return Sql(f"cohort/outcomes/{'death' if task.outcome == 'death_in_stay' else task.outcome}", "outcomes")


def _labelling(task: Task) -> list[Sql]:
    if task.table:
        return [Sql("cohort/horizons"), Sql("cohort/labels/own_table", "labels")]
    steps = [Sql("cohort/horizons"), outcome_step(task), Sql("tables/possible_stays")]
    if task.outcome == "codes" and task.index in (*IN_STAY_INDEXES, "first_code", "cohort"):
        return [*steps, Sql("cohort/labels/by_outcome", "by_horizon"), Sql("cohort/labels/in_index_stay", "labels")]
    return [*steps, Sql("cohort/labels/by_outcome", "labels")]


def _values(plan: Plan, task: Task) -> Tree:
    return task_values(task) | DataDates.of(plan).model_dump(include=DATES)


def cohort_limits_of(strict: bool) -> Stage:
    """With `strict`, each code pattern of a criterion must occur."""

    @stage(*_SAMPLED_FROM, settings=("task",), record=CohortLimits, checks=(OUTCOME_CODES_OCCUR,))
    def cohort_limits(plan: Plan) -> list[Job]:
        """What the cohort needs to know of the whole extract, such as that its outcome and its codes are recorded."""
        task = plan.settings.task
        values = _values(plan, task)
        jobs = require_evidence(plan, task, values)
        if spellings := Spellings.of(plan, task, strict):
            jobs.append(job("spellings", check_spellings, spellings))
        if task.table and task.hide_discharge is None:
            steps = [*index_steps(task, plan.source), Sql("cohort/indexes"), Sql("cohort/days_in_stays")]
            jobs.append(job("days in stays", _find_days_in_stays, Chain.of(steps, plan.tables(), values)))
        if task.busiest_window_quantile:
            chain = Chain.of([*_sampling(task, plan.source), Sql("cohort/most_codes")], plan.tables(), values)
            jobs.append(job("busiest", _find_most_codes, chain))
        return jobs

    return cohort_limits


def _find_days_in_stays(work: Work, chain: Chain) -> Tree:
    [(in_stays, before_discharge)] = last_rows(work, chain)
    return {"indexed_within_stays": before_discharge > MOST_BEFORE_DISCHARGE * in_stays}


def _settled_task(plan: Plan) -> Task:
    hidden = plan.settings.task.hide_discharge or CohortLimits.of(plan).indexed_within_stays
    return plan.settings.task.model_copy(update={"hide_discharge": hidden})


def _find_most_codes(work: Work, chain: Chain) -> Tree:
    return {"most_codes": last_rows(work, chain)[0][0]}


def _validate_cohort(plan: Plan, work: Work, table: Output) -> Tree:
    found, said = CohortCounts.of(table), []
    if "unknown patient" in found.row_counts.get("cohort", {}).get("dropped", {}):
        said.append("Some samples of task.table are of patients who are not in the extract.")
    if not number(found.rows):
        said.append("The cohort is empty. Its flow shows why index dates were left out.")
    elif empty := [name for name, part in _parts(plan, found).items() if not number(part.samples)]:
        advice = "Look at the settings of the split."
        if found.by_fold and empty == ["validation"]:
            advice = (
                "The cohort is too small to choose a threshold or a best model; evaluation.threshold can be a risk."
            )
        said.append(f"No sample is in the {' or '.join(empty)} split. {advice}")
    elif not all(found.all.classes):
        said.append(
            f"{'Every' if found.all.classes[0] else 'No'} sample has the outcome. Look at what it needs of the data."
        )
    task = _settled_task(plan)
    queries = [criterion.sql and query_digest(criterion.sql) for criterion, _ in task.criteria]
    settled = {"windows": task.windows, "covariates": list(task.covariates), "query_digests": queries}
    return USABLE.warning(" ".join(said)) | settled


def _parts(plan: Plan, found: CohortCounts) -> dict[str, SampleCounts]:
    return {split: found.tested if split == "test" else getattr(found, split) for split in SplitCounts.of(plan).sampled}


@stage(
    *_SAMPLED_FROM,
    "cohort_limits",
    settings=("task",),
    record=CohortCounts,
    checks=(USABLE,),
    validate=_validate_cohort,
)
def cohort(plan: Plan) -> list[Job]:
    """One row a sample: a patient and an index, with the label, the split, age, sex and prior stay."""
    task = _settled_task(plan)
    values: Tree = _values(plan, task) | {
        "gaps": outcome_gaps(plan, task),
        "most_codes": CohortLimits.of(plan).most_codes,
    }
    values["sampled_splits"] = list(SplitCounts.of(plan).sampled)
    steps = [*_sampling(task, plan.source), *_labelling(task), Sql("cohort/cohort", drops_rows=True)]
    counts = [Sql(f"cohort/counts/{name}") for name in ("cohort", "patients_lost", "folds")]
    return by_bucket(plan, steps, "subject_id, index_time", counts, **values)
