"""What all sections of the settings share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

Format = Literal["mimic3", "mimic4", "omop"]


class Section(BaseModel):
    """Immutable, closed to unknown keys, and described by the docstring under each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _no_yes_for_one(cls, value: object, field: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[field.field_name or ""].annotation is not bool:
            raise ValueError("This is no yes-or-no setting")
        return value
