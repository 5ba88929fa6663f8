"""Tiny extracts written from a few rows. Whatever a test does not give is filled in: one adult, patient 1."""

import csv
from datetime import date, timedelta
from pathlib import Path

MIMIC3 = {
    "patients": {"subject_id": 1, "gender": "F", "dob": "2050-01-01", "dod": None},
    "admissions": {
        "admittime": None,
        "dischtime": None,
        "subject_id": 1,
        "hadm_id": "#",
        "deathtime": None,
        "admission_type": "ELECTIVE",
        "ethnicity": "WHITE",
    },
    "diagnoses_icd": {"icd9_code": None, "hadm_id": 1, "subject_id": 1, "seq_num": 1},
    "procedures_icd": {"icd9_code": None, "hadm_id": 1, "subject_id": 1},
    "cptevents": {"cpt_cd": None, "hadm_id": 1, "subject_id": 1, "chartdate": None},
    "prescriptions": {
        "drug": None,
        "startdate": None,
        "enddate": None,
        "hadm_id": 1,
        "subject_id": 1,
        "ndc": "0",
        "drug_type": "MAIN",
    },
    "d_icd_diagnoses": {"icd9_code": None, "long_title": None},
}
MIMIC4 = {
    "patients": {
        "subject_id": 1,
        "gender": "F",
        "anchor_age": 51,
        "anchor_year": 2101,
        "anchor_year_group": "2011 - 2013",
        "dod": None,
    },
    "admissions": {("race" if name == "ethnicity" else name): value for name, value in MIMIC3["admissions"].items()},
    "diagnoses_icd": {"icd_code": None, "icd_version": 10, "hadm_id": 1, "subject_id": 1, "seq_num": 1},
    "procedures_icd": {"icd_code": None, "icd_version": 10, "hadm_id": 1, "subject_id": 1},
    "hcpcsevents": {"hcpcs_cd": None, "hadm_id": 1, "subject_id": 1},
    "prescriptions": {"drug": None, "starttime": None, "stoptime": None, "hadm_id": 1, "subject_id": 1},
}


def _codes(domain, *dates):
    own = {f"{domain}_concept_id": None} | dict.fromkeys(dates)
    return own | {"visit_occurrence_id": None, f"{domain}_source_concept_id": 0, "person_id": 1}


OMOP = {
    "person": {
        "person_id": 1,
        "year_of_birth": 1950,
        "month_of_birth": 1,
        "day_of_birth": 1,
        "gender_concept_id": 8532,
        "person_source_value": None,
    },
    "observation_period": {"observation_period_start_date": None, "observation_period_end_date": None, "person_id": 1},
    "visit_occurrence": {
        "visit_start_date": None,
        "visit_end_date": None,
        "visit_concept_id": 9201,
        "person_id": 1,
        "visit_occurrence_id": "#",
    },
    "condition_occurrence": _codes("condition", "condition_start_date"),
    "procedure_occurrence": _codes("procedure", "procedure_date"),
    "drug_exposure": _codes("drug", "drug_exposure_start_date", "drug_exposure_end_date") | {"days_supply": None},
    "death": {"death_date": None, "person_id": 1},
    "concept": dict.fromkeys(
        ["concept_id", "domain_id", "vocabulary_id", "concept_code", "concept_name", "concept_class_id"]
    ),
    "concept_ancestor": {"ancestor_concept_id": None, "descendant_concept_id": None},
}
COLUMNS = {"mimic3": MIMIC3, "mimic4": MIMIC4, "omop": OMOP}
_MIMIC_NEEDS = {"patients": [{}], "admissions": [], "diagnoses_icd": []}
NEEDED = {
    "mimic3": _MIMIC_NEEDS,
    "mimic4": _MIMIC_NEEDS,
    "omop": {
        "person": [{}],
        "observation_period": [("2010-01-01", "2015-12-31")],
        "visit_occurrence": [],
        "condition_occurrence": [],
    },
}


def write_tables(folder: Path, format: str, **tables) -> Path:
    """A row is a dict, or a tuple of the table's first columns as listed above. "#" numbers the rows from 1."""
    folder.mkdir(parents=True, exist_ok=True)
    for table, rows in (NEEDED[format] | tables).items():
        defaults = COLUMNS[format][table]
        with (folder / f"{table}.csv").open("w", newline="", encoding="utf-8") as file:
            more = {name: None for row in rows if isinstance(row, dict) for name in row}
            writer = csv.DictWriter(file, defaults | more, lineterminator="\n")
            writer.writeheader()
            for number, row in enumerate(rows, 1):
                given = row if isinstance(row, dict) else dict(zip(defaults, row, strict=False))
                writer.writerow({name: number if value == "#" else value for name, value in defaults.items()} | given)
    return folder


def day(text: str, plus: int = 0) -> date:
    return date.fromisoformat(text) + timedelta(plus)
