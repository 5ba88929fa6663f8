"""Refusing a task whose outcome the extract does not record, since its labels would be false for want of data."""

from ehrvec.pipeline.cohort.recording import FEWEST
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Check, Job, Plan, Tree, Work, job
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import NONE, DataDates, StayCounts, VisitCounts, rows_of
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.tables.sql_chains import Chain, last_rows
from ehrvec.pipeline.tokens import KINDS
from ehrvec.sql import Sql

OUTCOME_CODES_OCCUR = Check(
    "outcome_codes_occur", "Each of the task's outcome codes occurs in the extract.", blocking=False
).only_if(lambda plan, limits: plan.settings.task.outcome_codes)
MOST_UNTYPED, MOST_UNCODED = 0.01, 0.05
FEWEST_DEATHS, FEWEST_OUTSIDE_HOSPITAL = 10, 0.1


def require_evidence(plan: Plan, task: Task, values: Tree) -> list[Job]:
    """Refuses what shows in the manifests at once, and returns the jobs that look into the tables."""
    if task.index in ("periodic", "first_year") and not rows_of(plan["observation_periods"]):
        raise EhrvecError(
            f"The task {task.name} takes its index dates from observation_period, which has no usable row. Fill the "
            "table, or choose a task that is indexed at discharge."
        )
    if task.outcome == "unplanned_stay":
        _require_unplanned(plan, task)

    def chain(*steps: Sql) -> Chain:
        return Chain.of(steps, plan.tables(), values)

    jobs = []
    if task.outcome == "death":
        jobs.append(job("deaths", _require_deaths, chain(Sql("cohort/death_records")), task.name))
    if task.outcome == "codes":
        entries = chain(Sql("cohort/outcomes/codes", "outcomes"), Sql("cohort/unmatched_codes"))
        jobs.append(job("outcome codes", _require_codes, entries, chain(Sql("cohort/outcome_vocabularies"))))
    if plan.source.bills_every_stay and any(entry.startswith("dx/") for entry in task.outcome_codes):
        jobs.append(job("coded stays", _require_coded_stays, chain(Sql("cohort/uncoded_stays"))))
    return jobs


def outcome_gaps(plan: Plan, task: Task) -> list[list[str]]:
    """The first and last day of each stretch in which the extract does not record what the outcome is made from."""
    series = sorted({entry[:2] for entry in task.outcome_codes}) or [str(task.outcome)]
    return [gap for name in ("any", *series) for gap in DataDates.of(plan).gaps.get(name, [])]


def _require_unplanned(plan: Plan, task: Task) -> None:
    stays, visits = StayCounts.of(plan), VisitCounts.of(plan)
    if number(visits.by_type.get("not recorded", {}).get("visits", NONE)) > MOST_UNTYPED * number(visits.rows):
        raise EhrvecError(
            f"The task {task.name} predicts unplanned stays, and over 1% of admissions have no admission_type to tell "
            "them by. Export the table with that column filled, or choose a task that counts every stay."
        )
    if number(stays.rows) >= FEWEST and not number(stays.unplanned):
        raise EhrvecError(
            f"The task {task.name} predicts unplanned stays, and no stay of this extract is marked as an emergency, so "
            "every label would be false. Add the emergency visits, or choose a task that counts every stay."
        )


def _require_deaths(work: Work, asked: Chain, task: str | None) -> Tree:
    [(deaths, outside_hospital)] = last_rows(work, asked)
    if not deaths:
        raise EhrvecError(
            f"The task {task} predicts death, and this extract has no death records, so every label would be false. "
            "Add them, or choose another task."
        )
    if deaths >= FEWEST_DEATHS and outside_hospital < FEWEST_OUTSIDE_HOSPITAL * deaths:
        raise EhrvecError(
            f"The task {task} predicts death, and this extract records hardly any but those in hospital, so patients "
            "who died elsewhere would count as alive. Add those deaths, or give your own labels in task.table."
        )
    return {}


def _require_coded_stays(work: Work, asked: Chain) -> Tree:
    [(stays, uncoded)] = last_rows(work, asked)
    if uncoded > max(MOST_UNCODED * stays, FEWEST):
        raise EhrvecError(
            "The task predicts a diagnosis, and over 5% of stays have none, although every stay of this format is "
            "billed. Their outcomes would be missed. Export the diagnoses of all admissions."
        )
    return {}


def _require_codes(work: Work, entries: Chain, vocabularies: Chain) -> Tree:
    [(unmatched, unrecorded)], [(passed_over,)] = last_rows(work, entries), last_rows(work, vocabularies)
    for name in passed_over or ():
        if name.endswith("/OMOP"):
            raise EhrvecError(
                f"task.outcome_codes names no {name} token, but this extract records those by standard concept, so "
                f"outcomes would be missed. List the concepts, as {name}/<concept_id>; the table `codes` has them."
            )
        if "/ICD" in name and any(entry.startswith(f"{name[:2]}/ICD") for entry in entries.values["outcome_codes"]):
            raise EhrvecError(
                f"task.outcome_codes names no {name} code, but this extract has many, so outcomes that are recorded in "
                f"that version would be missed. List its codes for the outcome too, as {name}/<code>."
            )
    if unrecorded:
        raise EhrvecError(
            f"task.outcome_codes has {unrecorded[0]}, but this extract records no {KINDS[unrecorded[0][:2]].lower()}, "
            "so outcomes would be missed. Add their table, or leave out the entry."
        )
    said = f"No code of this extract matches {', '.join(unmatched or ())} in task.outcome_codes."
    if len(unmatched or ()) == len(entries.values["outcome_codes"]):
        raise EhrvecError(f"{said} Every label would be false. The table `codes` has the extract's tokens.")
    return OUTCOME_CODES_OCCUR.warning(said if unmatched else None)
