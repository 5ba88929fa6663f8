"""Reading one table, once, into typed Parquet by patient bucket."""

from pathlib import Path
from typing import Any, Literal

from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import count, rounded
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.extract.locations import Locations
from ehrvec.pipeline.extract.scans import NO_SCAN, UNREAD, Scan, blaming, open_scan, quoted, typed_rows
from ehrvec.pipeline.extract.schemas import Column, Table
from ehrvec.pipeline.extract.text_files import WHOLE_FILES
from ehrvec.pipeline.settings.reading import Reading
from ehrvec.pipeline.store.manifest import Facts, digest
from ehrvec.pipeline.store.output import WHOLE, bucket_file
from ehrvec.pipeline.store.work import Work
from ehrvec.sql import read_sql

READABLE_VALUES = "values_are_readable"
MOST_UNREADABLE = 0.01
# DuckDB holds this many rows for each file that it is writing, so many buckets are dealt in two rounds.
_ROWS_HELD, _MOST_FILES = 50_000, 32
_EXPECTED = {
    "date": "dates. Expected YYYY-MM-DD, or another spelling with a four-digit year",
    "integer": "whole numbers. If a spreadsheet has turned long ids into 1.2E+18, export the table again",
    "boolean": "labels. Expected 0 and 1, or false and true",
}


def read_table(
    work: Work, table: Table, locations: Locations, fingerprints: list[str], reading: Reading, buckets: int
) -> Facts:
    """Write `raw_<table>/part-<bucket>.parquet`, empty if there is no such table. `fingerprints` are for the key."""
    with connect(work) as database:
        database.connection.execute(read_sql("reading/values"))
        reader = _Reader(database, work, table, locations, reading, buckets if table.patient else 1)
        absent = reader.split_into_buckets()
        settled = reader.settle_date_orders()
        reader.check_quotes()
        rows, patients, unreadable = reader.check_values(settled)
        reader.write_buckets(settled)
    files = [{"name": at.label, "sha256": hashed} for at, hashed in zip(locations, fingerprints, strict=True)]
    found = {"files": files, "rows": count(rows, patients), "unreadable": unreadable, "absent_columns": absent}
    return {"tables": {table.name: found}}


class _Reader:
    def __init__(
        self, database: Database, work: Work, table: Table, locations: Locations, reading: Reading, buckets: int
    ) -> None:
        self.database, self.work, self.table = database, work, table
        self.locations, self.reading, self.buckets = locations, reading, buckets
        self.parsed = [column for column in table.columns if column.kind != "text"]
        self.empty = work.scratch / "empty.parquet"

    def _scan(self, number: int) -> Scan:
        return open_scan(self.database, self.locations[number], self.table, self.reading.encoding, self.work.scratch)

    def _pieces(self, bucket: int | str) -> list[Path]:
        return sorted(self.work.scratch.glob(f"*/bucket={bucket}/*.parquet"))

    def split_into_buckets(self) -> list[str]:
        """Fill the view `typed`. Returns the optional columns that a file lacks."""
        self.database.write(typed_rows(NO_SCAN, self.table), self.empty)
        self.database.execute(
            f"SET preserve_insertion_order = FALSE; SET partitioned_write_flush_threshold = {_ROWS_HELD}"
        )
        in_lots = self.buckets > _MOST_FILES
        absent: set[str] = set()
        for number, location in enumerate(self.locations):
            scan = self._scan(number)
            absent |= {column.name for column in self.table.columns if column.usual} - scan.columns.keys()
            with blaming(location):
                self._deal(
                    typed_rows(scan, self.table), "lot" if in_lots else "bucket", f"file-{number}", **scan.values
                )
            self.work.progress(number + 1, len(self.locations) + 1)
        for lot in range(_MOST_FILES if in_lots else 0):
            pieces = sorted(self.work.scratch.glob(f"*/lot={lot}/*.parquet"))
            self.database.view("lot", [self.empty, *pieces])
            self._deal("SELECT * FROM lot", "bucket", f"lot-{lot}")
            for piece in pieces:
                piece.unlink()
        self.database.execute("RESET preserve_insertion_order")
        self.database.view("typed", [self.empty, *self._pieces("*")])
        return sorted(absent)

    def _deal(self, select: str, into: Literal["lot", "bucket"], folder: str, **values: Any) -> None:
        number = f"bucket_of({self.table.patient or 0}, $buckets)" + (f" % {_MOST_FILES}" if into == "lot" else "")
        self.database.execute(
            f"COPY (SELECT *, {number} AS {into} FROM ({select})) "
            f"TO $target (FORMAT parquet, WRITE_BLOOM_FILTER FALSE, PARTITION_BY {into})",
            target=str(self.work.scratch / folder),
            buckets=self.buckets,
            **values,
        )

    def settle_date_orders(self) -> dict[Column, str]:
        """For each column with dates such as 03/04/2008, the expression that reads them."""
        settled = {}
        for column in (column for column in self.parsed if column.kind == "date"):
            unread = column.name + UNREAD
            day_first, month_first, differ = self.database.execute(
                f"SELECT count(d) FILTER (m IS NULL), count(m) FILTER (d IS NULL), count(*) FILTER (d <> m) FROM "
                f"(SELECT as_ordered_date({unread}, TRUE) AS d, as_ordered_date({unread}, FALSE) AS m FROM typed "
                f"WHERE {unread} IS NOT NULL) HAVING count(coalesce(d, m)) > 0"
            ).fetchone() or (None, None, None)
            if differ is not None:
                order = self._date_order(column, bool(day_first), bool(month_first), bool(differ))
                settled[column] = f"coalesce({column.name}, as_ordered_date({unread}, {order}))"
        return settled

    def _date_order(self, column: Column, day_first: bool, month_first: bool, matters: bool) -> bool:
        """True for day first, given which orders the column has proof of."""
        asked = self.reading.date_order
        if day_first and month_first:
            cause = "has both day-first and month-first dates. Export it again as YYYY-MM-DD"
        elif asked and (month_first if asked == "day_first" else day_first):
            cause = f"has dates that cannot be {asked}, which reading.date_order asks for"
        elif matters and not (asked or day_first or month_first):
            cause = (
                "has dates that could be day-first or month-first. Set reading.date_order to day_first or month_first"
            )
        else:
            return day_first or asked == "day_first"
        raise CheckFailedError(READABLE_VALUES, f"{self.locations[0].label}: column {column.name} {cause}.")

    def check_quotes(self) -> None:
        """Two stray quotes in one column make one value of all the rows between them, and the file still parses."""
        for column in (column for column in self.table.columns if column.kind == "text"):
            cell = quoted(column.name)
            swallowed = f"contains({cell}, chr(10)) AND regexp_matches({cell}, '(?s)(.*?[,;|\\t]){{4}}')"
            if self.database.execute(f"SELECT 1 FROM typed WHERE {swallowed} LIMIT 1").fetchone():
                raise CheckFailedError(
                    WHOLE_FILES,
                    f"{self._first_place(column, swallowed)}: a value opens with a quote and runs on over other rows. "
                    "Export the file again with quoting.",
                )

    def check_values(self, settled: dict[Column, str]) -> tuple[int, int, Facts]:
        """Rows, patients, and unreadable values by column. More than 1% in a column blocks the build."""
        patients = f"count(DISTINCT {self.table.patient})" if self.table.patient else "count(*)"
        [(rows, everyone)] = self.database.execute(f"SELECT count(*), {patients} FROM typed").fetchall()
        unreadable = {}
        for column in self.parsed:
            bad = f"{settled.get(column, column.name)} IS NULL"
            if column.need != "key":
                bad += f" AND {column.name}{UNREAD} IS NOT NULL"
            [(wrong, theirs)] = self.database.execute(f"SELECT count(*), {patients} FROM typed WHERE {bad}").fetchall()
            if not wrong:
                continue
            [(read,)] = self.database.execute(f"SELECT count({settled.get(column, column.name)}) FROM typed").fetchall()
            if wrong > MOST_UNREADABLE * (wrong + read):
                fault = "are empty or not" if column.need == "key" else "are not"
                raise CheckFailedError(
                    READABLE_VALUES,
                    f"{self._first_place(column, bad)}: {rounded(wrong)} of {rounded(wrong + read)} values {fault} "
                    f"{_EXPECTED[column.kind]}.",
                )
            unreadable[column.name] = count(wrong, theirs)
        return rows, everyone, unreadable

    def _first_place(self, column: Column, bad: str) -> str:
        for number, location in enumerate(self.locations):
            scan = self._scan(number)
            numbered = f"SELECT *, row_number() OVER () AS position FROM ({typed_rows(scan, self.table)})"
            first = f"SELECT position FROM ({numbered}) WHERE {bad} LIMIT 1"
            if found := self.database.execute(first, **scan.values).fetchone():
                return f"{location.label}: column {column.name}, first in row {found[0]:,} below the header"
        return f"{self.table.name}: column {column.name}"

    def write_buckets(self, settled: dict[Column, str]) -> None:
        (self.work.folder / self.table.stored).mkdir()
        replaced = ", ".join(f"{expression} AS {column.name}" for column, expression in settled.items())
        for bucket in range(self.buckets):
            name = f"{self.table.stored}/{bucket_file(bucket) if self.table.patient else WHOLE}"
            pieces = self._pieces(bucket)
            if len(pieces) == 1 and not settled:
                pieces[0].rename(self.work.folder / name)
            else:
                self.database.view("pieces", [self.empty, *pieces])
                select = f"SELECT * REPLACE ({replaced}) FROM pieces" if settled else "SELECT * FROM pieces"
                self.database.write(select, self.work.folder / name)

            # The bytes depend on the order of the rows and on the other buckets. The rows alone should count.
            self.database.view("written", [self.work.folder / name])
            columns = ", ".join(quoted(column.name) for column in self.table.columns)
            summed = self.database.execute(f"SELECT count(*), sum(hash(hash({columns}))) FROM written").fetchall()
            self.work.contents[name] = digest(summed)
