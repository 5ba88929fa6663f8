"""Whether an extract's patient and visit ids are text. It is settled first, so that every table reads them alike."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.engine import Work
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.raw_schema import Column, IdOf, RawTable
from ehrvec.pipeline.sources.reading.locations import Location, Locations
from ehrvec.pipeline.sources.reading.scans import (
    BACKSLASHED,
    DOUBLED,
    UNQUOTED,
    UNREAD,
    VALUE_MACROS,
    Scan,
    blaming,
    text_scan,
    typed_rows,
    typed_scan,
)
from ehrvec.pipeline.sources.reading.text_files import Conventions, find_header, opened
from ehrvec.pipeline.sources.reading.tolerance import too_many

# Every patient is looked at, but only the first visits. Text that begins later than that is refused as unreadable.
_MOST_ROWS: dict[IdOf, int] = {"patient": 1 << 62, "visit": 20_000}
_MEMORY_MB = 500


def find_text_ids(
    tables: tuple[RawTable, ...], found: Mapping[str, Locations], conventions: Conventions, scratch: Path
) -> list[IdOf]:
    """The ids of which too many are text, in the table that lists them, for those to be stray values."""
    scratch.mkdir(exist_ok=True)
    with (
        TemporaryDirectory(dir=scratch) as folder,
        connect(Work(Path(folder), Path(folder), 1, _MEMORY_MB)) as database,
    ):
        database.offer(VALUE_MACROS)
        return [
            column.id_of
            for table in tables
            for column in table.columns
            if column.id_of
            and column.listed_here
            and _is_text(database, table, column, found[table.name], conventions, Path(folder))
        ]


def _is_text(
    database: Database, table: RawTable, ids: Column, locations: Locations, conventions: Conventions, scratch: Path
) -> bool:
    assert ids.id_of
    most, rows, texts = _MOST_ROWS[ids.id_of], 0, 0
    for location in locations:
        if rows >= most:
            break
        counts = [(0, 0)]
        for scan in _lenient_scans(database, location, table, conventions, most, scratch / "sample.csv"):
            # What is wrong with its rows is said when the file is read.
            with suppress(EhrvecError), blaming(location, conventions):
                counts += database.execute(_counting(scan, table, ids, most), **scan.values).fetchall()
        more, more_texts = max(counts, key=lambda count: count[0])
        rows, texts = rows + more, texts + more_texts
    return too_many(texts, rows)


def _counting(scan: Scan, table: RawTable, ids: Column, most: int) -> str:
    """A query of the rows, and of the different text ids in them."""
    # A footer or a repeated header has text where the id is, but no birth and no start.
    first = next(column for column in table.columns if column.need in ("key", "expected") and not column.id_of)
    rows, dated, unread = typed_rows(scan, replace(table, columns=(ids, first))), first.name, ids.name + UNREAD
    return (
        f"SELECT count(*), count(DISTINCT as_id_text({unread})) FILTER (NOT contains({unread}, chr(34))) "
        f"FROM ({rows} LIMIT {most}) "
        f"WHERE {dated} IS NOT NULL OR regexp_matches({dated}{UNREAD}, '\\d{{4}}')"
    )


def _lenient_scans(
    database: Database, location: Location, table: RawTable, conventions: Conventions, lines: int, sample: Path
) -> list[Scan]:
    """The file's first lines, in each quoting that it could have."""
    if not location.is_text:
        return [typed_scan(database, location, table)]
    header = find_header(location, [column.name for column in table.columns], conventions)
    has_quotes = False
    with opened(location, conventions, errors="replace") as file, sample.open("w", encoding="utf-8") as copy:
        for line in islice(file, lines):
            copy.write(line)
            has_quotes = has_quotes or '"' in line
    # A writer that quotes the header quotes whatever needs it.
    quotings = [DOUBLED, BACKSLASHED, *([] if header.quoted else [UNQUOTED])] if has_quotes else [DOUBLED]
    return [text_scan(location, table, header, sample, quoting, lenient=True) for quoting in quotings]
