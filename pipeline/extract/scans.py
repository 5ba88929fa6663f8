"""One file of any kind as a query of typed columns.

Beside each column that is not text goes `<column>__unread`, which holds the cells that could not be read.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from ehrvec.pipeline.database import Database, literal_paths
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.extract.locations import Location, attach
from ehrvec.pipeline.extract.schemas import Column, Table
from ehrvec.pipeline.extract.text_files import LONGEST_LINE, WHOLE_FILES, as_utf8, explain_refusal, find_header

UNREAD = "__unread"
_SQL_TYPES = {"integer": "BIGINT", "boolean": "BOOLEAN"}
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


NO_SCAN = Scan("(SELECT 1 WHERE FALSE)", {}, {})


@contextmanager
def blaming(location: Location) -> Iterator[None]:
    """Report DuckDB's refusal of a file as a fault of that file."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException) as error:
        if "No space left" in str(error):
            raise
        raise CheckFailedError(WHOLE_FILES, f"{location.label}: {explain_refusal(str(error))}") from None


def column_names(location: Location, wanted: Collection[str], encoding: str) -> Collection[str]:
    if location.is_text:
        return find_header(location, wanted, encoding).names
    with duckdb.connect() as connection:
        return _typed_scan(Database(connection, {}), location, wanted).columns


def open_scan(database: Database, location: Location, table: Table, encoding: str, scratch: Path) -> Scan:
    wanted = [column.name for column in table.columns]
    if location.is_text:
        scan = _text_scan(location, wanted, table.unquoted, encoding, scratch)
    else:
        scan = _typed_scan(database, location, wanted)
    missing = [column.name for column in table.columns if column.need != "optional" and column.name not in scan.columns]
    if missing and not scan.columns:
        raise EhrvecError(f"{location.label}: found no header. The table {table.name} needs {', '.join(missing)}.")
    if missing:
        these = "column" if len(missing) == 1 else "columns"
        raise EhrvecError(f"{location.label}: no {these} {', '.join(missing)}. Export the table with the {these}.")
    return scan


def typed_rows(scan: Scan, table: Table) -> str:
    """A query of the table's columns. Rows with nothing in any of them are passed over."""
    values = [f"{_value(scan, column)} AS {quoted(column.name)}" for column in table.columns]
    parsed = [column for column in table.columns if column.kind != "text"]
    cells = [f"{_raw(scan, column)} AS {column.name}{UNREAD}" for column in parsed]
    unread = [
        f"if({column.name} IS NULL, as_text({column.name}{UNREAD}::VARCHAR), NULL) AS {column.name}{UNREAD}"
        for column in parsed
    ]
    names = [quoted(column.name) for column in table.columns]
    filled = " ".join(f"WHEN as_text({_raw(scan, column)}::VARCHAR) IS NOT NULL THEN TRUE" for column in table.columns)
    rows = f"SELECT {', '.join(values + cells)} FROM {scan.relation} AS file WHERE CASE {filled} END"
    return f"SELECT {', '.join(names + unread)} FROM ({rows})"


def _raw(scan: Scan, column: Column) -> str:
    return f"file.{scan.columns[column.name][0]}" if column.name in scan.columns else "NULL::VARCHAR"


def _value(scan: Scan, column: Column) -> str:
    cell = _raw(scan, column)
    if column.name in scan.columns and scan.columns[column.name][1] in _NEEDS_NO_PARSING.get(column.kind, ()):
        return f"finite_date({cell}::DATE)" if column.kind == "date" else f"{cell}::{_SQL_TYPES[column.kind]}"
    text = f"as_text({cell}::VARCHAR)"
    # Few cells need tidying before they can be read, so the others are spared it.
    return text if column.kind == "text" else f"coalesce(as_{column.kind}({cell}::VARCHAR), as_{column.kind}({text}))"


def _text_scan(location: Location, wanted: Collection[str], unquoted: bool, encoding: str, scratch: Path) -> Scan:
    header = find_header(location, wanted, encoding)
    for name in wanted:
        if header.names.count(name) > 1:
            raise EhrvecError(f"{location.label}: two columns are named {name}. Remove one.")
    values = {
        "paths": literal_paths([as_utf8(location, encoding, scratch / "utf8.csv")]),
        "columns": {f"c{position}": "VARCHAR" for position in range(len(header.names))},
        "skip": header.lines_above,
        "delimiter": header.delimiter,
        "quote": "" if unquoted and header.delimiter == "\t" and not header.quoted else '"',
        "longest": LONGEST_LINE,
    }
    # DuckDB's own guesses look at the first lines alone, and would strip later leading zeros.
    relation = (
        "read_csv($paths, auto_detect = FALSE, hive_partitioning = FALSE, header = TRUE, columns = $columns, "
        "skip = $skip, delim = $delimiter, quote = $quote, escape = $quote, max_line_size = $longest)"
    )
    present = {name: (f"c{header.names.index(name)}", "VARCHAR") for name in wanted if name in header.names}
    return Scan(relation, values, present)


def _typed_scan(database: Database, location: Location, wanted: Collection[str]) -> Scan:
    values = {"paths": literal_paths([location.path])}
    relation = "read_parquet($paths, hive_partitioning = FALSE)"
    if location.relation:
        attach(database.connection, location.path)
        relation = ".".join(map(quoted, ("source", *location.relation)))
    with blaming(location):
        described = database.execute(f"DESCRIBE SELECT * FROM {relation}", **values).fetchall()
    columns = {name.strip().lower(): (quoted(name), kind) for name, kind, *_ in described}
    return Scan(relation, values, {name: columns[name] for name in wanted if name in columns})


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
