"""Faults that show only across rows or tables, and that would make results wrong."""

from functools import partial

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import number, rounded
from ehrvec.pipeline.engine import Check, Files, Output, Plan, Tree, Work
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.records import NONE, FilesRead
from ehrvec.pipeline.sources.icd import icd9_codes
from ehrvec.pipeline.sources.raw_schema import RawTable
from ehrvec.pipeline.sources.reading.tables import READABLE_VALUES
from ehrvec.pipeline.sources.reading.text_files import WHOLE_FILES
from ehrvec.pipeline.sources.reading.tolerance import too_many
from ehrvec.sql import Sql

MOST_IMPOSSIBLE_AGES, MOST_SEEN_AFTER_DEATH = 0.001, 0.05

FILE_CHECKS = (
    Check(WHOLE_FILES, "Every file is whole and well formed."),
    Check(READABLE_VALUES, "No column of ids or dates has more than 1% unreadable values, or dates in doubt."),
)
UNIQUE = Check("patients_are_unique", "There are patients, and at most 1% are listed twice with different details.")
VISITS = Check("visits_are_unique", "At most 1% of visits are listed twice with different starts.")
LINKED = Check("tables_share_patients", "No table holds only patients who are not in the patient table.")
AGES = Check("ages_are_possible", "At most one patient in a thousand has an age that cannot be.")
ZEROS = Check("codes_keep_leading_zeros", "No spreadsheet has stripped the leading zeros of billing codes.")
CHECKS = (*FILE_CHECKS, UNIQUE, VISITS, LINKED, AGES, ZEROS)


_PATIENTS, _VISITS, _STRIPPED = (Sql(f"sources/checks/{name}") for name in ("patients", "visits", "stripped_zeros"))


def validate_extract(plan: Plan, work: Work, read: Output) -> Tree:
    tables = FilesRead.of(read).tables
    files = {name: found.files[0]["name"] for name, found in tables.items() if found.files}
    patient_table, *others = plan.source.tables
    buckets = [read.tables(bucket) for bucket in range(plan.buckets)]
    steps = plan.source.steps("recorded_visits", "recorded_patients", "recorded_deaths")
    by_patient, by_visit = zip(*work.map(partial(_count_faults, steps=steps), buckets), strict=True)
    synthetic = _check_patients(files[patient_table.name], *map(sum, zip(*by_patient, strict=True)))
    _check_visits(files[others[0].name], *map(sum, zip(*by_visit, strict=True)))
    with connect(work, read.tables()) as database:
        for step in plan.source.steps("recorded_patients", "codes_to_check"):
            database.create(step)
        for table in others:
            rows = tables[table.name].rows or NONE
            # The one patient of a short optional table, such as death, may be a stray one.
            if table.patient and number(rows) and (table.required or rows["patients"] != 1):
                _check_linked(database, table, files[table.name], files[patient_table.name])
        if database.row("SELECT EXISTS (FROM codes_to_check)")[0]:
            _check_zeros(database, files)
    return {"format": plan.source.name, "synthetic": synthetic}


def _count_faults(work: Work, bucket: dict[str, Files], steps: list[Sql]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    with connect(work, bucket) as database:
        for step in steps:
            database.create(step)
        return database.row(_PATIENTS), database.row(_VISITS)


def _check_patients(
    file: str, patients: int, conflicting: int, impossible: int, seen_after_death: int, synthetic: int
) -> bool:
    """Returns whether they are marked as synthetic."""
    if not patients:
        raise CheckFailedError(UNIQUE.name, f"{file}: the table has no patients.")
    if too_many(conflicting, patients):
        raise CheckFailedError(
            UNIQUE.name,
            f"{file}: {rounded(conflicting)} of the patient ids are on several rows that disagree. Keep one row a "
            "patient.",
        )
    if too_many(impossible, patients, MOST_IMPOSSIBLE_AGES):
        raise CheckFailedError(
            AGES.name,
            f"{file}: {rounded(impossible)} of {rounded(patients)} patients have a visit or their death in a year "
            "before their birth, or a visit over 120 years after it. Look for placeholder dates, such as 1900-01-01 "
            "for none.",
        )
    if seen_after_death > max(MOST_SEEN_AFTER_DEATH * patients, 1):
        raise CheckFailedError(
            AGES.name,
            f"{file}: {rounded(seen_after_death)} of {rounded(patients)} patients have visits over a year after their "
            "death. Look for a placeholder date of death, and leave it empty for the living.",
        )
    return bool(synthetic)


def _check_visits(file: str, visits: int, conflicting: int) -> None:
    if too_many(conflicting, visits):
        raise CheckFailedError(
            VISITS.name,
            f"{file}: {rounded(conflicting)} of {rounded(visits)} visit ids are on several rows with different "
            "starts, and each would count as a visit. Keep one row a visit.",
        )


def _check_linked(database: Database, table: RawTable, file: str, patient_file: str) -> None:
    known = f"SELECT 1 FROM {table.stored} WHERE {table.patient} IN (SELECT subject_id FROM recorded_patients) LIMIT 1"
    if not database.execute(known).fetchone():
        raise CheckFailedError(
            LINKED.name,
            f"{file}: no {table.patient} in it is in {patient_file}. The two come from different extracts, or a "
            "spreadsheet has rounded the ids of one.",
        )


def _check_zeros(database: Database, files: dict[str, str]) -> None:
    stripped = database.execute(_STRIPPED, diagnoses=icd9_codes("DX"), procedures=icd9_codes("SG"))
    if found := stripped.fetchone():
        table, vocabulary = found
        raise CheckFailedError(
            ZEROS.name,
            f"{files[table]}: its {vocabulary} codes have lost leading zeros or trailing ones, as when a spreadsheet "
            "reads 0389 as 389, or 428.0 as 428. Export the table again with the codes as text.",
        )
