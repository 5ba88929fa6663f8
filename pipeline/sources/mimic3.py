"""MIMIC-III."""

from ehrvec.pipeline.sources import mimic
from ehrvec.pipeline.sources.raw_schema import Column, RawTable
from ehrvec.pipeline.sources.source import Source

_ICD9 = Column("icd9_code", "text")

MIMIC3 = Source(
    name="mimic3",
    title="MIMIC-III",
    tables=(
        mimic.patients(Column("dob", "date", "expected")),
        mimic.admissions(race="ethnicity"),
        mimic.table("diagnoses_icd", mimic.ADMISSION, _ICD9, mimic.RANK, required=True),
        mimic.table("procedures_icd", mimic.ADMISSION, _ICD9),
        mimic.table("cptevents", mimic.ADMISSION, Column("cpt_cd", "text")),
        mimic.prescriptions("startdate", "enddate"),
        RawTable("d_icd_diagnoses", (_ICD9, mimic.TITLE)),
        RawTable("d_icd_procedures", (_ICD9, mimic.TITLE)),
    ),
    icu_tables=mimic.ICU_TABLES,
    sql=mimic.sql("mimic3"),
    real_time=None,
    bills_every_stay=True,
    population="MIMIC",
    limits=(
        "MIMIC-III shifts each patient's dates, so nothing here can be split by calendar time.",
        "Nearly every admission in MIMIC-III has an ICU stay. A later stay here is therefore a return to intensive "
        "care, and a return to a ward counts as no outcome.",
        "MIMIC-III follows deaths outside hospital for at least four years in its CareVue era, but for as little as 90 "
        "days in its MetaVision era. Later deaths can be missing, and those patients count as alive.",
        mimic.COLLECTION.format("in 2012"),
        *mimic.LIMITS,
    ),
)
