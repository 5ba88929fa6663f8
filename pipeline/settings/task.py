"""A task: who is sampled and when, what is looked back on, and what counts as the outcome."""

from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.section import Format, Section
from ehrvec.pipeline.tokens import token_pattern

CENTURY = 36_525
QUESTION = ("name", "index", "hold_off_days", "horizon_days", "outcome", "outcome_codes")
DATES = {"data_start", "data_end"}
"""The fields that are of one extract, and do not travel with a model."""

PRESETS: dict[str, dict[str, Any]] = {
    "hospitalization": {"index": "periodic", "hold_off_days": 180, "horizon_days": 365, "outcome": "stay"},
    "readmission": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 30, "outcome": "stay"},
    "unplanned_readmission": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 30, "outcome": "unplanned_stay"},
    "mortality": {"index": "stay_end", "hold_off_days": 0, "horizon_days": 365, "outcome": "death"},
    "near_term": {"index": "periodic", "hold_off_days": 0, "horizon_days": 90, "outcome": "unplanned_stay"},
    "paper": {"index": "first_year", "hold_off_days": 180, "outcome": "stay", "busiest_window_quantile": 0.95},
}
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

    def resolved(self, format: Format) -> "Task":
        """This task with its defaults filled in, or an error if it makes no sense on an extract of this format."""
        given = self.model_dump(exclude_none=True)
        if format != "omop" and (dated := sorted(given.keys() & DATES)):
            raise EhrvecError(f"task.{dated[0]} needs real dates, and MIMIC shifts each patient's. Leave it unset.")
        if self.table:
            if self.index or self.outcome or self.outcome_codes or self.prior_outcome or self.name in PRESETS:
                raise EhrvecError(
                    "task.table supplies index dates and labels. Leave out task.index, task.outcome, "
                    "task.outcome_codes and task.prior_outcome, and do not give the task the name of a built-in one."
                )
            return Task.model_validate({"name": "own_table", "hold_off_days": 0} | given)

        name = self.name or ("hospitalization" if format == "omop" else "readmission")
        defaults = {"name": name, "hold_off_days": 0} | PRESETS.get(name, {})
        if format != "omop" and defaults.get("index") == "periodic":
            defaults["index"] = "stay_end"
        outcome = self.outcome or ("codes" if self.outcome_codes else defaults.get("outcome"))
        if name in PRESETS and outcome != defaults["outcome"]:
            if self.name:
                raise EhrvecError(
                    f"The outcome of {name} is `{defaults['outcome']}`. Give a task with another its own name."
                )
            defaults["name"] = str(outcome)
        defaults |= {"outcome": outcome, "prior_outcome": "exclude" if outcome == "codes" else None}
        task = Task.model_validate(defaults | given)
        task._refuse_unsound(format)
        return task

    def _refuse_unsound(self, format: Format) -> None:
        if not (self.index and self.outcome and (self.horizon_days or self.name == "paper")):
            raise EhrvecError(
                f"There is no built-in task {self.name!r}. Choose from {', '.join(PRESETS)}; or define your own with "
                "task.index, task.horizon_days and task.outcome, or with task.table."
            )
        if (self.outcome == "codes") != bool(self.outcome_codes):
            raise EhrvecError("task.outcome_codes and the outcome `codes` go together: set both or neither.")
        if self.prior_outcome == "exclude" and self.outcome != "codes":
            raise EhrvecError("task.prior_outcome applies to the outcome `codes` alone. Leave it unset.")
        if self.window_days * self.window_count > 2 * CENTURY:
            raise EhrvecError("task.window_days times task.window_count is over 200 years. Lower one of them.")
        if format == "omop":
            return
        if self.name == "paper":
            raise EhrvecError(
                "The task `paper` needs 540 days of record, and in MIMIC only a later admission shows that. It would "
                "leave next to no negatives. Use `hospitalization`, the nearest sound design."
            )
        if self.index != "stay_end":
            raise EhrvecError(f"task.index `{self.index}` needs observation periods, which MIMIC lacks. Use stay_end.")
        if (
            format == "mimic4"
            and self.outcome == "death"
            and (self.hold_off_days or 0) + (self.horizon_days or 0) > 365
        ):
            raise EhrvecError("MIMIC-IV knows of deaths for one year after discharge. End the horizon within 365 days.")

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
