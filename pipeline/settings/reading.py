"""Settings for reading files."""

import io
from typing import Literal

from pydantic import field_validator

from ehrvec.pipeline.settings.section import Section


class Reading(Section):
    """What the files of an extract cannot say for themselves."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read dates such as 03/04/2008. Unset: each column must settle it by a day above 12."""
    encoding: str = "utf-8"
    """Encoding of the text files, such as cp1252 or utf-16."""

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16") from None
        return encoding
