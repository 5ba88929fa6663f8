"""Damage that leaves a file well formed: a wrong checksum, unwritten stretches, a spreadsheet's row limit."""

import mmap
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.database import Database, literal_paths
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.sources.reading.locations import Location
from ehrvec.pipeline.sources.reading.text_files import (
    NUL_RUN,
    UNWRITTEN,
    WHOLE_FILES,
    Conventions,
    opened,
    opened_bytes,
)

SPREADSHEET_ROWS = (65_536, 1_048_576)
# Larger pieces are slower: the system would hand out fresh memory for each.
_CHUNK = 1 << 16
_DISK_BLOCK = 4096
# Text unpacks to about ten times its size, and several tables are read at once.
_ROOM_TO_UNPACK = 100


@dataclass(frozen=True)
class Text:
    """A text file that has been read to its end."""

    path: Path
    """Where DuckDB finds it as UTF-8."""
    lines: int
    has_quotes: bool
    ending: bytes

    @property
    def ends_with_line_break(self) -> bool:
        return self.ending.endswith((b"\n", b"\r"))

    @property
    def ends_with_empty_line(self) -> bool:
        return self.ending.replace(b"\r\n", b"\n").endswith((b"\n\n", b"\r\r"))


def read_through(location: Location, conventions: Conventions, copy: Path) -> Text:
    """Verify a gzip's checksum, which DuckDB does not, and refuse unwritten stretches.

    Where the disk has room, the unpacked text is kept in `copy`, so that it is not unpacked twice.
    """
    copied = conventions.encoding != "utf-8" or (
        location.is_gzip and shutil.disk_usage(copy.parent).free > _ROOM_TO_UNPACK * location.path.stat().st_size
    )
    feeds, returns, has_quotes, ending = 0, 0, False, b""
    with ExitStack() as stack:
        target = stack.enter_context(copy.open("wb")) if copied else None
        for chunk in _as_utf8(location, conventions):
            if b"\0" in chunk and NUL_RUN.encode() in ending + chunk:
                raise CheckFailedError(WHOLE_FILES, f"{location.label}: {UNWRITTEN}")
            feeds += chunk.count(b"\n")
            returns += 0 if feeds else chunk.count(b"\r")
            has_quotes = has_quotes or b'"' in chunk
            ending = (ending + chunk[-len(NUL_RUN) :])[-len(NUL_RUN) :]
            if target:
                target.write(chunk)
    if ending.endswith(b"\0"):
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: {UNWRITTEN}")
    lines = (feeds or returns) + (not ending.endswith((b"\n", b"\r")))
    return Text(copy if copied else location.path, lines, has_quotes, ending)


def _as_utf8(location: Location, conventions: Conventions) -> Iterator[bytes]:
    if conventions.encoding == "utf-8":
        with opened_bytes(location) as file:
            yield from iter(lambda: file.read(_CHUNK), b"")
    else:
        with opened(location, conventions) as text:
            yield from iter(lambda: text.read(_CHUNK).encode(), b"")


def refuse_spreadsheet_limit(location: Location, text: Text, rows_with_header: int) -> None:
    """The rows are fewer than the lines where a value has line breaks."""
    for limit in {text.lines, rows_with_header}.intersection(SPREADSHEET_ROWS):
        if not text.ends_with_empty_line:
            raise CheckFailedError(
                WHOLE_FILES,
                f"{location.label}: it has exactly {limit:,} rows with its header, which is where a spreadsheet cuts a "
                "table off. Export it again without one. If you know that it is whole, add an empty line at its end.",
            )


def refuse_unwritten_parquet(
    database: Database, location: Location, columns: Collection[str], patient: str | None
) -> None:
    """A block of zeros inside a page reads as values. No compressed column holds one, and no column of patient ids."""
    spans = database.execute(
        "SELECT least(nullif(dictionary_page_offset, 0), data_page_offset), total_compressed_size "
        "FROM parquet_metadata($paths) WHERE list_contains($columns, lower(trim(path_in_schema))) "
        "AND (compression <> 'UNCOMPRESSED' OR (lower(trim(path_in_schema)) = $patient AND stats_min_value <> '0'))",
        paths=literal_paths([location.path]),
        columns=list(columns),
        patient=patient,
    ).fetchall()
    with location.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if any(content.find(bytes(_DISK_BLOCK), start, start + size) >= 0 for start, size in spans):
            raise CheckFailedError(WHOLE_FILES, f"{location.label}: {UNWRITTEN}")
