"""Settings for reading files."""

import io
from typing import Literal

from pydantic import field_validator

from ehrvec.pipeline.settings.section import Section


class Reading(Section):
    """What files cannot say for themselves. The extract and each of your own tables have their own settings."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read the extract's dates such as 03/04/2008. Unset: each column must settle it by a day above 12."""
    encoding: str = "utf-8"
    """Encoding of the extract's text files, such as cp1252 or utf-16."""
    table_date_order: Literal["day_first", "month_first"] | None = None
    """The order of day and month in task.table."""
    table_encoding: str = "utf-8"
    """Encoding of task.table."""
    groups_encoding: str = "utf-8"
    """Encoding of your own groups in the reference folder."""

    @field_validator("encoding", "table_encoding", "groups_encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16") from None
        return encoding
