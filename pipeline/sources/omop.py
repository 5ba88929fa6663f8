"""The OMOP common data model."""

from dataclasses import replace

from ehrvec.pipeline.sources.raw_schema import SYNTHETIC, VOCABULARY, Column, RawTable, of_patients
from ehrvec.pipeline.sources.source import CONTRACT, Source
from ehrvec.sql import Sql

_VISIT = Column("visit_occurrence_id", "integer", "optional", id_of="visit")
_VISIT_CONCEPTS = {
    "0": "no concept",
    "262": "emergency room and inpatient",
    "8717": "inpatient hospital",
    "8870": "hospital emergency room",
    "8883": "ambulatory surgical center",
    "8920": "inpatient rehabilitation",
    "8971": "inpatient psychiatric facility",
    "9201": "inpatient",
    "9202": "outpatient",
    "9203": "emergency room",
    "32037": "intensive care",
    "581385": "observation room",
    "38004311": "inpatient hospice",
}


def _table(name: str, *columns: Column, required: bool = False, lists_them: bool = False) -> RawTable:
    return of_patients(name, "person_id", *columns, required=required, lists_them=lists_them)


def _time(name: str) -> Column:
    return Column(name, "time", "optional", usual=False)


def _codes(table: str, domain: str, date: str, *more: Column, required: bool = False) -> RawTable:
    concepts = Column(f"{domain}_concept_id", "integer"), Column(f"{domain}_source_concept_id", "integer", "optional")
    return _table(table, *concepts, Column(date, "date", "key"), _VISIT, *more, required=required)


OMOP = Source(
    name="omop",
    title="OMOP",
    tables=(
        _table(
            "person",
            Column("gender_concept_id", "integer"),
            Column("year_of_birth", "integer", "expected"),
            Column("month_of_birth", "integer", "optional"),
            Column("day_of_birth", "integer", "optional"),
            Column("race_concept_id", "integer", "optional"),
            Column("person_source_value", "text", "optional"),
            Column("death_datetime", "date", "optional", usual=False),
            SYNTHETIC,
            lists_them=True,
        ),
        _table(
            "visit_occurrence",
            replace(_VISIT, need="key", listed_here=True),
            Column("visit_concept_id", "integer"),
            Column("visit_start_date", "date", "key"),
            Column("visit_end_date", "date"),
            _time("visit_start_datetime"),
            _time("visit_end_datetime"),
            Column("visit_type_concept_id", "integer", "optional"),
            Column("discharge_to_concept_id", "integer", "optional", usual=False),
            Column("discharged_to_concept_id", "integer", "optional", usual=False),
            required=True,
        ),
        _table(
            "observation_period",
            Column("observation_period_start_date", "date", "key"),
            Column("observation_period_end_date", "date"),
            required=True,
        ),
        _codes(
            "condition_occurrence",
            "condition",
            "condition_start_date",
            Column("condition_status_concept_id", "integer", "optional"),
            required=True,
        ),
        _codes("procedure_occurrence", "procedure", "procedure_date"),
        _table(
            "drug_exposure",
            Column("drug_concept_id", "integer"),
            Column("drug_source_concept_id", "integer", "optional"),
            Column("drug_exposure_start_date", "date"),
            Column("drug_exposure_end_date", "date"),
            _time("drug_exposure_start_datetime"),
            Column("days_supply", "integer", "optional"),
            _VISIT,
        ),
        _table("death", Column("death_date", "date", "key"), _time("death_datetime")),
        *VOCABULARY,
    ),
    icu_tables=(
        _table(
            "visit_detail",
            Column("visit_detail_concept_id", "integer"),
            Column("visit_detail_start_date", "date", "key"),
            _time("visit_detail_start_datetime"),
        ),
    ),
    sql={
        name: [Sql(f"sources/omop/{name}", drops_rows=name in ("recorded_deaths", "recorded_periods"))]
        for name in CONTRACT
    },
    observation_periods=True,
    # The emergency visit is a row of its own, which may end the evening before the admission.
    emergency_lead_days=1,
    visit_concepts=_VISIT_CONCEPTS,
    icu_concepts=("32037", "581379"),
)
