"""Delimited text: finding the header, and saying what is wrong with a file that DuckDB refuses."""

import csv
import gzip
import re
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.extract.locations import Location

WHOLE_FILES = "files_are_whole"
DELIMITERS = ",\t;|"
HEADER_WITHIN = 65_536
LONGEST_LINE = 1_000_000

_CUT_SHORT = "the compressed file is cut short or damaged. Copy it again."
_NOT_DECODED = "is not {} text. Save the file as UTF-8, or set reading.encoding, such as to cp1252 or utf-16."
_CAUSES = {
    r"(?i)gzip": _CUT_SHORT,
    r"Columns: (\d+) Found: 1\b": "{line} is no row of the table: it has one field where the header has {0}. If it "
    "is a footer or only spaces, remove it. Otherwise the file is cut short.",
    r"Expected Number of Columns: (\d+) Found: (\d+)": "{line} has {1} fields where the header has {0}. The file is "
    "cut short, or a value holds the delimiter without quotes. Copy or export it again.",
    r"unterminated quote": "{line} opens a quote that is not closed properly. The file is cut short, or quotes "
    "inside a value are not doubled. Copy or export it again.",
    r"Maximum line size|(?i:line size)": f"{{line}} is longer than the limit of {LONGEST_LINE:,} bytes.",
    r"Invalid unicode": "{line} " + _NOT_DECODED.format("UTF-8"),
    r"state machine reached an invalid state": "its line endings or quotes are not consistent. Export it again.",
}


@dataclass(frozen=True)
class Header:
    lines_above: int
    delimiter: str
    quoted: bool
    names: tuple[str, ...]


def find_header(location: Location, wanted: Collection[str], encoding: str) -> Header:
    """The first line, split by the delimiter, that names the most of `wanted`."""
    with opened(location, encoding, errors="replace") as file:
        head = file.read(HEADER_WITHIN).removeprefix("\ufeff")
    if "\0" in head:
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: this {_NOT_DECODED.format(encoding)}")
    if not head.strip():
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: the file is empty, without a header. Copy it again.")
    headers = (
        Header(above, delimiter, '"' in line, tuple(name.strip().lower() for name in names))
        for above, line in enumerate(head.split("\n")[:100])
        for delimiter in DELIMITERS
        for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    )
    return max(headers, key=lambda header: len(set(header.names).intersection(wanted)))


def as_utf8(location: Location, encoding: str, target: Path) -> Path:
    if encoding == "utf-8":
        return location.path
    with opened(location, encoding) as file, target.open("w", encoding="utf-8") as copy:
        shutil.copyfileobj(file, copy)
    return target


def explain_refusal(message: str) -> str:
    """The cause in a DuckDB error, without the row that it quotes."""
    place = re.search(r"Error on Line: (\d+)", message)
    line = f"line {place[1]}" if place else "a line"
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, re.sub(r"Original Line: .*", "", message).split("\n  file = ")[0]):
            return cause.format(*found.groups(), line=line)
    return "the file is cut short, damaged, or not what its name says. Copy or export it again."


@contextmanager
def opened(location: Location, encoding: str, errors: str = "strict") -> Iterator[TextIO]:
    opener = gzip.open if location.path.suffix.lower() == ".gz" else open
    try:
        with opener(location.path, "rt", encoding=encoding, errors=errors) as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: {_CUT_SHORT}") from None
    except UnicodeError:
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: this {_NOT_DECODED.format(encoding)}") from None
