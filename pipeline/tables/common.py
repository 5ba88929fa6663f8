"""The common tables, which look the same whatever the source."""

from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.extract.stages import extract, reference
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Output
from ehrvec.pipeline.store.stage import Check, Job, Plan, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.tables.running import by_bucket
from ehrvec.sql import source_sql

MOST_DROPPED = 0.05
FEW_DROPPED = Check("few_rows_are_dropped", "At most 5% of a table's rows are dropped.", blocking=False)
SOME_STAYS = Check("some_visits_are_inpatient", "Some visits count as stays.", blocking=False)


def _warn_of_losses(plan: Plan, work: Work, table: Output) -> Facts:
    losses = [
        f"{origin} (mostly: {max(fates['dropped'], key=lambda reason: number(fates['dropped'][reason]))})"
        for origin, fates in sorted(table.facts.get("tally", {}).items())
        if "dropped" in fates and number(fates["rows"]["dropped"]) > MOST_DROPPED * number(fates["rows"]["read"])
    ]
    warning = f"Over 5% of the rows are dropped from {' and '.join(losses)}."
    return table.facts | {"warnings": {FEW_DROPPED.name: warning} if losses else {}}


@stage("common", deps=(extract,), checks=(FEW_DROPPED,), review=_warn_of_losses)
def patients(plan: Plan) -> list[Job]:
    """One row a patient: birth, death, sex, race and the source's own key."""
    steps = [*source_sql(plan.format, "recorded_patients"), *source_sql(plan.format, "recorded_deaths")]
    return by_bucket(plan, [*steps, "study/patients"], "subject_id", ["counts/patients"])


@stage("common", deps=(extract, reference, patients), checks=(FEW_DROPPED,), review=_warn_of_losses)
def visits(plan: Plan) -> list[Job]:
    """One row a visit or admission, with a usable end and whether it is inpatient."""
    return by_bucket(plan, [*source_sql(plan.format, "recorded_visits"), "study/visits"], "ALL", ["counts/visits"])


@stage("common", deps=(extract, patients, visits), checks=(FEW_DROPPED,), review=_warn_of_losses)
def observation_periods(plan: Plan) -> list[Job]:
    """One row an unbroken period in which a patient is observed. Empty for MIMIC."""
    steps = [*source_sql(plan.format, "recorded_periods"), "study/observation_periods"]
    return by_bucket(plan, steps, "ALL", ["counts/observation_periods"])


def _warn_of_no_stays(plan: Plan, work: Work, table: Output) -> Facts:
    warning = "No visit counts as a stay. Compare the report's visits by concept with the inpatient concepts."
    return table.facts | {"warnings": {} if number(table.facts["rows"]) else {SOME_STAYS.name: warning}}


@stage("common", deps=(visits,), checks=(SOME_STAYS,), review=_warn_of_no_stays)
def stays(plan: Plan) -> list[Job]:
    """One row a hospital stay: inpatient visits that overlap or share a day, as one."""
    # In OMOP the emergency visit is a row of its own, which may end the evening before the admission.
    lead = 1 if plan.format == "omop" else 0
    return by_bucket(plan, ["study/stays"], "ALL", ["counts/stays"], emergency_lead_days=lead)


@stage("common", deps=(extract, reference, patients, visits, stays), checks=(FEW_DROPPED,), review=_warn_of_losses)
def events(plan: Plan) -> list[Job]:
    """One row a recorded diagnosis, procedure or drug, dated when it can be known."""
    return by_bucket(plan, [*source_sql(plan.format, "recorded_events"), "study/events"], "ALL")


def _refuse_unplaced(plan: Plan, work: Work, table: Output) -> Facts:
    if "none" in table.facts:
        needed = "a person_source_value" if plan.format == "omop" else "an anchor_year_group such as 2011 - 2013"
        setting = "split.key" if plan.format == "omop" else "split.test_from"
        raise EhrvecError(
            f"{setting} needs {needed} for every patient, and some have none. Fill it, or unset {setting}."
        )
    return table.facts


@stage("common", deps=(patients, visits, observation_periods), settings=("split",), review=_refuse_unplaced)
def splits(plan: Plan) -> list[Job]:
    """One row a patient, in the cohort or not: training, validation or test."""
    return by_bucket(plan, ["study/splits"], "subject_id", ["counts/splits"], **plan.settings.split.model_dump())
