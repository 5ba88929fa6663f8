"""What all sections of the settings share."""

import re
from datetime import date
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

CENTURY = 36_525


class Section(BaseModel):
    """Immutable, closed to unknown keys, and described by the docstring under each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """The values that were set, as nested mappings. Objects among them, such as estimators, stay as they are."""
        return {name: unwrapped(getattr(self, name)) for name in self.model_fields_set}

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: object, field: ValidationInfo) -> object:
        """Pydantic alone would take true for 1, 1_0 for 10, 1.000 for 1, and a number of seconds for a date."""
        annotation = cls.model_fields[field.field_name or ""].annotation
        kinds = {annotation, *get_args(annotation)}
        if isinstance(value, bool):
            if bool not in kinds:
                raise ValueError("This is no yes-or-no setting")
            return value
        if not isinstance(value, str | int | float):
            return value
        text = str(value)
        if date in kinds and re.fullmatch(r"[-+]?[\d.]+", text):
            raise ValueError("Expected a date, as YYYY-MM-DD")
        if not kinds & {int, float}:
            return text if kinds & {str, Path} and not isinstance(value, str) else value
        has_odd_underscore = re.fullmatch(r"[\d.]+(_[\d.]+)+", text) and not re.fullmatch(r"\d{1,3}(_\d{3})+", text)
        if has_odd_underscore or (float not in kinds and re.fullmatch(r"\d+\.\d{3}", text)):
            raise ValueError(f"{text} could mean several numbers. Write it in plain digits")
        return value


def unwrapped(value: Any) -> Any:
    if type(value) is dict:
        return {key: unwrapped(inner) for key, inner in value.items()}
    if type(value) is tuple and any(isinstance(inner, Section) for inner in value):
        return list(map(unwrapped, value))
    return value.given() if isinstance(value, Section) else value
