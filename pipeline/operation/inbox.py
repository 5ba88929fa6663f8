"""The extracts that have been delivered, and whether each one's copy is complete."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.sources.recognising import recognise

_DATABASES = {".duckdb", ".ddb", ".db"}
# What browsers, SFTP clients and cloud tools call a file until it is whole, and then rsync's `.name.csv.Ab12Cd`.
_PARTIAL = re.compile(
    r"\.(?i:part|partial|filepart|crdownload|download|tmp|aria2)$|^\..+\.(?i:csv|tsv|txt|gz|parquet)\.\w{6}$"
)


@dataclass(frozen=True)
class Delivery:
    """An extract as it is at one moment. Nothing in it is read."""

    path: Path
    state: str
    """Differs whenever a file is added, removed or written to."""
    changed_at: float
    """By the time of change, which unlike the time of modification a copy cannot carry over."""
    written_at: float
    """The same, of its files alone."""
    partial: bool

    @property
    def name(self) -> str:
        return self.path.name

    @classmethod
    def of(cls, path: Path) -> "Delivery":
        stats = {}
        for entry in _entries(path):
            # Files come and go during a copy, and one that cannot be read must not hold up other extracts.
            with suppress(OSError):
                stats[entry] = entry.stat()
        files = {
            entry.relative_to(path.parent).as_posix(): stat
            for entry, stat in stats.items()
            if not (entry.is_dir() or entry.name.startswith(".") or entry.name == "Thumbs.db")
        }
        state = digest(sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items()))
        written_at = max((stat.st_ctime for stat in files.values()), default=0)
        changed_at = max((stat.st_ctime for stat in stats.values()), default=0)
        return cls(path, state, changed_at, written_at, any(_PARTIAL.search(entry.name) for entry in (path, *stats)))

    def unfinished(self, settings: Settings, delivered_at: float | None) -> str | None:
        """Why it cannot be built yet. Word that it was delivered at some time stands in for the quiet period."""
        rules = settings.rebuilds
        if self.partial:
            return "it holds a partly copied file"
        if delivered_at is not None and self.changed_at > delivered_at:
            return "it has changed since the upstream assets delivered it"
        if delivered_at is None and time.time() - self.changed_at < 60 * rules.quiet_minutes:
            return f"it has changed within the last {rules.quiet_minutes:g} minutes"
        if rules.marker:
            marker = self.path / rules.marker if self.path.is_dir() else Path(f"{self.path}.{rules.marker}")
            if not marker.exists():
                return f"there is no {marker.name} yet"
            if marker.stat().st_ctime < self.written_at:
                return f"{marker.name} is older than some of its files"
        try:
            recognise(self.path, settings.reading.encoding)
        except (EhrvecError, OSError) as refusal:
            return str(refusal).rstrip(".")
        return None


def deliveries(settings: Settings) -> list[Delivery]:
    inbox = settings.rebuilds.inbox
    if not inbox:
        return [Delivery.of(settings.source)] if settings.source else []
    return [
        Delivery.of(path)
        for path in sorted(inbox.iterdir())
        if not (path.name.startswith((".", "_")) or path.name == "lost+found")
        and (path.is_dir() or path.suffix.lower() in _DATABASES)
    ]


def _entries(path: Path) -> Iterator[Path]:
    yield from (path, Path(f"{path}.wal"))
    seen = set()
    for parent, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (Path(parent, name) for name in (*folders, *names))
