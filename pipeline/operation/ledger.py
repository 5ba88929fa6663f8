"""What has been built and tried. It lies with the builds, so it outlasts any Dagster instance."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from ehrvec.pipeline.engine.manifest import Record

LEDGER = "rebuilds.json"
FORMAT_VERSION = 1
_SECONDS_AHEAD = 62 * 86_400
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
    content: str | None = None
    """A digest of the files that it read, once it is built."""
    status: Literal["unfinished", "held", "good"] = "unfinished"
    attempts: list[Attempt] = []
    reused: str | None = None
    removed: bool = False
    """Its removal has begun."""
    cleared: bool = False
    """Its removal has ended, so whatever is in its place now is the user's."""


class Ledger(Record):
    format_version: int = FORMAT_VERSION
    entries: list[Entry]
    """In the order in which they were begun."""
    delivered_at: float = 0
    """The latest delivery by upstream assets that has been built."""

    def last_of(self, extract: str) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.extract == extract), None)

    def age(self, entry: Entry) -> tuple[str, float, int]:
        """Sorts builds from oldest to newest. A second build of the same files stands where the first did."""
        first = next(
            other for other in self.entries if other is entry or (entry.content and other.content == entry.content)
        )
        known = [(other.extract, other.arrived_at) for other in self.entries]
        return *extract_age(first.extract, first.arrived_at, known), self.entries.index(entry)

    def arrival(self, extract: str, changed_at: float) -> float:
        """An extract that has never been built keeps its place when it is mended. New data in a built one is new."""
        entry = self.last_of(extract)
        return entry.arrived_at if entry and entry.status == "unfinished" else changed_at


def extract_age(name: str, arrived_at: float, known: Iterable[tuple[str, float]]) -> tuple[str, float]:
    """An extract is of the date in its name. One without follows all that arrived before it, of those `known`."""
    earlier = (_day(*other) for other in known if other[1] <= arrived_at)
    return _day(name, arrived_at) or max(earlier, default=""), arrived_at


def _day(name: str, arrived_at: float) -> str:
    """Digits that would be a date well after the extract arrived are a time or a batch number."""
    latest = datetime.fromtimestamp(arrived_at + _SECONDS_AHEAD, UTC).strftime("%Y%m%d")
    days = ("".join(dated.groups("00")) for dated in _DATE.finditer(name))
    return next((day for day in days if day <= latest), "")
