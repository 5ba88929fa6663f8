"""Settings for unattended rebuilds."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ehrvec.pipeline.settings.section import Section

Alarm = Literal["renumbering", "shift"]


class Rebuilds(Section):
    """Building each new extract that arrives in an inbox."""

    inbox: Path | None = None
    """Each folder or DuckDB file in it is an extract. Unset: `source` is the one extract, built when it changes."""
    builds: Path | None = None
    """Gets an output folder for each extract, and the link `latest`. Unset: `out` with `-builds` added to its name."""
    quiet_minutes: float = Field(default=10, ge=0)
    """A copy counts as complete when nothing in it has changed for this long."""
    marker: str | None = Field(default=None, pattern=r"^[^/\\]+$")
    """Also wait for a file of this name, written last: in the extract's folder, or as NAME.marker beside a file."""
    poll_seconds: int = Field(default=60, ge=1)
    """How often a sensor looks."""
    cron: str | None = None
    """When the schedule looks, as five cron fields. Unset: there is no schedule."""
    timezone: str = "UTC"
    """Of the schedule, such as Europe/London."""
    attempts: int = Field(default=3, ge=1)
    """How often a build is tried before its extract counts as failed."""
    retry_minutes: float = Field(default=10, ge=0)
    """The wait between attempts."""
    score_only: bool = False
    """Make the risk list of frozen.model, and fit nothing."""
    hold_latest_on: tuple[Alarm, ...] = ("renumbering",)
    """Which findings of the comparison, of `renumbering` and `shift`, keep `latest` where it is."""
    keep: int | None = Field(default=None, ge=1)
    """Remove builds beyond the newest this many. Unset: nothing is ever removed."""
