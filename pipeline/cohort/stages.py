"""The samples of a task, with their labels and their windows."""

from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.sources.stages import own_samples
from ehrvec.pipeline.settings.task import DATES, Task
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Output
from ehrvec.pipeline.engine.stage import Check, Job, Plan, job, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.codes import TOKENS, rollups
from ehrvec.pipeline.tables.common import events, observation_periods, patients, splits, stays, visits
from ehrvec.pipeline.cohort.dates import data_end
from ehrvec.pipeline.cohort.evidence import MATCHED, outcome_gaps, require_evidence
from ehrvec.pipeline.tables.chains import Query, by_bucket, first_row, query

USABLE = Check("cohort_is_usable", "The cohort has both classes, and samples on every side.", blocking=False)
FILLED = Check(
    "windows_hold_codes", "At least one sample in twenty has a code in its windows.", blocking=False
).only_if(lambda plan, table: number(plan.outputs["cohort"].statistics["rows"]))
_SAMPLED_FROM = (patients, visits, stays, observation_periods, events, rollups, splits, own_samples)


def _sampling(task: Task) -> list[str]:
    """The steps up to the eligible samples, and the sizes of their windows if the task leaves out the busiest."""
    measuring = [*TOKENS, "cohort/eligible_samples", "features/window_codes", "cohort/window_sizes/measured"]
    sizes = measuring if task.busiest_window_quantile else ["cohort/window_sizes/unmeasured"]
    return [f"study/index_dates/{task.index or 'own_table'}", "cohort/eligibility", *sizes]


def _values(plan: Plan) -> Tree:
    return plan.settings.task.model_dump() | {name: plan[data_end].statistics[name] for name in DATES}


@stage("cohort", deps=(data_end, *_SAMPLED_FROM), settings=("task",), checks=(MATCHED,))
def cohort_limits(plan: Plan) -> list[Job]:
    """What the cohort needs to know of the whole extract: that its outcome is recorded, and any limit on codes."""
    task, values = plan.settings.task, _values(plan)
    jobs = require_evidence(plan, task, values)
    if task.busiest_window_quantile:
        jobs.append(
            job("busiest", _find_most_codes, query(plan, [*_sampling(task), "cohort/most_codes"], (), None, values))
        )
    return jobs


def _find_most_codes(work: Work, asked: Query) -> Tree:
    return {"most_codes": first_row(work, asked)[0]}


def _review_cohort(plan: Plan, work: Work, table: Output) -> Tree:
    facts, said = table.statistics, []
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
    task, limits = plan.settings.task, plan[cohort_limits].statistics
    by_outcome = [f"study/outcomes/{task.outcome}", "tables/possible_stays", "cohort/labels/by_outcome"]
    labelling = ["cohort/labels/own_table"] if task.table else by_outcome
    values = _values(plan) | {"gaps": outcome_gaps(plan, task)}
    values |= {"most_codes": limits.get("most_codes"), "validation": plan.settings.frozen.validation}
    steps = [*_sampling(task), *labelling, "cohort/cohort"]
    return by_bucket(plan, steps, "subject_id, index_date", ["cohort/counts/cohort"], **values)


def _review_windows(plan: Plan, work: Work, table: Output) -> Tree:
    bare = 20 * number(table.statistics["rows"]) < number(plan[cohort].statistics["rows"])
    warning = "Next to no sample has a code in its windows. Do the index dates fall within the patients' records?"
    return table.statistics | {"warnings": {FILLED.name: warning} if bare else {}}


@stage("cohort", deps=(cohort, events, rollups), settings=("task",), checks=(FILLED,), review=_review_windows)
def visit_windows(plan: Plan) -> list[Job]:
    """One row a sample and non-empty window: the distinct codes known in it, and on how many days."""
    steps = [*TOKENS, "cohort/samples/cohort", "features/window_codes", "features/visit_windows"]
    return by_bucket(
        plan, steps, "sample_id, window_index", ["features/counts/visit_windows"], **plan.settings.task.model_dump()
    )


@stage("cohort", deps=(cohort, visits, stays), settings=("task",))
def care_counts(plan: Plan) -> list[Job]:
    """One row a sample: how many visits and stays lie in each of its windows."""
    steps = ["cohort/samples/cohort", "features/care_counts"]
    return by_bucket(plan, steps, "subject_id, index_date", **plan.settings.task.model_dump())
