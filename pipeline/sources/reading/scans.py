"""One file of any kind as a query of typed columns.

Beside each column that is not text goes `<column>__unread`, which holds the cells that could not be read. Beside
the ids of the patient table and of the visit table goes `<column>__written`, which holds them if they are text.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb

from ehrvec.pipeline.database import Database, literal_paths
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.sources.raw_schema import Column, RawTable
from ehrvec.pipeline.sources.reading.locations import Location, attach
from ehrvec.pipeline.sources.reading.text_files import (
    LONGEST_LINE,
    WHOLE_FILES,
    Conventions,
    Header,
    explain_refusal,
    find_header,
)
from ehrvec.sql import Sql

VALUE_MACROS = Sql("sources/values")
UNREAD, WRITTEN, TIME = "__unread", "__written", "__time"
_SQL_TYPES = {
    "integer": "BIGINT",
    "text_id": "BIGINT",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "time": "TIME",
    "text": "VARCHAR",
}
_NEEDS_NO_PARSING = {
    "integer": {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"},
    "date": {"DATE", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP_MS", "TIMESTAMP_S"},
    "boolean": {"BOOLEAN"},
}


@dataclass(frozen=True)
class Scan:
    relation: str
    """What to select from. Its parameters are in `values`."""
    values: dict[str, Any]
    columns: dict[str, tuple[str, str]]
    """The wanted columns that the file has, each with its name in `relation` and its type."""
    from_folders: frozenset[str] = frozenset()
    """Those of them that the names of its folders give."""


NO_SCAN = Scan("(SELECT 1 WHERE FALSE)", {}, {})


@dataclass(frozen=True)
class Quoting:
    quote: str
    escape: str
    """What stands before a quote inside a value."""


DOUBLED, BACKSLASHED, UNQUOTED = Quoting('"', '"'), Quoting('"', "\\"), Quoting("", "")


@contextmanager
def blaming(location: Location, conventions: Conventions) -> Iterator[None]:
    """Report DuckDB's refusal of a file as a fault of that file."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException) as error:
        if "No space left" in str(error):
            raise
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: {explain_refusal(str(error), conventions)}") from None


def column_names(location: Location, wanted: Collection[str], conventions: Conventions) -> Collection[str]:
    if location.is_text:
        return find_header(location, wanted, conventions).names
    with duckdb.connect() as connection:
        return _describe(Database(connection, {}), location).columns


def text_scan(
    location: Location, table: RawTable, header: Header, path: Path, quoting: Quoting, lenient: bool = False
) -> Scan:
    """A scan of the UTF-8 text at `path`. A lenient one passes over malformed rows."""
    wanted = [column.name for column in table.columns]
    for name in wanted:
        if header.names.count(name) > 1:
            raise EhrvecError(f"{location.label}: two columns are named {name}. Remove one.")
    values = {
        "paths": literal_paths([path]),
        "columns": {f"c{position}": "VARCHAR" for position in range(len(header.names))},
        "skip": header.lines_above,
        "delimiter": header.delimiter,
        "quote": quoting.quote,
        "escape": quoting.escape,
        "longest": LONGEST_LINE,
        "lenient": lenient,
    }
    # DuckDB's own guesses look at the first lines alone, and would strip later leading zeros.
    relation = (
        "read_csv($paths, auto_detect = FALSE, hive_partitioning = FALSE, header = TRUE, columns = $columns, "
        "skip = $skip, delim = $delimiter, quote = $quote, escape = $escape, max_line_size = $longest, "
        "ignore_errors = $lenient)"
    )
    present = {name: (f"c{header.names.index(name)}", "VARCHAR") for name in wanted if name in header.names}
    return _completed(Scan(relation, values, present), location, table)


def typed_scan(database: Database, location: Location, table: RawTable) -> Scan:
    """A scan of a Parquet file, or of a table of a DuckDB file."""
    scan = _describe(database, location)
    wanted = {column.name: scan.columns[column.name] for column in table.columns if column.name in scan.columns}
    return _completed(replace(scan, columns=wanted), location, table)


def _completed(scan: Scan, location: Location, table: RawTable) -> Scan:
    """The scan with the columns that the file's folders give. One that is needed and still absent is an error."""
    absent = [column for column in table.columns if column.name not in scan.columns]
    given = {column.name: f"folder_{column.name}" for column in absent if column.name in location.partition}
    missing = [column.name for column in absent if column.need != "optional" and column.name not in given]
    if missing and not scan.columns:
        raise EhrvecError(f"{location.label}: found no header. The table {table.name} needs {', '.join(missing)}.")
    if missing:
        these = "column" if len(missing) == 1 else "columns"
        raise EhrvecError(f"{location.label}: no {these} {', '.join(missing)}. Export the table with the {these}.")
    if not given:
        return scan
    added = ", ".join(f"${alias}::VARCHAR AS {alias}" for alias in given.values())
    return Scan(
        f"(SELECT *, {added} FROM {scan.relation})",
        scan.values | {alias: location.partition[name] for name, alias in given.items()},
        scan.columns | {name: (alias, "VARCHAR") for name, alias in given.items()},
        frozenset(given if scan.columns else ()),
    )


def typed_rows(scan: Scan, table: RawTable) -> str:
    """A query of the table's columns. Rows with nothing in any of them are passed over."""
    values = [f"{_value(scan, column)} AS {quoted(column.name)}" for column in table.columns]
    values += [f"{_time(scan, column)} AS {column.name}{TIME}" for column in table.columns if column.timed]
    parsed = checked_columns(table)
    values += [
        f"{_id_text(scan, column) if column.kind == 'text_id' else 'NULL::VARCHAR'} AS {column.name}{WRITTEN}"
        for column in table.columns
        if column.listed_here
    ]
    values += [f"{_raw(scan, column)} AS {column.name}{UNREAD}" for column in parsed]
    filled = " ".join(
        f"WHEN as_text({_raw(scan, column)}::VARCHAR) IS NOT NULL THEN TRUE"
        for column in table.columns
        if column.name in scan.columns.keys() - scan.from_folders
    )
    rows = (
        f"SELECT {', '.join(values)} FROM {scan.relation} AS file WHERE {f'CASE {filled} END' if filled else 'FALSE'}"
    )
    # Few cells need tidying before they can be read, so only those that could not be are tidied, and read again.
    present = [column for column in parsed if column.name in scan.columns]
    again = {
        one.name: f"coalesce({one.name}, as_{one.kind}({one.name}{UNREAD}))" for one in present if _is_parsed(scan, one)
    }
    for replaced in (
        {one.name + UNREAD: f"if({one.name} IS NULL, as_text({one.name}{UNREAD}::VARCHAR), NULL)" for one in present},
        again,
        {name + UNREAD: f"if({name} IS NULL, {name}{UNREAD}, NULL)" for name in again},
    ):
        columns = ", ".join(f"{value} AS {name}" for name, value in replaced.items())
        rows = f"SELECT * REPLACE ({columns}) FROM ({rows})" if columns else rows
    return rows


def _is_parsed(scan: Scan, column: Column) -> bool:
    return column.kind in _NEEDS_NO_PARSING and scan.columns[column.name][1] not in _NEEDS_NO_PARSING[column.kind]


def checked_columns(table: RawTable) -> list[Column]:
    """Those whose cells can be unreadable. A time of day that cannot be read counts as none."""
    return [column for column in table.columns if column.kind not in ("text", "time")]


def value_names(table: RawTable) -> list[str]:
    times = [column.name + TIME for column in table.columns if column.timed]
    return [*(quoted(column.name) for column in table.columns), *times]


def _time(scan: Scan, column: Column) -> str:
    return f"as_time({_raw(scan, column)}::VARCHAR)" if column.name in scan.columns else "NULL::TIME"


def _id_text(scan: Scan, column: Column) -> str:
    return f"as_id_text(as_text({_raw(scan, column)}::VARCHAR))"


def _raw(scan: Scan, column: Column) -> str:
    return f"file.{scan.columns[column.name][0]}" if column.name in scan.columns else "NULL::VARCHAR"


def _value(scan: Scan, column: Column) -> str:
    cell = _raw(scan, column)
    if column.name not in scan.columns:
        return f"NULL::{_SQL_TYPES[column.kind]}"
    if column.kind in _NEEDS_NO_PARSING and not _is_parsed(scan, column):
        return f"finite_date({cell}::DATE)" if column.kind == "date" else f"{cell}::{_SQL_TYPES[column.kind]}"
    if column.kind == "text_id":
        return f"id_number({_id_text(scan, column)})"
    return f"as_{column.kind}({cell}::VARCHAR)"


def _describe(database: Database, location: Location) -> Scan:
    values = {"paths": literal_paths([location.path])}
    relation = "read_parquet($paths, hive_partitioning = FALSE)"
    if location.relation:
        attach(database.connection, location.path)
        relation = ".".join(map(quoted, ("source", *location.relation)))
    with blaming(location, Conventions()):
        described = database.execute(f"DESCRIBE SELECT * FROM {relation}", **values).fetchall()
    columns = {name.strip().lower(): (quoted(name), kind) for name, kind, *_ in described}
    return Scan(relation, values, columns)


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
