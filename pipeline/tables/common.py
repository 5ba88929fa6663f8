"""The common tables, which look the same whatever the source."""

from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, number
from ehrvec.pipeline.engine import Check, Job, Output, Plan, Tree, Work, stage
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.records import PatientCounts, PeriodCounts, Statistics, StayCounts, VisitCounts, rows_of
from ehrvec.pipeline.tables.sql_chains import by_bucket
from ehrvec.sql import Sql

MOST_LOST, MOST_UNCLASSIFIED = 0.05, 0.01
FEW_ROWS = 40
FEW_DROPPED = Check(
    "few_rows_are_lost", "At most 5% of a table's rows are dropped, or lack what results rest on.", blocking=False
).only_if(lambda plan, table: Statistics.of(table).row_counts)
CLASSIFIED = Check(
    "long_visits_are_classified", "At most 1% more stays may hide under unknown visit concepts."
).only_if(lambda plan, table: plan.source.visit_concepts)
SOME_STAYS = Check("some_visits_are_inpatient", "Some visits count as stays.", blocking=False)
# Repairs that change results when there are many. Others, such as a missing day of birth, are routine.
_GRAVE = ("ends on its first day", "unknown visit", "no sex")


def _warn_of_losses(plan: Plan, work: Work, table: Output) -> Tree:
    said = []
    for origin, counts in sorted(Statistics.of(table).row_counts.items()):
        read = number(counts["rows"]["read"])
        # Of a hundred or two, a warning of "over 5%" would tell what a hidden count is.
        most = max(MOST_LOST * read, FEWEST_PATIENTS - 1 if read > FEW_ROWS else 0)
        if "dropped" in counts and number(counts["rows"]["dropped"]) > most:
            reason = max(counts["dropped"], key=lambda reason: number(counts["dropped"][reason]))
            said.append(f"Over 5% of {origin} is dropped (mostly: {reason}).")
        said += [
            f"Over 5% of {origin} is repaired ({repair})."
            for repair, rows in sorted(counts.get("repaired", {}).items())
            if number(rows) > most and any(words in repair for words in _GRAVE)
        ]
    return FEW_DROPPED.warning(" ".join(said))


@stage("extract", record=PatientCounts, checks=(FEW_DROPPED,), validate=_warn_of_losses)
def patients(plan: Plan) -> list[Job]:
    """One row a patient: birth, death, sex, race and the source's own key."""
    steps = [*plan.source.steps("recorded_patients", "recorded_deaths"), Sql("tables/patients", drops_rows=True)]
    return by_bucket(plan, steps, "subject_id", [Sql("tables/counts/patients")])


@stage(
    "extract",
    "reference",
    "patients",
    settings=("stays",),
    record=VisitCounts,
    checks=(FEW_DROPPED,),
    validate=_warn_of_losses,
)
def visits(plan: Plan) -> list[Job]:
    """One row a visit or admission, with a usable end and whether it is inpatient."""
    steps = [*plan.source.steps("recorded_visits"), Sql("tables/visits", drops_rows=True)]
    return by_bucket(plan, steps, "ALL", [Sql("tables/counts/visits")], **plan.settings.stays.model_dump())


@stage("extract", "patients", "visits", record=PeriodCounts, checks=(FEW_DROPPED,), validate=_warn_of_losses)
def observation_periods(plan: Plan) -> list[Job]:
    """One row an unbroken period in which a patient is observed. Empty for a format that has none."""
    steps = [*plan.source.steps("recorded_periods"), Sql("tables/observation_periods")]
    return by_bucket(plan, steps, "ALL", [Sql("tables/counts/observation_periods")])


def _validate_stays(plan: Plan, work: Work, table: Output) -> Tree:
    possible = {concept: number(found) for concept, found in StayCounts.of(table).possible.items()}
    if sum(possible.values()) > MOST_UNCLASSIFIED * rows_of(table):
        concepts = ", ".join(sorted(possible, key=lambda concept: -possible[concept])[:20])
        raise CheckFailedError(
            CLASSIFIED.name,
            f"{plan.source.tables[1].name}: visits of two nights or more, or with no end, have a visit_concept_id that "
            f"may or may not mean a hospital stay ({concepts}). Put each in stays.inpatient_concepts or in "
            "stays.other_concepts.",
        )
    warning = "No visit counts as a stay. Compare the report's visits by concept with the inpatient concepts."
    return SOME_STAYS.warning(None if rows_of(table) else warning)


@stage("visits", record=StayCounts, checks=(CLASSIFIED, SOME_STAYS), validate=_validate_stays)
def stays(plan: Plan) -> list[Job]:
    """One row a hospital stay: inpatient visits that overlap or share a day, as one."""
    steps, counts = (
        [Sql(f"{folder}/possible_stays"), Sql(f"{folder}/stays")] for folder in ("tables", "tables/counts")
    )
    return by_bucket(plan, steps, "ALL", counts, emergency_lead_days=plan.source.emergency_lead_days)


@stage("extract", "reference", "patients", "visits", "stays", checks=(FEW_DROPPED,), validate=_warn_of_losses)
def events(plan: Plan) -> list[Job]:
    """One row a recorded diagnosis, procedure or drug, dated when it can be known."""
    return by_bucket(plan, [*plan.source.steps("recorded_events"), Sql("tables/events", drops_rows=True)], order=None)
