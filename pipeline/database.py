"""An in-memory DuckDB connection for one step, whose errors never quote the data."""

import glob
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import Files, Tree, Work
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.sql import Sql, parameters


def literal_paths(paths: Iterable[Path]) -> list[str]:
    """Paths for DuckDB's readers, which would take `[`, `?` and `*` in them for a pattern."""
    return [glob.escape(str(path)) for path in paths]


_MACROS = Sql("macros")
_CLOSED = dict.fromkeys(
    (
        "enable_external_file_cache",
        "autoinstall_known_extensions",
        "autoload_known_extensions",
        "python_enable_replacements",
    ),
    False,
)
_SMALL_STEP_SECONDS = 0.5
_IDLE: dict[tuple[int, int], list[duckdb.DuckDBPyConnection]] = {}


def _definitions(macros: Sql) -> dict[str, str]:
    """Each macro's statement, by its name."""
    return {
        statement.partition("(")[0].split()[-1]: statement
        for statement in re.split(r"(?m)^(?=CREATE )", macros.text)
        if statement.strip()
    }


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, values: Mapping[str, Any]) -> None:
        self.connection = connection
        self.values = values
        self._undefined = dict(_definitions(_MACROS))

    def offer(self, macros: Sql) -> None:
        """Let queries call a further file's macros."""
        self._undefined |= _definitions(macros)

    def _prepared(self, sql: Sql | str) -> str:
        """A macro is defined when a query first calls it, since defining all takes longer than most small queries."""
        for name in re.findall(r"(\w+)\(", text := _text(sql)):
            if statement := self._undefined.pop(name, None):
                self.connection.execute(self._prepared(statement))
        return text

    def execute(self, sql: Sql | str, **values: Any) -> duckdb.DuckDBPyConnection:
        """Run `sql` with whichever of these and of the connection's values it names."""
        return self.connection.execute(self._prepared(sql), self._bound(sql, values))

    def arrow(self, sql: Sql | str, **values: Any) -> Any:
        return self.connection.sql(self._prepared(sql), params=self._bound(sql, values)).to_arrow_table()

    def _bound(self, sql: Sql | str, values: Mapping[str, Any]) -> dict[str, Any]:
        known = {**self.values, **values}
        return {name: known[name] for name in parameters(_text(sql))}

    def row(self, sql: Sql | str, **values: Any) -> tuple[Any, ...]:
        (row,) = self.execute(sql, **values).fetchall()
        return row

    def counts(self, sql: Sql) -> Tree:
        """A query of labels, a count and its patients, as a tree of counts by label."""
        tree: Tree = {}
        for *labels, last, value, patients in self.execute(sql).fetchall():
            branch = tree
            for label in labels:
                branch = branch.setdefault(str(label), {})
            branch[str(last)] = count(value, patients)
        return tree

    def view(self, name: str, paths: Iterable[Path]) -> None:
        self.connection.read_parquet(literal_paths(paths), hive_partitioning=False).create_view(name)

    def create(self, sql: Sql, stored: bool = False) -> None:
        """Let later queries read a file's result: as a view, or if it is read often or has parameters, as a table."""
        if sql.is_enum:
            self.execute(f"CREATE TYPE {sql.name} AS ENUM ({sql.text})")
        else:
            self.execute(
                f"CREATE TEMP {'TABLE' if stored or parameters(sql.text) else 'VIEW'} {sql.name} AS {sql.text}"
            )

    def write(self, select: Sql | str, path: Path, **values: Any) -> None:
        options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER FALSE"
        self.execute(f"COPY ({_text(select)}\n) TO $target ({options})", target=str(path), **values)


def _text(sql: Sql | str) -> str:
    return sql.text if isinstance(sql, Sql) else sql


@contextmanager
def _connection(threads: int, memory_mb: int, spill: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """To an empty database. Starting DuckDB takes longer than a small step, so after one it is kept for the next."""
    idle, started = _IDLE.setdefault((threads, memory_mb), []), time.monotonic()
    try:
        instance = idle.pop()
    except IndexError:
        instance = duckdb.connect(config={"threads": threads, "memory_limit": f"{memory_mb}MB", **_CLOSED})
    with ExitStack() as unless_kept:
        unless_kept.callback(instance.close)
        with instance.cursor() as connection:
            connection.execute(f"SET temp_directory = {duckdb.ConstantExpression(str(spill))}")
            connection.execute(
                "ATTACH ':memory:' AS step; USE step; SET TimeZone = 'UTC'; SET enable_progress_bar = false"
            )
            yield connection
        if time.monotonic() - started < _SMALL_STEP_SECONDS and not spill.exists():
            instance.execute("DETACH step; DETACH DATABASE IF EXISTS source")
            unless_kept.pop_all()
            idle.append(instance)


@contextmanager
def connect(
    work: Work, tables: Mapping[str, Files] | None = None, *, threads: int | None = None, **values: Any
) -> Iterator[Database]:
    """A connection with a view of each of `tables`, and `values` at hand for the parameters of its queries."""
    work.scratch.mkdir(exist_ok=True)
    try:
        with _connection(threads or work.threads, work.memory_mb, work.scratch / "spill") as connection:
            database = Database(connection, values)
            for name, files in (tables or {}).items():
                database.view(name, files.paths)
            yield database
    except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException):
        raise  # These are about the SQL, and quote no data.
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException:
        raise EhrvecError(
            f"A query needs more than {work.memory_mb} MB, or more disk space to spill to. Raise "
            "compute.worker_memory_mb, or build into a new folder with more compute.buckets."
        ) from None
    except duckdb.IOException as error:
        cause = "the disk is full" if "No space left" in str(error) else "a file could not be read or written"
        raise EhrvecError(f"{work.folder.parent}: {cause}. Mend that and run again; finished work is kept.") from None
    except duckdb.Error as error:
        raise EhrvecError(
            f"A query failed on this data ({type(error).__name__}). DuckDB's own message is withheld, as it may quote "
            "a patient's row. Please report this, with the name of the asset."
        ) from None
