"""A task: who is sampled and when, what is looked back on, and what counts as the outcome."""

from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ehrvec.pipeline.settings.criteria import AtlasCohort, Criterion
from ehrvec.pipeline.settings.section import CENTURY, Section
from ehrvec.pipeline.tokens import code_patterns

QUESTION: tuple[str, ...] = ("name", "index", "hold_off_days", "horizon_days", "outcome", "outcome_codes")
QUESTION += ("index_after_hours", "index_codes", "index_cohort", "outcome_cohort", "long_stay_hours")
DATES = {"data_start", "data_end"}
"""The fields that are of one extract, and do not travel with a model."""
ATLAS_COHORTS = ("index_cohort", "outcome_cohort")
IN_STAY_INDEXES, IN_STAY_OUTCOMES = ("stay_start", "icu_start"), ("death_in_stay", "long_stay")


class Task(Section):
    """The prediction task. Fields left unset come from the built-in task of that name."""

    name: str | None = Field(default=None, min_length=1, max_length=60)
    """hospitalization, readmission, unplanned_readmission, mortality, hospital_mortality, long_stay, near_term, paper,
    or a name for your own task. Unset: hospitalization on OMOP, readmission on MIMIC."""
    index: Literal["stay_end", "stay_start", "icu_start", "first_code", "periodic", "first_year", "cohort"] | None = (
        None
    )
    """The index: each stay's last day; the start of each stay or ICU stay; the first day with one of `index_codes`;
    every `index_every_days` of an observation period (OMOP); only the first such day of a patient's record, if the
    record outlasts the hold-off (OMOP); or each entry into `index_cohort`."""
    index_after_hours: int | None = Field(default=None, ge=0, le=24 * 365)
    """Hours from the start of the stay or ICU stay to the index. Unset: 0."""
    index_codes: tuple[str, ...] = ()
    """Code patterns for the index `first_code`."""
    index_cohort: AtlasCohort | None = None
    """An ATLAS cohort whose entries are the index dates."""
    index_every_days: int = Field(default=360, ge=1, le=CENTURY)
    """Days between periodic index dates. A period's first day is day 1."""
    hold_off_days: int | None = Field(default=None, ge=0, le=CENTURY)
    """Days after the index date in which an outcome changes nothing."""
    horizon_days: int | None = Field(default=None, ge=1, le=CENTURY)
    """Days after the hold-off in which an outcome makes the label true."""
    include: tuple[Criterion, ...] = ()
    """Criteria that a sample must all meet."""
    exclude: tuple[Criterion, ...] = ()
    """Criteria of which a sample must meet none."""
    washout_days: int = Field(default=0, ge=0, le=CENTURY)
    """Days of unbroken observation that a sample needs before its index (OMOP)."""
    outcome: Literal["stay", "unplanned_stay", "death", "codes", "death_in_stay", "long_stay", "cohort"] | None = None
    """What must happen within the horizon. death_in_stay and long_stay are of the index stay, and have no horizon."""
    outcome_codes: tuple[str, ...] = ()
    """Code patterns for the outcome `codes`, such as dx/ICD9CM/428*."""
    outcome_cohort: AtlasCohort | None = None
    """An ATLAS cohort whose entries are the outcome."""
    long_stay_hours: int = Field(default=168, ge=1, le=24 * 365)
    """A stay is long if it ends more than this after its start."""
    prior_outcome: Literal["exclude", "keep"] | None = None
    """Whether a sample is left out if the outcome `codes` or `cohort` is known by its index. Unset: exclude."""
    table: Path | None = None
    """Your own samples, in place of an index rule and an outcome: a file of subject_id, index_date and label."""
    covariates: tuple[str, ...] = ()
    """Further columns of that table for the models to read. Each holds numbers or categories."""
    hide_discharge: bool | None = None
    """Whether a discharge on an index day of that table is hidden from the models. Unset: it is, if over a tenth of the
    index days that fall in a stay lie before its last day."""
    minimum_age: int = Field(default=18, ge=0, le=120)
    """Youngest age at the index date, in completed years."""
    window_days: int = Field(default=90, ge=1, le=CENTURY)
    """Width of a window."""
    window_hours: int | None = Field(default=None, ge=1, le=24 * CENTURY)
    """Width of a window in hours, in place of window_days."""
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

    @field_validator("index_codes", "outcome_codes")
    @classmethod
    def _patterns(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        return code_patterns(codes)

    @field_validator("covariates")
    @classmethod
    def _as_headers_are_read(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        found = tuple(dict.fromkeys(name.strip().lower() for name in names))
        if taken := [name for name in found if name in ("label", "subject_id", "index_date", "index_time")]:
            raise ValueError(f"{taken[0]} cannot be a covariate")
        return found

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> "Task":
        if self.data_start and self.data_end and self.data_start > self.data_end:
            raise ValueError("data_start is after data_end")
        if self.window_hours and self.window_days != type(self).model_fields["window_days"].default:
            raise ValueError("Set window_days or window_hours, and not both")
        reasons = [criterion.reason(includes) for criterion, includes in self.criteria]
        if len(set(reasons)) < len(reasons):
            raise ValueError("Two criteria would have the same line in the flow. Give each a name of its own")
        return self

    @property
    def criteria(self) -> list[tuple[Criterion, bool]]:
        """In the order in which they apply, each with whether it includes."""
        return [(one, True) for one in self.include] + [(one, False) for one in self.exclude]

    @property
    def uses_hindsight(self) -> bool:
        return any(criterion.hindsight for criterion, _ in self.criteria)

    @property
    def outcome_may_come_at_discharge(self) -> bool:
        """Whether any outcome code may be a diagnosis or a procedure, which a stay has only at its end."""
        return not all(pattern.startswith("rx/") for pattern in self.outcome_codes)

    @property
    def window_unit(self) -> str:
        return "hours" if self.window_hours else "days"

    @property
    def window_width(self) -> int:
        """In `window_unit`."""
        return self.window_hours or self.window_days

    @property
    def windows(self) -> dict[str, int]:
        """All that the SQL of the features is told."""
        hours = self.window_hours or 24 * self.window_days
        return {"window_hours": hours, "window_count": self.window_count, "hide_discharge": bool(self.hide_discharge)}

    def time_before(self, window: int) -> str:
        """The days or hours before the index that a window covers."""
        newest = (self.window_count - 1 - window) * self.window_width
        return f"{newest}\N{EN DASH}{newest + self.window_width - (not self.window_hours)}"

    @property
    def question(self) -> dict[str, Any]:
        """The fields that say what a label means. Two tasks that differ in these are different tasks."""
        return self.model_dump(mode="json", include=set(QUESTION), exclude={name: {"table"} for name in ATLAS_COHORTS})
