"""The steps from index events to eligible samples. Training, validation and scoring all take them."""

from ehrvec.pipeline.cohort.own_sql import OwnCriteria
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.settings.task import IN_STAY_INDEXES, IN_STAY_OUTCOMES, Task
from ehrvec.pipeline.sources.source import Source
from ehrvec.pipeline.tables.sql_chains import Step
from ehrvec.sql import Sql

# eligibility.sql, with the reasons of index_events/ as its second
BEFORE_CRITERIA = (
    "unknown patient",
    "the stay has no usable end",
    "the record ends within the hold-off or before",
    "not in hospital at the index time",
    "no index date or no label",
    "listed with both labels",
    "listed twice",
    "between two admissions of one stay",
    "under the minimum age",
    "over 120 years old",
    "died on or before the index date",
    "observed for less than the washout",
)
# cohort.sql, with the reasons of labels/ as its fifth
AFTER_CRITERIA = (
    "the index stay has no usable end",
    "before the data start",
    "has had the outcome already",
    "the horizon ends after the data end",
    "the horizon reaches a gap in the records of the outcome",
    "a visit of unknown kind may be the outcome",
    "the outcome is coded in the index stay, at an unknown time",
    "not a test patient of the model",
    "not a test patient, and the horizon reaches the cut",
    "a test patient, before the cut",
    "a window holds too many codes",
    "past the cap on samples a patient",
)


def reasons(task: Task) -> list[str]:
    """Why an index event can give no sample, in the order in which the criteria apply."""
    return [*BEFORE_CRITERIA, *(one.reason(includes) for one, includes in task.criteria), *AFTER_CRITERIA]


def own_reasons(task: Task) -> list[str]:
    """Those that the user asked for."""
    return [BEFORE_CRITERIA[-1]] * bool(task.washout_days) + [one.reason(includes) for one, includes in task.criteria]


def patterns_of(task: Task) -> list[str]:
    return sorted({*task.index_codes, *task.outcome_codes, *(code for one, _ in task.criteria for code in one.codes)})


def pattern_steps(task: Task) -> list[Sql]:
    """Up to `matches`, if the task has any code pattern."""
    return (
        [Sql("cohort/patterns/spellings"), Sql("cohort/patterns/matches")] if patterns_of(task) or task.criteria else []
    )


def index_steps(task: Task, source: Source) -> list[Sql]:
    """Up to `index_events`."""
    own = f"cohort/index_events/{task.index or 'own_table'}"
    if task.index not in IN_STAY_INDEXES:
        return [Sql(own, "index_events")]
    recorded = source.steps("recorded_icu_stays") if task.index == "icu_start" else []
    return [*recorded, Sql(own, "starts"), Sql("cohort/index_events/after_start", "index_events")]


def eligibility_steps(task: Task) -> list[Step]:
    """From `index_events` to `eligibility`."""
    failed: list[Step] = [Sql("cohort/criteria/none", "failed_criteria")]
    if task.criteria:
        failed = [Sql(f"cohort/criteria/{name}") for name in ("criteria", "asked", "met")]
        failed += [OwnCriteria.of(task), Sql("cohort/criteria/failed_criteria")]
    return [Sql("cohort/indexes"), *failed, Sql("cohort/eligibility")]


def without_criteria(task: Task) -> Task:
    """For samples that have been selected already."""
    return task.model_copy(update={"include": (), "exclude": (), "washout_days": 0})


def task_values(task: Task) -> Tree:
    """The parameters of those steps, and of the labels and the windows."""
    criteria = [
        criterion.model_dump(mode="json", include={"codes", "at_least", "admission_types", "hindsight"})
        | {"position": position, "reason": criterion.reason(includes), "includes": includes}
        | {"within_days": criterion.within if isinstance(criterion.within, int) else None}
        | {"within_stay": criterion.within == "index_stay"}
        for position, (criterion, includes) in enumerate(task.criteria)
    ]
    derived = {
        "criteria": criteria,
        "patterns": patterns_of(task),
        "reasons": reasons(task),
        "index_after_hours": task.index_after_hours or 0,
        "index_cohort_id": task.index_cohort and task.index_cohort.id,
        "outcome_cohort_id": task.outcome_cohort and task.outcome_cohort.id,
        "indexed_in_stay": task.index in IN_STAY_INDEXES,
        "outcome_in_stay": task.outcome in IN_STAY_OUTCOMES,
        "observed_after_days": 0,
    }
    return task.model_dump() | task.windows | derived
