"""Which patients are trained on, validated on and tested on."""

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Job, Output, Plan, Tree, Work, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.folds import held_out
from ehrvec.pipeline.records import SPLITS, SplitCounts
from ehrvec.pipeline.settings.study import Split
from ehrvec.pipeline.settings.task import IN_STAY_OUTCOMES, Task
from ehrvec.pipeline.sources.source import Source
from ehrvec.pipeline.tables.sql_chains import by_bucket
from ehrvec.sql import Sql

_SHARED_KEYS = Sql("cohort/shared_keys")


def refuse_unsound_split(split: Split, task: Task, source: Source) -> None:
    if not split.test_from:
        return
    if not source.real_time:
        raise EhrvecError(
            f"split.test_from needs real time, and {source.title} shifts each patient's dates by an unknown amount. "
            "Leave it unset."
        )
    if source.real_time == "year" and (split.test_from.month, split.test_from.day) != (1, 1):
        raise EhrvecError(
            f"{source.title} gives real time only to the year. Set split.test_from to a 1 January, as 2017-01-01."
        )
    if not (task.horizon_days or task.outcome in IN_STAY_OUTCOMES):
        raise EhrvecError("split.test_from needs task.horizon_days, to tell which labels are known before the cut.")


def split_jobs(plan: Plan, test_everyone: bool) -> list[Job]:
    values: Tree = plan.settings.split.model_dump() | {"test_everyone": test_everyone, "held_out": held_out(plan)}
    return by_bucket(plan, [Sql("cohort/splits")], "subject_id", [Sql("cohort/counts/splits")], **values)


def validate_splits(plan: Plan, work: Work, table: Output) -> Tree:
    if number(SplitCounts.of(table).none):
        setting, needed = "split.test_from", "an anchor_year_group such as 2011 - 2013"
        if plan.source.real_dates:
            setting, needed = "split.key", "a person_source_value"
        raise EhrvecError(
            f"{setting} needs {needed} for every patient, and some have none. Fill it, or unset {setting}."
        )
    if plan.settings.split.key == "source_key":
        with connect(work, plan.tables("patients")) as database:
            if database.row(_SHARED_KEYS)[0]:
                raise EhrvecError("split.key needs a person_source_value of each patient's own, and many share one.")
    return {"sampled": list(SPLITS)}


@stage("patients", "visits", "observation_periods", settings=("split",), record=SplitCounts, validate=validate_splits)
def splits(plan: Plan) -> list[Job]:
    """One row a patient, in the cohort or not: training, validation or test, and under cross-validation their fold."""
    return split_jobs(plan, test_everyone=False)
