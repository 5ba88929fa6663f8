"""What a task selects its samples by."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ehrvec.pipeline.settings.section import CENTURY, Section
from ehrvec.pipeline.tokens import code_patterns, listed

_IN_A_LINE = 3


class Criterion(Section):
    """One condition on a sample: on its codes, on its admission type, or by SQL of your own."""

    name: str | None = Field(default=None, min_length=1, max_length=80)
    """What the flow and the methods call it, such as `heart failure`."""
    codes: tuple[str, ...] = ()
    """Code patterns, of which any will do."""
    within: int | Literal["index_stay", "ever"] = "ever"
    """Where a code counts: in the index stay, in so many days up to the index, or at any time up to it."""
    at_least: int = Field(default=1, ge=1, le=CENTURY)
    """On how many days a code must be known."""
    admission_types: tuple[str, ...] = ()
    """Admission types, or in OMOP visit concepts, of which the index stay has any."""
    sql: Path | None = None
    """A file with a SELECT of sample_id, over `samples` and the common tables. The Launchpad cannot set it."""
    hindsight: bool = False
    """Let it see the whole index stay. The cohort then selects on the future, and the model cannot score."""

    @field_validator("codes")
    @classmethod
    def _patterns(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        return code_patterns(codes)

    @field_validator("admission_types", mode="before")
    @classmethod
    def _as_recorded(cls, types: Any) -> Any:
        return sorted({str(name).strip().upper() for name in types}) if isinstance(types, list | tuple) else types

    @field_validator("within", mode="before")
    @classmethod
    def _place_or_days(cls, within: Any) -> Any:
        if within not in ("index_stay", "ever") and not (str(within).isdecimal() and 1 <= int(within) <= CENTURY):
            raise ValueError("Expected index_stay, ever, or a whole number of days from 1")
        return within

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.codes, self.admission_types, self.sql))) != 1:
            raise ValueError("Give one of codes, admission_types and sql. For two conditions, write two criteria")
        if not self.codes and (self.at_least > 1 or self.within != "ever"):
            raise ValueError("within and at_least go with codes alone")
        return self

    def condition(self, most_codes: int | None = None) -> str:
        """Follows "with" or "without"."""
        if self.sql:
            said = f"a match in the query {self.sql.name}"
        elif self.admission_types:
            said = f"an admission of the type {listed(self.admission_types)} in the index stay"
        else:
            until = "the end of the index stay" if self.hindsight else "the index"
            places = {"index_stay": "in the index stay", "ever": f"at any time up to {until}"}
            days = f"in the {self.within} days up to the index" + f", or from then to {until}" * self.hindsight
            often = f" on {self.at_least} or more days" * (self.at_least > 1)
            said = f"{listed(self.codes, most_codes)}{often} {places.get(str(self.within), days)}"
        return said + ", judged in hindsight" * self.hindsight

    def reason(self, includes: bool) -> str:
        """Its line in the flow."""
        return f"{'without' if includes else 'with'} {self.name or self.condition(_IN_A_LINE)}"

    def sentence(self, includes: bool) -> str:
        what = f"{self.name} ({self.condition()})" if self.name else self.condition()
        return f"Samples {'without' if includes else 'with'} {what} are left out."


class AtlasCohort(Section):
    """One cohort of an ATLAS COHORT table."""

    id: int
    """Its cohort_definition_id."""
    table: Path | None = None
    """A file of that table. Unset: the extract's own table `cohort`."""
