"""What all sections of the settings share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Format = Literal["mimic3", "mimic4", "omop"]


class Section(BaseModel):
    """Immutable, closed to unknown keys, and described by the docstring under each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)
