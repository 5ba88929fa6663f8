"""The common tables, which look the same whatever the source."""

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, count, number
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.training.exported import frozen_model, info_of, patients_fingerprint
from ehrvec.pipeline.sources.stages import extract, reference
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Output
from ehrvec.pipeline.engine.stage import Check, Job, Plan, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.chains import by_bucket
from ehrvec.sql import source_sql

MOST_LOST, MOST_UNCLASSIFIED = 0.05, 0.01
FEW_ROWS = 40
FEW_DROPPED = Check(
    "few_rows_are_lost", "At most 5% of a table's rows are dropped, or lack what results rest on.", blocking=False
).only_if(lambda plan, table: table.statistics.get("tally"))
CLASSIFIED = Check(
    "long_visits_are_classified", "At most 1% more stays may hide under unknown visit concepts."
).only_if(lambda plan, table: plan.format == "omop")
SOME_STAYS = Check("some_visits_are_inpatient", "Some visits count as stays.", blocking=False)
# Repairs that change results when there are many. Others, such as a missing day of birth, are routine.
_GRAVE = ("ends on its first day", "unknown visit", "no sex")


def _warn_of_losses(plan: Plan, work: Work, table: Output) -> Tree:
    said = []
    for origin, fates in sorted(table.statistics.get("tally", {}).items()):
        read = number(fates["rows"]["read"])
        # Of a hundred or two, a warning of "over 5%" would tell what a hidden count is.
        most = max(MOST_LOST * read, FEWEST_PATIENTS - 1 if read > FEW_ROWS else 0)
        if "dropped" in fates and number(fates["rows"]["dropped"]) > most:
            reason = max(fates["dropped"], key=lambda reason: number(fates["dropped"][reason]))
            said.append(f"Over 5% of {origin} is dropped (mostly: {reason}).")
        said += [
            f"Over 5% of {origin} is repaired ({repair})."
            for repair, rows in sorted(fates.get("repaired", {}).items())
            if number(rows) > most and any(words in repair for words in _GRAVE)
        ]
    return table.statistics | {"warnings": {FEW_DROPPED.name: " ".join(said)} if said else {}}


@stage("common", deps=(extract,), checks=(FEW_DROPPED,), review=_warn_of_losses)
def patients(plan: Plan) -> list[Job]:
    """One row a patient: birth, death, sex, race and the source's own key."""
    steps = [*source_sql(plan.format, "recorded_patients"), *source_sql(plan.format, "recorded_deaths")]
    return by_bucket(plan, [*steps, "tables/patients"], "subject_id", ["tables/counts/patients"])


@stage(
    "common", deps=(extract, reference, patients), settings=("stays",), checks=(FEW_DROPPED,), review=_warn_of_losses
)
def visits(plan: Plan) -> list[Job]:
    """One row a visit or admission, with a usable end and whether it is inpatient."""
    steps = [*source_sql(plan.format, "recorded_visits"), "tables/visits"]
    return by_bucket(plan, steps, "ALL", ["tables/counts/visits"], **plan.settings.stays.model_dump())


@stage("common", deps=(extract, patients, visits), checks=(FEW_DROPPED,), review=_warn_of_losses)
def observation_periods(plan: Plan) -> list[Job]:
    """One row an unbroken period in which a patient is observed. Empty for MIMIC."""
    steps = [*source_sql(plan.format, "recorded_periods"), "tables/observation_periods"]
    return by_bucket(plan, steps, "ALL", ["tables/counts/observation_periods"])


def periods_follow_records(periods: Output) -> bool:
    """Whether most observation periods end with the patient's last visit, and so seem to be made from the records."""
    with_visit, otherwise = (periods.statistics.get(name, count(0)) for name in ("ends_with_last_visit", "ends_otherwise"))
    return number(with_visit) > number(otherwise)


def _review_stays(plan: Plan, work: Work, table: Output) -> Tree:
    possible = {concept: number(found) for concept, found in table.statistics.get("possible", {}).items()}
    if sum(possible.values()) > MOST_UNCLASSIFIED * number(table.statistics["rows"]):
        concepts = ", ".join(sorted(possible, key=lambda concept: -possible[concept])[:20])
        raise CheckFailedError(
            CLASSIFIED.name,
            f"visit_occurrence: visits of two nights or more, or with no end, have a visit_concept_id that may or may "
            f"not mean a hospital stay ({concepts}). Put each in stays.inpatient_concepts or in "
            "stays.other_concepts.",
        )
    warning = "No visit counts as a stay. Compare the report's visits by concept with the inpatient concepts."
    return table.statistics | {"warnings": {} if number(table.statistics["rows"]) else {SOME_STAYS.name: warning}}


@stage("common", deps=(visits,), checks=(CLASSIFIED, SOME_STAYS), review=_review_stays)
def stays(plan: Plan) -> list[Job]:
    """One row a hospital stay: inpatient visits that overlap or share a day, as one."""
    # In OMOP the emergency visit is a row of its own, which may end the evening before the admission.
    lead = 1 if plan.format == "omop" else 0
    steps, counts = ["tables/possible_stays", "tables/stays"], ["tables/counts/stays", "tables/counts/possible_stays"]
    return by_bucket(plan, steps, "ALL", counts, emergency_lead_days=lead)


@stage("common", deps=(extract, reference, patients, visits, stays), checks=(FEW_DROPPED,), review=_warn_of_losses)
def events(plan: Plan) -> list[Job]:
    """One row a recorded diagnosis, procedure or drug, dated when it can be known."""
    return by_bucket(plan, [*source_sql(plan.format, "recorded_events"), "tables/events"], order=None)


def _refuse_unplaced(plan: Plan, work: Work, table: Output) -> Tree:
    if "none" in table.statistics:
        needed = "a person_source_value" if plan.format == "omop" else "an anchor_year_group such as 2011 - 2013"
        setting = "split.key" if plan.format == "omop" else "split.test_from"
        raise EhrvecError(
            f"{setting} needs {needed} for every patient, and some have none. Fill it, or unset {setting}."
        )
    if plan.settings.split.key == "source_key":
        with connect(work, plan.tables(patients)) as database:
            if database.row("cohort/shared_keys")[0]:
                raise EhrvecError("split.key needs a person_source_value of each patient's own, and many share one.")
    return table.statistics


@stage(
    "common",
    deps=(patients, visits, observation_periods, frozen_model),
    settings=("split", "frozen"),
    review=_refuse_unplaced,
)
def splits(plan: Plan) -> list[Job]:
    """One row a patient, in the cohort or not: training, validation or test."""
    validation, info = plan.settings.frozen.validation, info_of(plan[frozen_model])
    if (
        validation == "other_site"
        and info
        and info.patients_fingerprint == patients_fingerprint(plan.lineage["extract"].statistics)
    ):
        raise EhrvecError("This is the extract that the model was trained on. Validate it as at the same site.")
    values = plan.settings.split.model_dump() | {"validation": validation}
    return by_bucket(plan, ["cohort/splits"], "subject_id", ["cohort/counts/splits"], **values)
