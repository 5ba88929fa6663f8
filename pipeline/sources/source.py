"""All that ehrvec knows of one format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ehrvec.pipeline.sources.raw_schema import RawTable
from ehrvec.sql import Sql

CONTRACT = (
    "recorded_patients",
    "recorded_deaths",
    "recorded_visits",
    "recorded_periods",
    "recorded_events",
    "recorded_icu_stays",
    "codes_to_check",
    "dictionary",
)


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    """What output folders and exported models record."""
    title: str
    tables: tuple[RawTable, ...]
    """All that is read. The patient table comes first and the visits second, and the format is recognised by these."""
    icu_tables: tuple[RawTable, ...] = ()
    """Read only for a task that is indexed at the start of an ICU stay."""
    telling_columns: tuple[str, ...] = ()
    """Columns of the first two tables that tell it from a format with the same names of tables."""
    sql: Mapping[str, Sequence[Sql]]
    """The files, in order, that make each table of `CONTRACT`, as `sql/sources/contract` describes it.
    One that is left out is empty."""

    real_time: Literal["day", "year"] | None = "day"
    """How exactly its dates tell real time. Short of the day, each patient's are shifted."""
    observation_periods: bool = False
    deaths_followed_days: int | None = None
    """After a patient's last discharge, if there is one limit for all."""
    bills_every_stay: bool = False
    """So a stay without a diagnosis means that rows are missing."""
    emergency_lead_days: int = 0
    """How long before a stay the emergency visit that led to it may end."""
    visit_concepts: Mapping[str, str] | None = None
    """If visits have concepts and not admission types: the names of the usual ones."""
    icu_concepts: tuple[str, ...] = ()
    """Visits of these concepts are ICU stays, with no need of `icu_tables`."""
    population: str | None = None
    """Formats that give the same name here hold some of the same patients."""
    limits: tuple[str, ...] = ()
    """What a reader of a report on real data must know."""

    @property
    def real_dates(self) -> bool:
        return self.real_time == "day"

    def steps(self, *tables: str) -> list[Sql]:
        return [step for table in tables for step in self.sql.get(table, [Sql(f"sources/contract/{table}")])]
