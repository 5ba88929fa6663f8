"""Reading one table, once, into typed Parquet by patient bucket."""

import shutil
from pathlib import Path
from typing import Any, Literal

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import count, rounded
from ehrvec.pipeline.engine import WHOLE, Tree, Work, bucket_file
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.sources.raw_schema import Column, RawTable
from ehrvec.pipeline.sources.reading.damage import read_through, refuse_spreadsheet_limit, refuse_unwritten_parquet
from ehrvec.pipeline.sources.reading.locations import Location, Locations
from ehrvec.pipeline.sources.reading.quoting import RUNS_ON, has_quoted_values, quotings, refuse_swallowed_rows
from ehrvec.pipeline.sources.reading.scans import (
    NO_SCAN,
    TIME,
    UNQUOTED,
    UNREAD,
    VALUE_MACROS,
    WRITTEN,
    Quoting,
    Scan,
    blaming,
    checked_columns,
    quoted,
    text_scan,
    typed_rows,
    typed_scan,
    value_names,
)
from ehrvec.pipeline.sources.reading.text_files import WHOLE_FILES, Conventions, find_header
from ehrvec.pipeline.sources.reading.tolerance import too_many

READABLE_VALUES = "values_are_readable"
MOST_EMPTY = 0.5
# DuckDB holds this many rows for each file that it is writing, so many buckets are written in two rounds.
_ROWS_HELD, _MOST_FILES = 50_000, 32
_Into = Literal["lot", "bucket"]
_ROUNDED_IDS = "If a spreadsheet has turned long ids into 1.2E+18, export the table again"
_EXPECTED = {
    "date": "dates. Expected YYYY-MM-DD, or another spelling with a four-digit year",
    "integer": f"whole numbers. {_ROUNDED_IDS}",
    "text_id": f"ids. {_ROUNDED_IDS}",
    "boolean": "labels. Expected 0 and 1, or false and true",
}


def read_table(
    work: Work, table: RawTable, locations: Locations, fingerprints: list[str], conventions: Conventions, buckets: int
) -> Tree:
    """Write `raw_<table>/part-<bucket>.parquet`, empty if there is no such table. `fingerprints` are for the key."""
    with connect(work) as database:
        database.offer(VALUE_MACROS)
        reader = _Reader(database, work, table, locations, conventions, buckets if table.patient else 1)
        absent = reader.split_into_buckets()
        settled = reader.settle_date_orders()
        reader.check_converted_quotes()
        reader.check_text_ids()
        rows, patients, unreadable = reader.check_values(settled)
        reader.write_buckets(settled)
    files = [{"name": at.label, "sha256": hashed} for at, hashed in zip(locations, fingerprints, strict=True)]
    found = {"files": files, "rows": count(rows, patients), "unreadable": unreadable, "absent_columns": absent}
    text_ids = {column.id_of: True for column in table.columns if column.listed_here and column.kind == "text_id"}
    return {"tables": {table.name: found}} | ({"text_ids": text_ids} if text_ids else {})


class _Reader:
    def __init__(
        self,
        database: Database,
        work: Work,
        table: RawTable,
        locations: Locations,
        conventions: Conventions,
        buckets: int,
    ) -> None:
        self.database, self.work, self.table = database, work, table
        self.locations, self.conventions, self.buckets = locations, conventions, buckets
        self.parsed = checked_columns(table)
        self.empty = work.scratch / "empty.parquet"
        self.copy = work.scratch / "utf8.csv"
        self.names = [column.name for column in table.columns]
        self.quotings: dict[int, Quoting] = {}

    def _pieces(self, bucket: int | str) -> list[Path]:
        return sorted(self.work.scratch.glob(f"*/bucket={bucket}/*.parquet"))

    def split_into_buckets(self) -> list[str]:
        """Fill the view `typed`. Returns the optional columns that a file lacks."""
        self.database.write(typed_rows(NO_SCAN, self.table), self.empty)
        self.database.execute(f"SET partitioned_write_flush_threshold = {_ROWS_HELD}")
        in_lots = self.buckets > _MOST_FILES
        absent: set[str] = set()
        for number, location in enumerate(self.locations):
            read = self._read_text if location.is_text else self._read_typed
            scan = read(number, location, "lot" if in_lots else "bucket")
            absent |= {column.name for column in self.table.columns if column.usual} - scan.columns.keys()
            self.work.progress(number + 1, len(self.locations) + 1)
        self.copy.unlink(missing_ok=True)
        for lot in range(_MOST_FILES if in_lots else 0):
            pieces = sorted(self.work.scratch.glob(f"*/lot={lot}/*.parquet"))
            self.database.view("lot", [self.empty, *pieces])
            self._write_by_bucket("SELECT * FROM lot", "bucket", f"lot-{lot}")
            for piece in pieces:
                piece.unlink()
        self.database.view("typed", [self.empty, *self._pieces("*")])
        return sorted(absent)

    def _read_typed(self, number: int, location: Location, into: _Into) -> Scan:
        scan = typed_scan(self.database, location, self.table)
        with blaming(location, self.conventions):
            if not location.relation:
                refuse_unwritten_parquet(self.database, location, self.names, self.table.patient)
            self._write_by_bucket(typed_rows(scan, self.table), into, f"file-{number}", **scan.values)
        return scan

    def _read_text(self, number: int, location: Location, into: _Into) -> Scan:
        """Take the first quoting in which the whole file is well formed. With none, the first one's fault is told."""
        header = find_header(location, self.names, self.conventions)
        text = read_through(location, self.conventions, self.copy)
        refuse_spreadsheet_limit(location, text, text.lines)
        faults: list[CheckFailedError] = []
        for quoting in quotings(self.table, header, text):
            scan = text_scan(location, self.table, header, text.path, quoting)
            try:
                with blaming(location, self.conventions):
                    if faults and quoting == UNQUOTED and has_quoted_values(self.database, scan):
                        break
                    rows = self._write_by_bucket(typed_rows(scan, self.table), into, f"file-{number}", **scan.values)
                    rows += header.lines_above + 1
                    if text.has_quotes and quoting != UNQUOTED and rows != text.lines:
                        refuse_swallowed_rows(self.database, location, self.table, header, scan)
            except CheckFailedError as fault:
                faults.append(fault)
                shutil.rmtree(self.work.scratch / f"file-{number}", ignore_errors=True)
            else:
                refuse_spreadsheet_limit(location, text, rows)
                self.quotings[number] = quoting
                return scan
        raise faults[0]

    def _write_by_bucket(self, select: str, into: _Into, folder: str, **values: Any) -> int:
        """Returns how many rows were written."""
        number = f"bucket_of({self.table.patient or 0}, $buckets)" + (f" % {_MOST_FILES}" if into == "lot" else "")
        self.database.execute("SET preserve_insertion_order = FALSE")
        [(rows,)] = self.database.execute(
            f"COPY (SELECT *, {number} AS {into} FROM ({select})) "
            f"TO $target (FORMAT parquet, WRITE_BLOOM_FILTER FALSE, PARTITION_BY {into})",
            target=str(self.work.scratch / folder),
            buckets=self.buckets,
            **values,
        ).fetchall()
        self.database.execute("RESET preserve_insertion_order")
        return int(rows)

    def settle_date_orders(self) -> dict[Column, str]:
        """For each column with dates such as 03/04/2008, the expression that reads them."""
        settled = {}
        for column in (column for column in self.parsed if column.kind == "date"):
            unread = column.name + UNREAD
            counts = self.database.execute(
                f"SELECT count(d) FILTER (m IS NULL), count(m) FILTER (d IS NULL), count(*) FILTER (d <> m) FROM "
                f"(SELECT as_ordered_date({unread}, TRUE) AS d, as_ordered_date({unread}, FALSE) AS m FROM typed "
                f"WHERE {unread} IS NOT NULL) HAVING count(coalesce(d, m)) > 0"
            ).fetchone()
            if counts:
                order = self._date_order(column, *counts)
                settled[column] = f"coalesce({column.name}, as_ordered_date({unread}, {order}))"
        return settled

    def _date_order(self, column: Column, only_day_first: int, only_month_first: int, either: int) -> bool:
        """True for day first. Stray dates in the other order prove nothing, and are unreadable."""
        proofs = only_day_first + only_month_first
        day_first, month_first = too_many(only_day_first, proofs), too_many(only_month_first, proofs)
        asked, setting = self.conventions.date_order, f"{self.conventions.prefix}date_order"
        if day_first and month_first:
            cause = "has both day-first and month-first dates. Export it again as YYYY-MM-DD"
        elif asked and (month_first if asked == "day_first" else day_first):
            cause = f"has dates that cannot be {asked}, which {setting} asks for"
        elif either and not (asked or day_first or month_first):
            cause = f"has dates that could be day-first or month-first. Set {setting} to day_first or month_first"
        else:
            return day_first or asked == "day_first"
        raise CheckFailedError(READABLE_VALUES, f"{self.locations[0].label}: column {column.name} {cause}.")

    def check_converted_quotes(self) -> None:
        """A table that was converted from text keeps any rows that stray quotes swallowed then, inside one value."""
        if all(location.is_text for location in self.locations):
            return
        for column in (column for column in self.table.columns if column.kind == "text"):
            cell = quoted(column.name)
            swallowed = f"contains({cell}, chr(10)) AND regexp_matches({cell}, '(?s)(.*?[,;|\\t]\\S*\\d){{3}}')"
            if self.database.execute(f"SELECT 1 FROM typed WHERE {swallowed} LIMIT 1").fetchone():
                raise CheckFailedError(WHOLE_FILES, f"{self._first_place(column, swallowed)}: {RUNS_ON}")

    def check_text_ids(self) -> None:
        """Two text ids must not become one number. A visit's is only ever compared with its own patient's."""
        for column in (column for column in self.parsed if column.listed_here and column.kind == "text_id"):
            written = column.name + WRITTEN
            if self.database.execute(
                f"SELECT 1 FROM typed GROUP BY {self.table.patient}, {column.name} "
                f"HAVING min({written}) <> max({written}) LIMIT 1"
            ).fetchone():
                raise CheckFailedError(
                    READABLE_VALUES,
                    f"{self.locations[0].label}: two different ids in column {column.name} have the same hash, and "
                    f"would count as one {column.id_of}. Give every id a prefix, in all tables.",
                )

    def check_values(self, settled: dict[Column, str]) -> tuple[int, int, Tree]:
        """Rows, patients, and unreadable values by column. More than 1% in a column blocks the build."""
        patients = f"count(DISTINCT {self.table.patient})" if self.table.patient else "count(*)"
        [(rows, everyone)] = self.database.execute(f"SELECT count(*), {patients} FROM typed").fetchall()
        unreadable = {}
        for column in self.parsed:
            bad = f"{settled.get(column, column.name)} IS NULL"
            if column.need == "expected":
                self._check_mostly_filled(column, rows)
            if column.need != "key":
                bad += f" AND {column.name}{UNREAD} IS NOT NULL"
            [(wrong, theirs)] = self.database.execute(f"SELECT count(*), {patients} FROM typed WHERE {bad}").fetchall()
            if not wrong:
                continue
            [(read,)] = self.database.execute(f"SELECT count({settled.get(column, column.name)}) FROM typed").fetchall()
            if too_many(wrong, wrong + read):
                fault = "are empty or not" if column.need == "key" else "are not"
                raise CheckFailedError(
                    READABLE_VALUES,
                    f"{self._first_place(column, bad)}: {rounded(wrong)} of {rounded(wrong + read)} values {fault} "
                    f"{_EXPECTED[column.kind]}.",
                )
            unreadable[column.name] = count(wrong, theirs)
        return rows, everyone, unreadable

    def _check_mostly_filled(self, column: Column, rows: int) -> None:
        empty = f"{column.name} IS NULL AND {column.name}{UNREAD} IS NULL"
        [(unfilled,)] = self.database.execute(f"SELECT count(*) FROM typed WHERE {empty}").fetchall()
        if unfilled > MOST_EMPTY * rows:
            raise CheckFailedError(
                READABLE_VALUES,
                f"{self._first_place(column, empty)}: most values are empty, and a patient without a birth is left "
                "out. Export the table with the column filled.",
            )

    def _scan_again(self, number: int, location: Location) -> Scan:
        if not location.is_text:
            return typed_scan(self.database, location, self.table)
        header = find_header(location, self.names, self.conventions)
        text = read_through(location, self.conventions, self.copy)
        return text_scan(location, self.table, header, text.path, self.quotings[number])

    def _first_place(self, column: Column, bad: str) -> str:
        for number, location in enumerate(self.locations):
            scan = self._scan_again(number, location)
            numbered = f"SELECT *, row_number() OVER () AS position FROM ({typed_rows(scan, self.table)})"
            first = f"SELECT position FROM ({numbered}) WHERE {bad} LIMIT 1"
            if found := self.database.execute(first, **scan.values).fetchone():
                return f"{location.label}: column {column.name}, first in row {found[0]:,} below the header"
        return f"{self.table.name}: column {column.name}"

    def _all_midnight(self) -> list[str]:
        """Times that are all midnight were put there by a program that has no type for a date alone."""
        times = [column.name + TIME for column in self.table.columns if column.timed]
        return [name for name in times if self.database.row(f"SELECT max({name}) = TIME '00:00' FROM typed")[0]]

    def write_buckets(self, settled: dict[Column, str]) -> None:
        (self.work.folder / self.table.stored).mkdir()
        replacements = [f"{expression} AS {column.name}" for column, expression in settled.items()]
        replaced = ", ".join(replacements + [f"NULL::TIME AS {name}" for name in self._all_midnight()])
        for bucket in range(self.buckets):
            name = f"{self.table.stored}/{bucket_file(bucket) if self.table.patient else WHOLE}"
            pieces = self._pieces(bucket)
            if len(pieces) == 1 and not replaced:
                pieces[0].rename(self.work.folder / name)
            else:
                self.database.view("pieces", [self.empty, *pieces])
                select = f"SELECT * REPLACE ({replaced}) FROM pieces" if replaced else "SELECT * FROM pieces"
                self.database.write(select, self.work.folder / name)

            # The bytes depend on the order of the rows and on the other buckets. The rows alone should count.
            self.database.view("written", [self.work.folder / name])
            columns = ", ".join(value_names(self.table))
            summed = self.database.execute(f"SELECT count(*), sum(hash(hash({columns}))) FROM written").fetchall()
            self.work.contents[name] = digest(summed)
