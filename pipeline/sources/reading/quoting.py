"""The ways in which a text file may use quotes, and the signs that it was read in the wrong one."""

import re
from collections.abc import Sequence

from ehrvec.pipeline.database import Database
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.sources.raw_schema import RawTable
from ehrvec.pipeline.sources.reading.damage import Text
from ehrvec.pipeline.sources.reading.locations import Location
from ehrvec.pipeline.sources.reading.scans import BACKSLASHED, DOUBLED, UNQUOTED, Quoting, Scan
from ehrvec.pipeline.sources.reading.text_files import WHOLE_FILES, Header

RUNS_ON = "a value opens with a quote and runs on over other rows. Export the file again with quoting."
_LOOKS_LIKE = {"integer": r"[-+]?\d+(\.\d*)?", "text_id": r"\S+", "date": r".*\d{4}.*", "boolean": r"\S+"}
_OR_MISSING = r"|\S{0,4}"


def quotings(table: RawTable, header: Header, text: Text) -> list[Quoting]:
    """Those that the file could have, the likeliest first."""
    if table.unquoted and header.delimiter == "\t" and not header.quoted:
        return [UNQUOTED]
    if not text.has_quotes:
        return [DOUBLED]
    # Tabs and pipes are often written without quoting. With no last line break, an open quote may be a cut file.
    may_be_unquoted = header.delimiter in "\t|" and not header.quoted and text.ends_with_line_break
    return [DOUBLED, BACKSLASHED, *([UNQUOTED] if may_be_unquoted else [])]


def has_quoted_values(database: Database, scan: Scan) -> bool:
    """Whether a column that is kept has a value between quotes, in a scan that takes quotes as ordinary letters."""
    between_quotes = " OR ".join(f"""{name} LIKE '"%"'""" for name, _ in scan.columns.values())
    found = database.execute(f"SELECT 1 FROM {scan.relation} WHERE {between_quotes} LIMIT 1", **scan.values)
    return bool(found.fetchone())


def refuse_swallowed_rows(database: Database, location: Location, table: RawTable, header: Header, scan: Scan) -> None:
    """Two stray quotes in any one column make one value of all the rows between them, and the file still parses."""
    width = len(header.names)
    shapes = {
        header.names.index(column.name): _LOOKS_LIKE[column.kind] + ("" if column.need == "key" else _OR_MISSING)
        for column in table.columns
        if column.kind != "text" and column.name in header.names
    }

    def is_row(cells: Sequence[str]) -> bool:
        return len(cells) == width and all(re.fullmatch(shape, cells[at].strip()) for at, shape in shapes.items())

    names = [f"c{position}" for position in range(width)]
    # The end of one row and the start of the next hold as many delimiters as a whole row.
    suspect = " OR ".join(
        f"if(contains({name}, chr(10)) OR contains({name}, chr(13)), len(split({name}, $delimiter)) >= {width}, FALSE)"
        for name in names
    )
    numbered = f"SELECT row_number() OVER (), {', '.join(names)} FROM {scan.relation}"
    suspects = database.execute(f"SELECT * FROM ({numbered}) WHERE {suspect}", **scan.values)
    for row, *values in iter(suspects.fetchone, None):
        cells = [value or "" for value in values]
        for at, cell in enumerate(cells):
            first, *later = (line.split(header.delimiter) for line in re.split(r"\r\n?|\n", cell))
            if later and (
                any(map(is_row, later[:-1])) or (is_row(cells[:at] + first) and is_row(later[-1] + cells[at + 1 :]))
            ):
                place = f"column {header.names[at]}, first in row {row:,} below the header"
                raise CheckFailedError(WHOLE_FILES, f"{location.label}: {place}: {RUNS_ON}")
