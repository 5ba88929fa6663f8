"""An output folder's identity: one task on one source, in a fixed number of buckets."""

from pathlib import Path
from typing import Any

from ehrvec.pipeline.engine.manifest import Record
from ehrvec.pipeline.errors import EhrvecError

IDENTITY = "ehrvec.json"
WORK = ".work"
DEMO_EXTRACT = "synthetic_extract"
EARLIER = "earlier_studies"
FORMAT_VERSION = 1


class Identity(Record):
    format_version: int = FORMAT_VERSION
    source: str
    task: dict[str, Any]
    buckets: int

    def other_task_fields(self, other: "Identity") -> list[str]:
        """A field that came after this folder was made does not count. It is a setting like any other."""
        return [name for name, value in other.task.items() if self.task.get(name, value) != value]


def read_identity(out: Path) -> Identity:
    identity = Identity.read(out / IDENTITY)
    if identity is None:
        raise EhrvecError(f"{out} is not an output folder of ehrvec: it has no readable {IDENTITY}.")
    if identity.format_version > FORMAT_VERSION:
        raise EhrvecError(
            f"{out} was written by a later ehrvec (format {identity.format_version}). Upgrade to open it."
        )
    return identity


def earlier_studies(out: Path) -> list[Path]:
    """The output folders in which the studies that `out` once held are kept, oldest first."""
    numbered = [path for path in (out / EARLIER).glob("*") if path.name.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name))
