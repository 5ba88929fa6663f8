"""How the three sources' populations differ. Row counts are set to be near those of the full MIMIC releases."""

from dataclasses import dataclass

from ehrvec.pipeline.synth.days import day_of

ICD10_FROM = day_of("2015-10-01")


@dataclass(frozen=True, kw_only=True)
class Profile:
    hospital_only: bool
    """A hospital's record of stays, with shifted dates; otherwise all care during an observation period."""
    first_entry: int
    last_entry: int
    data_end: int
    mean_age: float
    sickness: float
    """Added to the log odds of having each chronic condition."""
    newborns: float = 0.0
    never_admitted: float = 0.0
    born_on_new_year: bool = False
    stay_length: float = 1.0
    """A factor on the catalogue's nights."""

    # Intercepts, in log odds.
    readmission: float
    later_return: float
    death_in_hospital: float = 0.0

    # Mean background rows a stay. Orders and CPT rows are for a stay of five days, and scale with its length.
    other_diagnoses: float
    other_procedures: float
    inpatient_orders: float
    inpatient_cpt: float
    planted_cpt: float
    """The chance that a planted CPT code is written."""


MIMIC3 = Profile(
    hospital_only=True,
    first_entry=day_of("2001-06-01"),
    last_entry=day_of("2012-06-30"),
    data_end=day_of("2012-10-31"),
    mean_age=64,
    sickness=0.2,
    newborns=0.17,
    stay_length=1.9,
    readmission=-3.65,
    later_return=-1.85,
    death_in_hospital=-3.6,
    other_diagnoses=7.7,
    other_procedures=3.7,
    inpatient_orders=47.5,
    inpatient_cpt=4.4,
    planted_cpt=0.6,
)

MIMIC4 = Profile(
    hospital_only=True,
    first_entry=day_of("2008-01-01"),
    last_entry=day_of("2021-12-31"),
    data_end=day_of("2022-12-31"),
    mean_age=56,
    sickness=0.2,
    never_admitted=0.39,
    born_on_new_year=True,
    readmission=-3.55,
    later_return=-0.06,
    death_in_hospital=-5.2,
    other_diagnoses=7.2,
    other_procedures=0.72,
    inpatient_orders=30.7,
    inpatient_cpt=0.1,
    planted_cpt=0.15,
)

OMOP = Profile(
    hospital_only=False,
    first_entry=day_of("2014-01-01"),
    last_entry=day_of("2016-12-31"),
    data_end=day_of("2019-12-31"),
    mean_age=56,
    sickness=0.2,
    readmission=-3.9,
    later_return=-2.6,
    other_diagnoses=3.0,
    other_procedures=0.6,
    inpatient_orders=8.0,
    inpatient_cpt=1.0,
    planted_cpt=0.6,
)
