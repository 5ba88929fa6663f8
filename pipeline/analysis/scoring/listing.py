"""Who is on a risk list, and on which day: the same for the list and for the explanation of one of its rows."""

from collections.abc import Mapping
from datetime import date

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Output
from ehrvec.pipeline.tables.codes import TOKENS
from ehrvec.pipeline.tables.common import events, observation_periods, patients, periods_follow_records, stays, visits
from ehrvec.pipeline.cohort.dates import data_end

SCORED_FROM = (patients, visits, stays, observation_periods, events, data_end)
FEATURE_STEPS = (*TOKENS, "features/window_codes", "features/visit_windows", "features/care_counts")
"""From `samples` to what a bundle encodes."""


def listing_steps(task: Task) -> list[str]:
    """Up to `samples`, the patients on the list."""
    index_dates = "discharged" if task.index == "stay_end" else "observed"
    return [f"scoring/index_dates/{index_dates}", "cohort/eligibility", "cohort/outcomes/codes", "analysis/scoring/samples"]


def listing_values(outputs: Mapping[str, Output], task: Task, asked: date | None) -> Tree:
    """The values of those steps, with the scoring date as `as_of`. Refuses a date that cannot be scored on."""
    dates = outputs[data_end.name].statistics
    end = dates["data_end"]
    if task.index != "stay_end" and not end:
        raise EhrvecError(
            "This model scores patients who are under observation on one date, and MIMIC has neither observation "
            "periods nor a common calendar. Use a model of a task that is indexed at discharge."
        )
    if asked and end and asked > date.fromisoformat(end):
        raise EhrvecError(
            f"The scoring date {asked} is after the data end, {end}, so recent care would be missing and risks too "
            "low. Choose an earlier date, or set task.data_end if the extract is complete for longer."
        )
    return task.model_dump() | {
        "as_of": asked.isoformat() if asked else end,
        "data_start": dates.get("data_start"),
        "periods_follow_records": periods_follow_records(outputs[observation_periods.name]),
        "outcome_codes": task.outcome_codes if task.prior_outcome == "exclude" else (),
    }
