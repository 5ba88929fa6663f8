"""What MIMIC-III and MIMIC-IV share."""

from dataclasses import replace

from ehrvec.pipeline.sources.raw_schema import SYNTHETIC, Column, RawTable, of_patients
from ehrvec.sql import Sql

ADMISSION = Column("hadm_id", "integer", "key", id_of="visit")
RANK = Column("seq_num", "integer", "optional")
TITLE = Column("long_title", "text")

LIMITS = (
    "MIMIC-III and MIMIC-IV share patients, so neither is an external validation of the other.",
    "MIMIC sees one hospital. Care elsewhere is missing, and an admission elsewhere counts as no outcome.",
)
COLLECTION = (
    "Collection stopped {}, and the shifted dates hide where that is in a patient's record. The horizons of the last "
    "patients are partly unobserved, so outcomes are missed, and more so with a long horizon."
)


def table(name: str, *columns: Column, required: bool = False) -> RawTable:
    return of_patients(name, "subject_id", *columns, required=required)


def patients(*birth: Column) -> RawTable:
    columns = Column("gender", "text"), Column("dod", "date"), SYNTHETIC, *birth
    return of_patients("patients", "subject_id", *columns, lists_them=True)


def admissions(race: str) -> RawTable:
    return table(
        "admissions",
        replace(ADMISSION, listed_here=True),
        Column("admittime", "date", "key", timed=True),
        Column("dischtime", "date", timed=True),
        Column("deathtime", "date", timed=True),
        Column("hospital_expire_flag", "integer", "optional"),
        Column("admission_type", "text", "optional"),
        Column(race, "text", "optional"),
        required=True,
    )


def prescriptions(start: str, end: str, timed: bool = False) -> RawTable:
    return table(
        "prescriptions",
        replace(ADMISSION, need="required"),
        Column(start, "date", timed=timed),
        Column(end, "date"),
        Column("drug", "text"),
        Column("drug_type", "text", "optional"),
        Column("ndc", "text", "optional"),
    )


ICU_TABLES = (table("icustays", Column("intime", "date", "key", timed=True)),)


def sql(version: str) -> dict[str, list[Sql]]:
    billed, orders = Sql(f"sources/{version}/billed"), Sql(f"sources/{version}/orders")
    return {
        "recorded_patients": [Sql(f"sources/{version}/recorded_patients")],
        "recorded_deaths": [Sql("sources/mimic/recorded_deaths")],
        "recorded_visits": [Sql("sources/mimic/recorded_visits")],
        "recorded_events": [billed, orders, Sql("sources/mimic/recorded_events")],
        "recorded_icu_stays": [Sql("sources/mimic/recorded_icu_stays")],
        "codes_to_check": [billed, Sql("sources/mimic/codes_to_check")],
        "dictionary": [Sql(f"sources/{version}/dictionary")],
    }
