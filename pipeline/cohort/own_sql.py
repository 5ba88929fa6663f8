"""Criteria that are the user's own SQL.

A query sees each table as it was known at a sample's index. So that it can join on subject_id as usual, it is run in
rounds, with one sample a patient in each. It runs in a database of its own, which can reach no file and no label.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.pipeline.cohort.query_files import query_text
from ehrvec.pipeline.database import Database
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.task import Task
from ehrvec.sql import Sql

_TABLES = ("samples", "patients", "visits", "stays", "events", "observation_periods")
_FOR_THE_ROUNDS_ALONE = {"round", "known_until", "hide_discharge"}
_CODES = "SELECT * EXCLUDE (row_count, patients, training_patients) FROM codes"


@dataclass(frozen=True)
class OwnQuery:
    position: int
    file: str
    text: str
    tables: dict[str, Sql]
    """Each that it may read, as known at the index."""

    @classmethod
    def of(cls, position: int, file: Path) -> Self:
        try:
            statements = duckdb.extract_statements(text := query_text(file))
        except duckdb.Error as error:
            raise EhrvecError(f"{file}: {' '.join(str(error).split())}") from None
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise EhrvecError(f"{file}: a criterion's file holds one SELECT of sample_id, and nothing else.")
        read = [name for name in _TABLES if name == "samples" or re.search(rf"(?i)\b{name}\b", text)]
        return cls(
            position, file.name, text, {name: Sql(f"cohort/criteria/as_known/{name}", f"known_{name}") for name in read}
        )

    @staticmethod
    def connect() -> duckdb.DuckDBPyConnection:
        closed = dict.fromkeys(
            ("enable_external_access", "python_enable_replacements", "autoinstall_known_extensions"), False
        )
        return duckdb.connect(config={**closed, "threads": 1, "temp_directory": ""})

    def met_by(self, database: Database) -> pa.Table:
        for known in self.tables.values():
            ordered = f"CREATE OR REPLACE TEMP TABLE {known.name} AS FROM ({known.text}) ORDER BY round"
            database.execute(ordered, position=self.position)
        (rounds,) = database.row("SELECT coalesce(max(round), 1) FROM known_samples")
        with self.connect() as own:
            own.register("codes", database.arrow(_CODES))
            found = []
            for at in range(1, rounds + 1):
                for name, known in self.tables.items():
                    rows = database.arrow(f"FROM {known.name} WHERE round = $at", at=at)
                    own.register(name, rows.drop_columns(_FOR_THE_ROUNDS_ALONE & set(rows.column_names)))
                found.append(self.sample_ids(own))
        selected = pa.concat_tables(found).drop_null()
        asked = database.arrow("FROM known_samples")["sample_id"]
        if not pc.all(pc.is_in(selected["sample_id"], asked), min_count=0).as_py():
            raise EhrvecError(
                f"{self.file}: the query gives a sample_id that is not in `samples`. Select it from there."
            )
        return selected

    def sample_ids(self, own: duckdb.DuckDBPyConnection) -> pa.Table:
        try:
            selected = own.sql(self.text)
            if "sample_id" not in map(str.lower, selected.columns):
                raise EhrvecError(f"{self.file}: the query gives no column sample_id. Select it from `samples`.")
            return selected.select("sample_id::BIGINT AS sample_id").to_arrow_table()
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.PermissionException) as error:
            tables = ", ".join(_TABLES)
            cause = " ".join(str(error).partition("LINE ")[0].split())
            raise EhrvecError(f"{self.file}: {cause} It can read {tables} and codes.") from None
        except duckdb.Error as error:
            raise EhrvecError(
                f"{self.file}: the query failed on this data ({type(error).__name__}). DuckDB's own message is "
                "withheld, as it may quote a patient's row."
            ) from None


@dataclass(frozen=True)
class OwnCriteria:
    """The step that makes `met_by_own_sql`: one row a sample and a query that selects it."""

    queries: tuple[OwnQuery, ...]
    name = "met_by_own_sql"

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(tuple(OwnQuery.of(at, one.sql) for at, (one, _) in enumerate(task.criteria) if one.sql))

    @property
    def text(self) -> str:
        """Of the SQL that it runs on the stage's tables, with the position that it fills in itself."""
        texts = [known.text for query in self.queries for known in query.tables.values()]
        return "\n".join([*texts, _CODES]).replace("$position", "0")

    def run(self, database: Database) -> None:
        database.execute(f"CREATE TEMP TABLE {self.name} (sample_id BIGINT, position INTEGER)")
        for query in self.queries:
            database.connection.register("selected", query.met_by(database))
            database.execute(f"INSERT INTO {self.name} SELECT sample_id, $at FROM selected", at=query.position)
