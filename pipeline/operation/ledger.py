"""What has been built and tried. It lies with the builds, so it outlasts any Dagster instance."""

import re
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from ehrvec.pipeline.store.manifest import Record

LEDGER = "rebuilds.json"
FORMAT_VERSION = 1
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])(?:[-_.]?([0-2]\d|3[01])|(?!\d))")


class Attempt(BaseModel):
    at: float
    """When it failed, or until then when it began."""
    error: str = "The run was stopped before the build ended."


class Entry(BaseModel):
    """One output folder."""

    folder: str
    extract: str
    state: str
    """Of the extract's files, when it was last built or tried."""
    changed_at: float
    settings: str
    """A digest."""
    arrived_at: float
    """When the first extract of this name was complete."""
    status: Literal["unfinished", "held", "good"] = "unfinished"
    attempts: list[Attempt] = []
    reused: str | None = None
    removed: bool = False


class Ledger(Record):
    format_version: int = FORMAT_VERSION
    entries: list[Entry]
    """In the order in which they were begun."""

    def last_of(self, extract: str) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.extract == extract), None)

    def last_built_at(self) -> float:
        """When the last build that reached its end began."""
        return max((entry.attempts[-1].at for entry in self.entries if entry.status != "unfinished"), default=0)

    def age(self, entry: Entry) -> tuple[str, float, int]:
        """Sorts builds from oldest to newest."""
        return *extract_age(entry.extract, entry.arrived_at), self.entries.index(entry)


def extract_age(name: str, arrived_at: float) -> tuple[str, float]:
    """An extract is of the date in its name, so that a late or mended one keeps its place, or else of its arrival."""
    dated = _DATE.search(name)
    day = "".join(dated.groups("00")) if dated else datetime.fromtimestamp(arrived_at, UTC).strftime("%Y%m%d")
    return day, arrived_at
