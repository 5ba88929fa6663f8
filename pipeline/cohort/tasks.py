"""The built-in tasks, and whether a task makes sense on a source."""

from typing import Any

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.task import CENTURY, DATES, Task
from ehrvec.pipeline.sources.source import Source

PRESETS: dict[str, dict[str, Any]] = {
    "hospitalization": {"index": "periodic", "hold_off_days": 180, "horizon_days": 365, "outcome": "stay"},
    "readmission": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 30, "outcome": "stay"},
    "unplanned_readmission": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 30, "outcome": "unplanned_stay"},
    "mortality": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 365, "outcome": "death"},
    "near_term": {"index": "periodic", "hold_off_days": 0, "horizon_days": 90, "outcome": "unplanned_stay"},
    "paper": {"index": "first_year", "hold_off_days": 180, "outcome": "stay", "busiest_window_quantile": 0.95},
}


def resolve_task(task: Task, source: Source, as_published: bool = False) -> Task:
    """The task with its defaults filled in, or an error if it makes no sense on an extract of this source."""
    given = task.model_dump(exclude_none=True)
    if not source.real_dates and (dated := sorted(given.keys() & DATES)):
        raise EhrvecError(
            f"task.{dated[0]} needs real dates, and {source.title} shifts each patient's. Leave it unset."
        )
    if task.table:
        if task.index or task.outcome or task.outcome_codes or task.prior_outcome or task.name in PRESETS:
            raise EhrvecError(
                "task.table supplies index dates and labels. Leave out task.index, task.outcome, task.outcome_codes "
                "and task.prior_outcome, and do not give the task the name of a built-in one."
            )
        return Task.model_validate({"name": "own_table", "hold_off_days": 0} | given)

    usual, published = (
        ("hospitalization", "paper") if source.observation_periods else ("readmission", "hospitalization")
    )
    name = task.name or (published if as_published else usual)
    defaults = {"name": name, "hold_off_days": 0} | PRESETS.get(name, {})
    if not source.observation_periods and defaults.get("index") == "periodic":
        defaults["index"] = "stay_end"
    outcome = task.outcome or ("codes" if task.outcome_codes else defaults.get("outcome"))
    if name in PRESETS and outcome != defaults["outcome"]:
        if task.name or as_published:
            raise EhrvecError(
                f"The outcome of {name} is `{defaults['outcome']}`. Give a task with another its own name."
            )
        defaults["name"] = str(outcome)
    defaults |= {"outcome": outcome, "prior_outcome": "exclude" if outcome == "codes" else None}
    task = Task.model_validate(defaults | given)
    _refuse_incomplete(task)
    _refuse_beyond_source(task, source)
    return task


def _refuse_incomplete(task: Task) -> None:
    if not (task.index and task.outcome and (task.horizon_days or task.name == "paper")):
        raise EhrvecError(
            f"There is no built-in task {task.name!r}. Choose from {', '.join(PRESETS)}; or define your own with "
            "task.index, task.horizon_days and task.outcome, or with task.table."
        )
    if (task.outcome == "codes") != bool(task.outcome_codes):
        raise EhrvecError("task.outcome_codes and the outcome `codes` go together: set both or neither.")
    if task.prior_outcome == "exclude" and task.outcome != "codes":
        raise EhrvecError("task.prior_outcome applies to the outcome `codes` alone. Leave it unset.")
    if task.window_days * task.window_count > 2 * CENTURY:
        raise EhrvecError("task.window_days times task.window_count is over 200 years. Lower one of them.")


def _refuse_beyond_source(task: Task, source: Source) -> None:
    if task.name == "paper" and not source.observation_periods:
        raise EhrvecError(
            f"The task `paper` needs 540 days of record, and in {source.title} only a later admission shows that. It "
            "would leave next to no negatives. Use `hospitalization`, the nearest sound design."
        )
    if task.index != "stay_end" and not source.observation_periods:
        raise EhrvecError(
            f"task.index `{task.index}` needs observation periods, which {source.title} lacks. Use stay_end."
        )
    followed = source.deaths_followed_days
    if followed and task.outcome == "death" and (task.hold_off_days or 0) + (task.horizon_days or 0) > followed:
        raise EhrvecError(
            f"{source.title} knows of deaths for {followed} days after discharge. End the horizon within those."
        )
