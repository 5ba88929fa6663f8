"""Delimited text: finding the header, and saying what is wrong with a file that DuckDB refuses."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TextIO, cast

from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.sources.reading.locations import Location

WHOLE_FILES = "files_are_whole"
DELIMITERS = ",\t;|"
HEADER_WITHIN = 65_536
LONGEST_LINE = 1_000_000

NUL_RUN = "\0" * 16
UNWRITTEN = "part of the file is filled with zero bytes, as an interrupted copy leaves it. Copy it again."
_CUT_SHORT = "the compressed file is cut short or damaged. Copy it again."
_CAUSES = {
    r"(?i)gzip": _CUT_SHORT,
    r"Columns: (\d+) Found: 1\b": "{line} is no row of the table: it has one field where the header has {0}. If it "
    "is a footer or only spaces, remove it. Otherwise the file is cut short.",
    r"Expected Number of Columns: (\d+) Found: (\d+)": "{line} has {1} fields where the header has {0}. The file is "
    "cut short, or a value holds the delimiter without quotes. Copy or export it again.",
    r"unterminated quote": "{line} opens a quote that is not closed properly. The file is cut short, or quotes "
    "inside a value are not doubled. Copy or export it again.",
    r"Maximum line size|(?i:line size)": f"{{line}} is longer than the limit of {LONGEST_LINE:,} bytes.",
    r"Invalid unicode": "{line} {not_decoded}",
    r"state machine reached an invalid state": "its line endings or quotes are not consistent. Export it again.",
}


@dataclass(frozen=True)
class Conventions:
    """What some files cannot say for themselves. The extract and each of the user's own tables have their own."""

    encoding: str = "utf-8"
    date_order: str | None = None
    prefix: str | None = None
    """What the names of the two settings begin with. Published files have no settings."""

    @property
    def not_decoded(self) -> str:
        setting = f", or set {self.prefix}encoding, such as to cp1252 or utf-16" if self.prefix else ""
        return f"is not {self.encoding} text. Save the file as UTF-8{setting}."


# The FDA's and AHRQ's files are Windows-encoded. Latin-1 reads every letter of that, and refuses no byte.
WINDOWS = Conventions("latin-1")


@dataclass(frozen=True)
class Header:
    lines_above: int
    delimiter: str
    quoted: bool
    names: tuple[str, ...]


def find_header(location: Location, wanted: Collection[str], conventions: Conventions) -> Header:
    """The first line, split by the delimiter, that names the most of `wanted`."""
    with opened(location, conventions, errors="replace") as file:
        head = file.read(HEADER_WITHIN).removeprefix("\ufeff")
    if "\0" in head:
        is_unwritten = NUL_RUN in head or "\0" not in head.rstrip("\0")
        cause = UNWRITTEN if is_unwritten else f"this {conventions.not_decoded}"
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: {cause}")
    if not head.strip():
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: the file is empty, without a header. Copy it again.")
    headers = (
        Header(above, delimiter, '"' in line, tuple(name.strip().lower() for name in names))
        for above, line in enumerate(head.split("\n")[:100])
        for delimiter in DELIMITERS
        for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    )
    return max(headers, key=lambda header: len(set(header.names).intersection(wanted)))


def explain_refusal(message: str, conventions: Conventions) -> str:
    """The cause in a DuckDB error, without the row that it quotes."""
    place = re.search(r"Error on Line: (\d+)", message)
    line = f"line {place[1]}" if place else "a line"
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, re.sub(r"Original Line: .*", "", message).split("\n  file = ")[0]):
            return cause.format(*found.groups(), line=line, not_decoded=conventions.not_decoded)
    return "the file is cut short, damaged, or not what its name says. Copy or export it again."


@contextmanager
def opened_bytes(location: Location) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(location.path) if location.is_gzip else location.path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: {_CUT_SHORT}") from None


@contextmanager
def opened(location: Location, conventions: Conventions, errors: str = "strict") -> Iterator[TextIO]:
    try:
        with opened_bytes(location) as file, io.TextIOWrapper(file, conventions.encoding, errors) as text:
            yield text
    except UnicodeError:
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: this {conventions.not_decoded}") from None
