"""The samples of a task, with their labels and their windows."""

from datetime import date
from typing import Any

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import code, number
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.extract.stages import own_samples
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Output
from ehrvec.pipeline.store.stage import Check, Job, Plan, job, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.tables.codes import TOKENS, rollups
from ehrvec.pipeline.tables.common import events, observation_periods, patients, splits, stays, visits
from ehrvec.pipeline.tables.running import Query, by_bucket, query, run_steps

MATCHED = Check("outcome_codes_occur", "Each of the task's outcome codes occurs in the extract.", blocking=False)
USABLE = Check("cohort_is_usable", "The cohort has both classes, and samples on every side.", blocking=False)
FILLED = Check("windows_hold_codes", "At least one sample in twenty has a code in its windows.", blocking=False)
_SAMPLED_FROM = (patients, stays, observation_periods, events, rollups, splits, own_samples)


def _sampling(task: Task) -> list[str]:
    """The steps up to the eligible samples, and the sizes of their windows if the task leaves out the busiest."""
    measuring = [*TOKENS, "study/samples/eligible", "study/window_codes", "study/window_sizes/measured"]
    sizes = measuring if task.busiest_window_quantile else ["study/window_sizes/unmeasured"]
    return [f"study/index_dates/{task.index or 'own_table'}", "study/eligibility", *sizes]


@stage("cohort", deps=(observation_periods, visits), settings=("task",))
def data_end(plan: Plan) -> list[Job]:
    """The last day on which the extract is complete. MIMIC has none."""
    return [job("all", _find_data_end, query(plan, ["study/data_end"], (), None, {}), plan.settings.task.data_end)]


def _find_data_end(work: Work, asked: Query, given: date | None) -> Facts:
    if given:
        return {"data_end": given.isoformat(), "shown": given.isoformat()}
    with connect(work, asked.tables) as database:
        end, observed = database.row(*asked.steps)
    # It can be one patient's last day.
    return {"data_end": end and end.isoformat(), "shown": end and code(end.isoformat(), observed)}


@stage("cohort", deps=(data_end, *_SAMPLED_FROM), settings=("task",), checks=(MATCHED,))
def cohort_limits(plan: Plan) -> list[Job]:
    """What the cohort needs to know of the whole extract: that its outcome occurs, and any limit on codes."""
    task = plan.settings.task
    if task.outcome == "death" and not number(plan[patients].facts["deaths"]):
        raise EhrvecError(
            f"The task {task.name} predicts death, and this extract has no death records, so every label would be "
            "false. Add them, or choose another task."
        )
    values, jobs = task.model_dump() | plan[data_end].facts, []
    if task.busiest_window_quantile:
        jobs.append(
            job("busiest", _find_most_codes, query(plan, [*_sampling(task), "study/most_codes"], (), None, values))
        )
    if task.outcome_codes:
        chains = ["study/outcomes/codes", "study/unmatched_codes"], ["study/outcome_vocabularies"]
        jobs.append(
            job("outcome codes", _check_outcome_codes, *(query(plan, steps, (), None, values) for steps in chains))
        )
    return jobs


def _find_most_codes(work: Work, asked: Query) -> Facts:
    return {"most_codes": _answer(work, asked)}


def _check_outcome_codes(work: Work, entries: Query, vocabularies: Query) -> Facts:
    unmatched, passed_over = _answer(work, entries), _answer(work, vocabularies) or []
    if concepts := [name for name in passed_over if name.endswith("/OMOP")]:
        raise EhrvecError(
            f"task.outcome_codes names no {concepts[0]} token, but this extract records those by standard concept, so "
            f"outcomes would be missed. List the concepts, as {concepts[0]}/<concept_id>; the table `codes` has them."
        )
    said = [f"No code of this extract matches {', '.join(unmatched)} in task.outcome_codes."] if unmatched else []
    said += [
        f"task.outcome_codes names no {name} code, of which there are many." for name in passed_over if "/ICD" in name
    ]
    return {"warnings": {MATCHED.name: " ".join(said)} if said else {}}


def _answer(work: Work, asked: Query) -> Any:
    with connect(work, asked.tables, **asked.values) as database:
        run_steps(database, asked.steps[:-1])
        return database.row(asked.steps[-1])[0]


def _review_cohort(plan: Plan, work: Work, table: Output) -> Facts:
    facts, said = table.facts, []
    fates = facts.get("tally", {}).get("cohort", {})
    if "unknown patient" in fates.get("dropped", {}):
        said.append("Some samples of task.table are of patients who are not in the extract.")
    needed = ("test",) if plan.settings.frozen.validation else ("train", "validation", "test")
    if "all" not in facts:
        said.append("The cohort is empty. Its flow shows why index dates were left out.")
    elif empty := [side for side in needed if side not in facts]:
        said.append(f"No sample is on the {' or '.join(empty)} side. Look at the settings of the split.")
    elif not {"positive", "negative"} <= facts["all"].keys():
        said.append(
            f"{'Every' if 'positive' in facts['all'] else 'No'} sample has the outcome. Look at what it needs of the "
            "data."
        )
    return facts | {"warnings": {USABLE.name: " ".join(said)} if said else {}}


@stage(
    "cohort",
    deps=(data_end, cohort_limits, *_SAMPLED_FROM),
    settings=("task", "frozen"),
    checks=(USABLE,),
    review=_review_cohort,
)
def cohort(plan: Plan) -> list[Job]:
    """One row a sample: a patient and index date, with the label, the side of the split, age, sex and prior stay."""
    task, limits = plan.settings.task, plan[cohort_limits].facts
    labelling = (
        ["study/labels/own_table"] if task.table else [f"study/outcomes/{task.outcome}", "study/labels/by_outcome"]
    )
    values = task.model_dump() | plan[data_end].facts
    values |= {"most_codes": limits.get("most_codes"), "validation": plan.settings.frozen.validation}
    steps = [*_sampling(task), *labelling, "study/cohort"]
    return by_bucket(plan, steps, "subject_id, index_date", ["counts/cohort"], **values)


def _review_windows(plan: Plan, work: Work, table: Output) -> Facts:
    bare = 20 * number(table.facts["rows"]) < number(plan[cohort].facts["rows"])
    warning = "Next to no sample has a code in its windows. Do the index dates fall within the patients' records?"
    return table.facts | {"warnings": {FILLED.name: warning} if bare else {}}


@stage("cohort", deps=(cohort, events, rollups), settings=("task",), checks=(FILLED,), review=_review_windows)
def visit_windows(plan: Plan) -> list[Job]:
    """One row a sample and non-empty window: the distinct codes known in it, and on how many days."""
    steps = [*TOKENS, "study/samples/cohort", "study/window_codes", "study/visit_windows"]
    return by_bucket(
        plan, steps, "sample_id, window_index", ["counts/visit_windows"], **plan.settings.task.model_dump()
    )


@stage("cohort", deps=(cohort, visits, stays), settings=("task",))
def care_counts(plan: Plan) -> list[Job]:
    """One row a sample: how many visits and stays lie in each of its windows."""
    steps = ["study/samples/cohort", "study/care_counts"]
    return by_bucket(plan, steps, "subject_id, index_date", **plan.settings.task.model_dump())
