"""The samples of a task, with their labels and their windows."""

from datetime import date
from typing import Any

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.extract.stages import own_samples
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.stage import Check, Job, Plan, job, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.tables.codes import rollups
from ehrvec.pipeline.tables.common import events, observation_periods, patients, splits, stays, visits
from ehrvec.pipeline.tables.running import Query, by_bucket, query, run_steps

MATCHED = Check("outcome_codes_occur", "Each of the task's outcome codes occurs in the extract.", blocking=False)
_SAMPLED_FROM = (patients, stays, observation_periods, events, rollups, splits, own_samples)


def _sampling(task: Task) -> list[str]:
    measuring = ["study/tokens", "study/samples/to_measure", "study/window_codes", "study/window_sizes"]
    return [f"study/index_dates/{task.index or 'own_table'}", "study/eligibility", *measuring]


@stage("cohort", deps=(visits, *_SAMPLED_FROM), settings=("task",), checks=(MATCHED,))
def cohort_limits(plan: Plan) -> list[Job]:
    """What the cohort needs to know of the whole extract: the data end, and any limit on codes in a window."""
    task = plan.settings.task
    if task.outcome == "death" and not number(plan[patients].facts["deaths"]):
        raise EhrvecError(
            f"The task {task.name} predicts death, and this extract has no death records, so every label would be "
            "false. Add them, or choose another task."
        )
    values = task.model_dump()
    needed = {
        "data_end": not task.data_end and ["study/data_end"],
        "most_codes": task.busiest_window_quantile and [*_sampling(task), "study/most_codes"],
        "unmatched_codes": task.outcome_codes and ["study/outcomes/codes", "study/unmatched_codes"],
    }
    queries = {name: query(plan, steps, (), None, values) for name, steps in needed.items() if steps}
    return [job("all", _measure_limits, queries, task.data_end)]


def _measure_limits(work: Work, queries: dict[str, Query], data_end: date | None) -> Facts:
    limits: dict[str, Any] = {"data_end": data_end, "most_codes": None, "unmatched_codes": None}
    for name, asked in queries.items():
        with connect(work, asked.tables, **asked.values | limits) as database:
            run_steps(database, asked.steps[:-1])
            (limits[name],) = database.row(asked.steps[-1])
    unmatched = limits.pop("unmatched_codes")
    warning = f"No code of this extract matches {', '.join(unmatched or ())} in task.outcome_codes."
    return limits | {
        "data_end": limits["data_end"] and limits["data_end"].isoformat(),
        "warnings": {MATCHED.name: warning} if unmatched else {},
    }


@stage("cohort", deps=(cohort_limits, *_SAMPLED_FROM), settings=("task",))
def cohort(plan: Plan) -> list[Job]:
    """One row a sample: a patient and index date, with the label, the side of the split, age, sex and prior stay."""
    task, limits = plan.settings.task, plan[cohort_limits].facts
    labelling = (
        ["study/labels/own_table"] if task.table else [f"study/outcomes/{task.outcome}", "study/labels/by_outcome"]
    )
    values = task.model_dump() | {name: limits[name] for name in ("data_end", "most_codes")}
    steps = [*_sampling(task), *labelling, "study/cohort"]
    return by_bucket(plan, steps, "subject_id, index_date", ["counts/cohort"], **values)


@stage("cohort", deps=(cohort, events, rollups), settings=("task",))
def visit_windows(plan: Plan) -> list[Job]:
    """One row a sample and non-empty window: the distinct codes known in it, and on how many days."""
    steps = ["study/tokens", "study/samples/cohort", "study/window_codes", "study/visit_windows"]
    return by_bucket(
        plan, steps, "sample_id, window_index", ["counts/visit_windows"], **plan.settings.task.model_dump()
    )
