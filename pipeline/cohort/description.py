"""A task in words, for the report's methods and the model card."""

from ehrvec.pipeline.settings.task import IN_STAY_INDEXES, Task
from ehrvec.pipeline.tokens import listed


def task_description(task: Task) -> str:
    if not (task.index and task.outcome):
        return "Index dates and labels come from the study's own table."
    prior = {
        "exclude": " A sample is left out if one was recorded by its index date.",
        "keep": " It need not be the patient's first.",
        None: "",
    }[task.prior_outcome]
    return f"{_index(task)} The label is true if {_outcome(task)}.{prior}"


def criteria_sentences(task: Task) -> list[str]:
    washout = [f"Samples with under {task.washout_days} days of observation before the index are left out."]
    return washout * bool(task.washout_days) + [one.sentence(includes) for one, includes in task.criteria]


def _index(task: Task) -> str:
    if task.index in IN_STAY_INDEXES:
        after = f"{task.index_after_hours} hours after " * bool(task.index_after_hours)
        stay = "ICU stay" if task.index == "icu_start" else "stay"
        return f"The index time is {after}the start of each {stay}, if the patient is alive and in hospital then."
    if task.index_cohort:
        return f"The index date is each entry into the ATLAS cohort {task.index_cohort.id}."
    if task.index_codes:
        return f"The index date is the first day on which {listed(task.index_codes)} is known."
    every = task.index_every_days
    index = {
        "stay_end": "the last day of each stay",
        "periodic": f"day {every} of observation, day {2 * every}, and so on",
        "first_year": f"day {every} of each patient's record",
    }
    return f"The index date is {index[str(task.index)]}."


def _outcome(task: Task) -> str:
    if task.outcome == "death_in_stay":
        return "the patient dies by that stay's last day"
    if task.outcome == "long_stay":
        return f"that stay ends more than {task.long_stay_hours} hours after its start"
    event = {
        "stay": "a hospital stay starts",
        "unplanned_stay": "an unplanned hospital stay starts",
        "death": "the patient dies",
        "codes": "one of the outcome codes is recorded",
        "cohort": f"the patient enters the ATLAS cohort {task.outcome_cohort and task.outcome_cohort.id}",
    }[str(task.outcome)]
    hold_off = task.hold_off_days or 0
    end = f"to day {hold_off + task.horizon_days}" if task.horizon_days else "on"
    if task.index in IN_STAY_INDEXES:
        said = f"{event} from {f'{24 * hold_off} hours later' if hold_off else 'then'} {end} after it"
        billed = task.outcome_may_come_at_discharge and not hold_off
        return said + ", or is among that stay's diagnoses or procedures" * billed
    return f"{event} from day {hold_off + 1} {end} after it"
