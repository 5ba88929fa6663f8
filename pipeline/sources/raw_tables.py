"""The tables and columns that are read from each format. Nothing else in an extract is opened."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from ehrvec.pipeline.settings.section import Format

Kind = Literal["integer", "text_id", "date", "text", "boolean"]
Need = Literal["key", "expected", "required", "optional"]
IdOf = Literal["patient", "visit"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    need: Need = "required"
    """A required column must be there. An expected one must also be filled in most rows, and a key in nearly all."""
    usual: bool = True
    """Off for an optional column that only some versions of the format have, whose absence is not worth a word."""
    id_of: IdOf | None = None
    listed_here: bool = False
    """An id whose patients or visits are the rows of this table."""


@dataclass(frozen=True)
class RawTable:
    name: str
    columns: tuple[Column, ...]
    required: bool = False
    patient: str | None = None
    """The column that rows are bucketed by. A table without one is kept whole."""
    unquoted: bool = False
    """Its publisher writes it tab-separated and unquoted."""

    @property
    def stored(self) -> str:
        """Its folder in the output, and its name in SQL."""
        return f"raw_{self.name}"

    def with_text_ids(self, text_ids: Collection[IdOf]) -> "Table":
        columns = (replace(column, kind="text_id") if column.id_of in text_ids else column for column in self.columns)
        return replace(self, columns=tuple(columns))


def _of_patients(name: str, patient: str, *columns: Column, required: bool = False) -> RawTable:
    ids = Column(patient, "integer", "key", id_of="patient", listed_here=name in ("patients", "person"))
    return RawTable(name, (ids, *columns), required, patient)


def _mimic(name: str, *columns: Column, required: bool = False) -> RawTable:
    return _of_patients(name, "subject_id", *columns, required=required)


def _omop(name: str, *columns: Column, required: bool = False) -> RawTable:
    return _of_patients(name, "person_id", *columns, required=required)


SYNTHETIC = Column("ehrvec_synthetic", "integer", "optional", usual=False)
_ADMISSION = Column("hadm_id", "integer", "key", id_of="visit")
_VISIT = Column("visit_occurrence_id", "integer", "optional", id_of="visit")
_RANK = Column("seq_num", "integer", "optional")
_PATIENT = (Column("gender", "text"), Column("dod", "date"), SYNTHETIC)
_ICD9 = Column("icd9_code", "text")
_ICD = (Column("icd_code", "text"), Column("icd_version", "integer", "key"))
_TITLE = Column("long_title", "text")


def _admissions(race: str) -> RawTable:
    return _mimic(
        "admissions",
        replace(_ADMISSION, listed_here=True),
        Column("admittime", "date", "key"),
        Column("dischtime", "date"),
        Column("deathtime", "date"),
        Column("hospital_expire_flag", "integer", "optional"),
        Column("admission_type", "text", "optional"),
        Column(race, "text", "optional"),
        required=True,
    )


def _prescriptions(start: str, end: str) -> RawTable:
    return _mimic(
        "prescriptions",
        replace(_ADMISSION, need="required"),
        Column(start, "date"),
        Column(end, "date"),
        Column("drug", "text"),
        Column("drug_type", "text", "optional"),
        Column("ndc", "text", "optional"),
    )


def _omop_codes(table: str, domain: str, date: str, *more: Column, required: bool = False) -> RawTable:
    return _omop(
        table,
        Column(f"{domain}_concept_id", "integer"),
        Column(f"{domain}_source_concept_id", "integer", "optional"),
        Column(date, "date", "key"),
        _VISIT,
        *more,
        required=required,
    )


CONCEPT = RawTable(
    "concept",
    (
        Column("concept_id", "integer", "key"),
        Column("concept_name", "text"),
        Column("domain_id", "text"),
        Column("vocabulary_id", "text"),
        Column("concept_code", "text"),
        Column("concept_class_id", "text", "optional"),
    ),
    unquoted=True,
)
CONCEPT_ANCESTOR = RawTable(
    "concept_ancestor",
    (Column("ancestor_concept_id", "integer", "key"), Column("descendant_concept_id", "integer", "key")),
    unquoted=True,
)
CONCEPT_RELATIONSHIP = RawTable(
    "concept_relationship",
    (
        Column("concept_id_1", "integer", "key"),
        Column("concept_id_2", "integer", "key"),
        Column("relationship_id", "text"),
        Column("invalid_reason", "text", "optional"),
    ),
    unquoted=True,
)
VOCABULARY = (CONCEPT, CONCEPT_ANCESTOR, CONCEPT_RELATIONSHIP)

NDC_PRODUCTS = RawTable(
    "ndc_products",
    tuple(
        Column(name, "text")
        for name in ("productndc", "proprietaryname", "substancename", "pharm_classes", "marketingcategoryname")
    ),
    unquoted=True,
)
OWN_GROUPS = RawTable("own_groups", (Column("token", "text"), Column("group", "text")))
OWN_SAMPLES = _mimic("own_samples", Column("index_date", "date", "key"), Column("label", "boolean", "key"))

# The patient table comes first, and the visits second.
TABLES: dict[Format, tuple[RawTable, ...]] = {
    "mimic3": (
        _mimic("patients", *_PATIENT, Column("dob", "date", "expected"), required=True),
        _admissions(race="ethnicity"),
        _mimic("diagnoses_icd", _ADMISSION, _ICD9, _RANK, required=True),
        _mimic("procedures_icd", _ADMISSION, _ICD9),
        _mimic("cptevents", _ADMISSION, Column("cpt_cd", "text")),
        _prescriptions("startdate", "enddate"),
        RawTable("d_icd_diagnoses", (_ICD9, _TITLE)),
        RawTable("d_icd_procedures", (_ICD9, _TITLE)),
    ),
    "mimic4": (
        _mimic(
            "patients",
            *_PATIENT,
            Column("anchor_age", "integer", "expected"),
            Column("anchor_year", "integer", "expected"),
            Column("anchor_year_group", "text", "optional"),
            required=True,
        ),
        _admissions(race="race"),
        _mimic("diagnoses_icd", _ADMISSION, *_ICD, _RANK, required=True),
        _mimic("procedures_icd", _ADMISSION, *_ICD),
        _mimic("hcpcsevents", _ADMISSION, Column("hcpcs_cd", "text")),
        _prescriptions("starttime", "stoptime"),
        RawTable("d_icd_diagnoses", (*_ICD, _TITLE)),
        RawTable("d_icd_procedures", (*_ICD, _TITLE)),
        RawTable("d_hcpcs", (Column("code", "text"), Column("short_description", "text"))),
    ),
    "omop": (
        _omop(
            "person",
            Column("gender_concept_id", "integer"),
            Column("year_of_birth", "integer", "expected"),
            Column("month_of_birth", "integer", "optional"),
            Column("day_of_birth", "integer", "optional"),
            Column("race_concept_id", "integer", "optional"),
            Column("person_source_value", "text", "optional"),
            Column("death_datetime", "date", "optional", usual=False),
            SYNTHETIC,
            required=True,
        ),
        _omop(
            "visit_occurrence",
            replace(_VISIT, need="key", listed_here=True),
            Column("visit_concept_id", "integer"),
            Column("visit_start_date", "date", "key"),
            Column("visit_end_date", "date"),
            Column("visit_type_concept_id", "integer", "optional"),
            Column("discharge_to_concept_id", "integer", "optional", usual=False),
            Column("discharged_to_concept_id", "integer", "optional", usual=False),
            required=True,
        ),
        _omop(
            "observation_period",
            Column("observation_period_start_date", "date", "key"),
            Column("observation_period_end_date", "date"),
            required=True,
        ),
        _omop_codes(
            "condition_occurrence",
            "condition",
            "condition_start_date",
            Column("condition_status_concept_id", "integer", "optional"),
            required=True,
        ),
        _omop_codes("procedure_occurrence", "procedure", "procedure_date"),
        _omop(
            "drug_exposure",
            Column("drug_concept_id", "integer"),
            Column("drug_source_concept_id", "integer", "optional"),
            Column("drug_exposure_start_date", "date"),
            Column("drug_exposure_end_date", "date"),
            Column("days_supply", "integer", "optional"),
            _VISIT,
        ),
        _omop("death", Column("death_date", "date", "key")),
        *VOCABULARY,
    ),
}

TABLE_NAMES = {table.name for tables in TABLES.values() for table in tables}
FORMAT_NAMES: dict[Format, str] = {"mimic3": "MIMIC-III", "mimic4": "MIMIC-IV", "omop": "OMOP"}
