"""MIMIC-IV."""

from ehrvec.pipeline.sources import mimic
from ehrvec.pipeline.sources.raw_schema import Column, RawTable
from ehrvec.pipeline.sources.source import Source

_ICD = (Column("icd_code", "text"), Column("icd_version", "integer", "key"))

MIMIC4 = Source(
    name="mimic4",
    title="MIMIC-IV",
    tables=(
        mimic.patients(
            Column("anchor_age", "integer", "expected"),
            Column("anchor_year", "integer", "expected"),
            Column("anchor_year_group", "text", "optional"),
        ),
        mimic.admissions(race="race"),
        mimic.table("diagnoses_icd", mimic.ADMISSION, *_ICD, mimic.RANK, required=True),
        mimic.table("procedures_icd", mimic.ADMISSION, *_ICD),
        mimic.table("hcpcsevents", mimic.ADMISSION, Column("hcpcs_cd", "text")),
        mimic.prescriptions("starttime", "stoptime", timed=True),
        RawTable("d_icd_diagnoses", (*_ICD, mimic.TITLE)),
        RawTable("d_icd_procedures", (*_ICD, mimic.TITLE)),
        RawTable("d_hcpcs", (Column("code", "text"), Column("short_description", "text"))),
    ),
    icu_tables=mimic.ICU_TABLES,
    telling_columns=("anchor_age", "anchor_year", "race"),
    sql=mimic.sql("mimic4"),
    real_time="year",
    deaths_followed_days=365,
    bills_every_stay=True,
    population="MIMIC",
    limits=(
        "MIMIC-IV shifts each patient's dates. Real time is known to three years, by anchor_year_group.",
        "Patients are in MIMIC-IV because of an emergency or ICU visit at some time, which may be a later one. That "
        "raises readmission after elective stays.",
        "MIMIC-IV knows of deaths up to one year after a patient's last discharge.",
        mimic.COLLECTION.format("in 2019 for version 2, and later for later versions"),
        *mimic.LIMITS,
    ),
)
