"""A task: who is sampled and when, what is looked back on, and what counts as the outcome."""

from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ehrvec.pipeline.settings.section import Section
from ehrvec.pipeline.tokens import token_pattern

CENTURY = 36_525
QUESTION = ("name", "index", "hold_off_days", "horizon_days", "outcome", "outcome_codes")
DATES = {"data_start", "data_end"}
"""The fields that are of one extract, and do not travel with a model."""

_OUTCOMES = {
    "stay": "a hospital stay starts",
    "unplanned_stay": "an unplanned hospital stay starts",
    "death": "the patient dies",
    "codes": "one of the outcome codes is recorded",
}


class Task(Section):
    """The prediction task. Fields left unset come from the built-in task of that name."""

    name: str | None = Field(default=None, min_length=1, max_length=60)
    """hospitalization, readmission, unplanned_readmission, mortality, near_term, paper, or a name for your own task.
    Unset: hospitalization on OMOP, readmission on MIMIC."""
    index: Literal["stay_end", "periodic", "first_year"] | None = None
    """Index dates: each stay's last day; every `index_every_days` of an observation period (OMOP); or only the first
    such day of a patient's record, if the record outlasts the hold-off (OMOP)."""
    index_every_days: int = Field(default=360, ge=1, le=CENTURY)
    """Days between periodic index dates. A period's first day is day 1."""
    hold_off_days: int | None = Field(default=None, ge=0, le=CENTURY)
    """Days after the index date in which an outcome changes nothing."""
    horizon_days: int | None = Field(default=None, ge=1, le=CENTURY)
    """Days after the hold-off in which an outcome makes the label true."""
    outcome: Literal["stay", "unplanned_stay", "death", "codes"] | None = None
    """What must happen within the horizon."""
    outcome_codes: tuple[str, ...] = ()
    """Tokens for the outcome `codes`, such as dx/ICD9CM/4280. A final * stands for any ending."""
    prior_outcome: Literal["exclude", "keep"] | None = None
    """Whether a sample is left out if the outcome `codes` is known by its index date. Unset: exclude."""
    table: Path | None = None
    """Your own samples, in place of an index rule and an outcome: a file of subject_id, index_date and label."""
    minimum_age: int = Field(default=18, ge=0, le=120)
    """Youngest age at the index date, in completed years."""
    window_days: int = Field(default=90, ge=1, le=CENTURY)
    """Width of a window."""
    window_count: int = Field(default=4, ge=1, le=400)
    """Windows a sample, counted back from the index date."""
    max_samples_per_patient: int | None = Field(default=None, ge=1, le=CENTURY)
    """Keep at most this many samples a patient, chosen by hash."""
    busiest_window_quantile: float | None = Field(default=None, gt=0, le=1)
    """Leave out samples with a window that holds more codes than this quantile of the training windows."""
    data_start: date | None = None
    """The first day on which an OMOP extract is complete. Unset: taken from its observation periods and records."""
    data_end: date | None = None
    """The last day on which an OMOP extract is complete. Unset: taken from its observation periods and records."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("outcome_codes")
    @classmethod
    def _tokens(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(map(token_pattern, codes))))

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> "Task":
        if self.data_start and self.data_end and self.data_start > self.data_end:
            raise ValueError("data_start is after data_end")
        return self

    @property
    def windows(self) -> dict[str, int]:
        return {"window_days": self.window_days, "window_count": self.window_count}

    def days_before(self, window: int) -> str:
        """The days before the index date that a window covers."""
        newest = (self.window_count - 1 - window) * self.window_days
        return f"{newest}\N{EN DASH}{newest + self.window_days - 1}"

    @property
    def description(self) -> str:
        if not (self.index and self.outcome):
            return "Index dates and labels come from the study's own table."
        index = {
            "stay_end": "the last day of each stay",
            "periodic": f"day {self.index_every_days} of observation, day {2 * self.index_every_days}, and so on",
            "first_year": f"day {self.index_every_days} of each patient's record",
        }[self.index]
        start = (self.hold_off_days or 0) + 1
        end = f"to day {start - 1 + self.horizon_days}" if self.horizon_days else "on"
        label = f"The label is true if {_OUTCOMES[self.outcome]} from day {start} {end} after it."
        prior = {
            "exclude": " A sample is left out if one was recorded by its index date.",
            "keep": " It need not be the patient's first.",
            None: "",
        }[self.prior_outcome]
        return f"The index date is {index}. {label}{prior}"

    @property
    def question(self) -> dict[str, Any]:
        """The fields that say what a label means. Two tasks that differ in these are different tasks."""
        return self.model_dump(mode="json", include=set(QUESTION))
