"""Refusing a task whose outcome the extract does not record, since its labels would be false for want of data."""

from ehrvec.pipeline.cohort.recording import FEWEST
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Job, Plan, Tree, Work, job
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import NONE, DataDates, FilesRead, StayCounts, VisitCounts, rows_of
from ehrvec.pipeline.settings.task import ATLAS_COHORTS, Task
from ehrvec.pipeline.tables.sql_chains import Chain, last_rows
from ehrvec.pipeline.tokens import KINDS
from ehrvec.sql import Sql

MOST_UNTYPED, MOST_UNCODED = 0.01, 0.05
FEWEST_DEATHS, FEWEST_OUTSIDE_HOSPITAL = 10, 0.1


def require_evidence(plan: Plan, task: Task, values: Tree) -> list[Job]:
    """Refuses what shows in the manifests at once, and returns the jobs that look into the tables."""
    if task.index in ("periodic", "first_year") and not rows_of(plan["observation_periods"]):
        raise EhrvecError(
            f"The task {task.name} takes its index dates from observation_period, which has no usable row. Fill the "
            "table, or choose a task that is indexed at discharge."
        )
    require_icu_stays(plan, task, "task_tables")
    if task.outcome == "unplanned_stay":
        _require_unplanned(plan, task)

    def chain(*steps: Sql) -> Chain:
        return Chain.of(steps, plan.tables(), values)

    jobs = []
    if task.outcome in ("death", "death_in_stay"):
        anywhere = task.outcome == "death"
        jobs.append(job("deaths", _require_deaths, chain(Sql("cohort/death_records")), task.name, anywhere))
    for name in ATLAS_COHORTS:
        if cohort := getattr(task, name):
            entries = plan.tables("patients") | {"entries": plan["task_tables"].tables()[f"raw_{name}"]}
            asked = Chain.of([Sql("cohort/atlas_ids")], entries, {})
            jobs.append(job(name, _require_entries, asked, f"task.{name}", cohort.id))
    if plan.source.bills_every_stay and any(entry.startswith("dx/") for entry in task.outcome_codes):
        jobs.append(job("coded stays", _require_coded_stays, chain(Sql("cohort/uncoded_stays"))))
    return jobs


def require_icu_stays(plan: Plan, task: Task, asset: str) -> None:
    read = FilesRead.of(plan[asset]).tables
    if task.index != "icu_start" or any(read[table.name].files for table in plan.source.icu_tables):
        return
    if not VisitCounts.of(plan).by_type.keys() & plan.source.icu_concepts:
        tables = " or ".join(table.name for table in plan.source.icu_tables) or "of intensive care"
        raise EhrvecError(f"The index icu_start needs the table {tables}, which this extract lacks.")


def outcome_gaps(plan: Plan, task: Task) -> list[list[str]]:
    """The first and last day of each stretch in which the extract does not record what the outcome is made from."""
    kinds = {kind for entry in task.outcome_codes for kind in ([entry[:2]] if entry[2:3] == "/" else KINDS)}
    series = sorted(kinds) or ["death" if task.outcome == "death_in_stay" else str(task.outcome)]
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


def _require_deaths(work: Work, asked: Chain, task: str | None, anywhere: bool) -> Tree:
    [(deaths, outside_hospital)] = last_rows(work, asked)
    if not deaths:
        raise EhrvecError(
            f"The task {task} predicts death, and this extract has no death records, so every label would be false. "
            "Add them, or choose another task."
        )
    if anywhere and deaths >= FEWEST_DEATHS and outside_hospital < FEWEST_OUTSIDE_HOSPITAL * deaths:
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


def _require_entries(work: Work, asked: Chain, setting: str, wanted: int) -> Tree:
    ids = [one for (one,) in last_rows(work, asked)]
    if wanted not in ids:
        held = f"It has: {', '.join(map(str, ids[:20]))}." if ids else "It has none with a patient of the extract."
        raise EhrvecError(f"{setting}: the COHORT table has no patient of this extract in cohort {wanted}. {held}")
    return {}
