"""The built-in tasks, and whether a task makes sense on a source."""

from typing import Any

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.section import CENTURY
from ehrvec.pipeline.settings.task import DATES, IN_STAY_INDEXES, IN_STAY_OUTCOMES, Task
from ehrvec.pipeline.sources.source import Source

PRESETS: dict[str, dict[str, Any]] = {
    "hospitalization": {"index": "periodic", "hold_off_days": 180, "horizon_days": 365, "outcome": "stay"},
    "readmission": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 30, "outcome": "stay"},
    "unplanned_readmission": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 30, "outcome": "unplanned_stay"},
    "mortality": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 365, "outcome": "death"},
    "hospital_mortality": {"index": "stay_start", "index_after_hours": 24, "outcome": "death_in_stay"},
    "long_stay": {"index": "stay_start", "index_after_hours": 24, "outcome": "long_stay"},
    "near_term": {"index": "periodic", "hold_off_days": 0, "horizon_days": 90, "outcome": "unplanned_stay"},
    "paper": {"index": "first_year", "hold_off_days": 180, "outcome": "stay", "busiest_window_quantile": 0.95},
}
REPLACED_BY_A_TABLE = (
    "index",
    "index_after_hours",
    "index_codes",
    "index_cohort",
    "outcome",
    "outcome_codes",
    "outcome_cohort",
    "prior_outcome",
)


def resolve_task(task: Task, source: Source, as_published: bool = False) -> Task:
    """The task with its defaults filled in, or an error if it makes no sense on an extract of this source."""
    given = task.model_dump(exclude_none=True)
    if not source.real_dates and (dated := sorted(given.keys() & DATES)):
        raise EhrvecError(
            f"task.{dated[0]} needs real dates, and {source.title} shifts each patient's. Leave it unset."
        )
    if task.table:
        if any(getattr(task, name) for name in REPLACED_BY_A_TABLE) or task.name in PRESETS:
            raise EhrvecError(
                "task.table supplies index dates and labels. Leave out task.index, task.outcome and the settings that "
                "go with them, and do not give the task the name of a built-in one."
            )
        _refuse_unsound_criteria(task, source)
        return Task.model_validate({"name": "own_table", "hold_off_days": 0} | given)
    if task.covariates or task.hide_discharge is not None:
        raise EhrvecError("task.covariates and task.hide_discharge are about task.table. Give one, or leave them out.")

    usual, published = (
        ("hospitalization", "paper") if source.observation_periods else ("readmission", "hospitalization")
    )
    name = task.name or (published if as_published else usual)
    defaults = {"name": name, "hold_off_days": 0} | PRESETS.get(name, {})
    if not source.observation_periods and defaults.get("index") == "periodic":
        defaults["index"] = "stay_end"
    implied = "codes" if task.outcome_codes else "cohort" if task.outcome_cohort else defaults.get("outcome")
    outcome = task.outcome or implied
    if outcome in IN_STAY_OUTCOMES:
        defaults |= {"index": "stay_start", "hold_off_days": 0, "horizon_days": None}
    if task.index_codes or task.index_cohort:
        defaults["index"] = "first_code" if task.index_codes else "cohort"
    index = task.index or defaults.get("index")
    if name not in PRESETS and index == "stay_end" and outcome in ("stay", "unplanned_stay"):
        defaults["horizon_days"] = PRESETS["readmission"]["horizon_days"]
    # A task with no name takes no hold-off from the usual one, once it is clearly another.
    is_another = index != PRESETS[usual]["index"] or bool(task.horizon_days and outcome != "stay")
    if is_another and not (task.name or as_published):
        defaults["hold_off_days"] = 0
    if name in PRESETS and outcome != defaults["outcome"]:
        if task.name or as_published:
            raise EhrvecError(
                f"The outcome of {name} is `{defaults['outcome']}`. Give a task with another its own name."
            )
        defaults["name"] = str(outcome)
    defaults |= {"outcome": outcome, "prior_outcome": "exclude" if outcome in ("codes", "cohort") else None}
    task = Task.model_validate(defaults | given)
    _refuse_incomplete(task)
    _refuse_unsound_timing(task)
    _refuse_beyond_source(task, source)
    _refuse_unsound_criteria(task, source)
    return task


def _refuse_incomplete(task: Task) -> None:
    if not (task.index or task.outcome):
        raise EhrvecError(
            f"There is no built-in task {task.name!r}. Choose from {', '.join(PRESETS)}; or define your own with "
            "task.index, task.horizon_days and task.outcome, or with task.table."
        )
    has_end = task.horizon_days or task.name == "paper" or task.outcome in IN_STAY_OUTCOMES
    for name, given in {"index": task.index, "outcome": task.outcome, "horizon_days": has_end}.items():
        if not given:
            raise EhrvecError(f"There is no built-in task {task.name!r}, so it needs task.{name} too.")
    for field, kind, value in [
        ("outcome_codes", "outcome", "codes"),
        ("outcome_cohort", "outcome", "cohort"),
        ("index_codes", "index", "first_code"),
        ("index_cohort", "index", "cohort"),
    ]:
        if (getattr(task, kind) == value) != bool(getattr(task, field)):
            raise EhrvecError(f"task.{field} and the {kind} `{value}` go together: set both or neither.")
    if task.prior_outcome == "exclude" and task.outcome not in ("codes", "cohort"):
        raise EhrvecError("task.prior_outcome applies to the outcomes `codes` and `cohort` alone. Leave it unset.")
    if task.windows["window_hours"] * task.window_count > 2 * 24 * CENTURY:
        raise EhrvecError(
            f"task.window_{task.window_unit} times task.window_count is over 200 years. Lower one of them."
        )


def _refuse_unsound_timing(task: Task) -> None:
    in_stay = task.index in IN_STAY_INDEXES
    if task.index_after_hours and not in_stay:
        raise EhrvecError("task.index_after_hours counts from the index stay_start or icu_start. Use one of those.")
    if task.outcome in IN_STAY_OUTCOMES and not in_stay:
        raise EhrvecError(f"The outcome {task.outcome} is predicted during a stay. Index at stay_start or icu_start.")
    if task.outcome in IN_STAY_OUTCOMES and (task.horizon_days or task.hold_off_days):
        raise EhrvecError(
            f"The outcome {task.outcome} is of the index stay. Leave out task.horizon_days and task.hold_off_days."
        )
    if task.outcome == "long_stay" and (task.index_after_hours or 0) >= task.long_stay_hours:
        raise EhrvecError("By task.index_after_hours every stay would be long. Set it below task.long_stay_hours.")


def _refuse_unsound_criteria(task: Task, source: Source) -> None:
    if task.washout_days and not source.observation_periods:
        raise EhrvecError(f"task.washout_days needs observation periods, which {source.title} lacks. Leave it unset.")
    for criterion, includes in task.criteria:
        named = f"The criterion “{criterion.reason(includes).partition(' ')[2]}”"
        if task.index in ("periodic", "first_year") and (criterion.within == "index_stay" or criterion.admission_types):
            raise EhrvecError(f"{named} is about the index stay, and the index {task.index} has none.")


def _refuse_beyond_source(task: Task, source: Source) -> None:
    if task.name == "paper" and not source.observation_periods:
        raise EhrvecError(
            f"The task `paper` needs 540 days of record, and in {source.title} only a later admission shows that. It "
            "would leave next to no negatives. Use `hospitalization`, the nearest sound design."
        )
    if task.index in ("periodic", "first_year") and not source.observation_periods:
        raise EhrvecError(
            f"task.index `{task.index}` needs observation periods, which {source.title} lacks. Use stay_end."
        )
    followed = source.deaths_followed_days
    if followed and task.outcome == "death" and (task.hold_off_days or 0) + (task.horizon_days or 0) > followed:
        raise EhrvecError(
            f"{source.title} knows of deaths for {followed} days after discharge. End the horizon within those."
        )
