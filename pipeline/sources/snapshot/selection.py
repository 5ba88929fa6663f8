"""Finding an extract among a database's schemas, and a query for each table that is needed."""

from collections import defaultdict
from dataclasses import dataclass

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.raw_schema import VOCABULARY, Column, RawTable
from ehrvec.pipeline.sources.reading.scans import quoted
from ehrvec.pipeline.sources.registry import key_tables, matching, no_format
from ehrvec.pipeline.sources.snapshot.server import Transaction
from ehrvec.pipeline.sources.source import Source

# information_schema hides what the user may not read, so a forbidden table would pass for an absent one.
_CATALOGUE = """
SELECT nspname::text AS schema, relname::text AS table, attname::text AS name, atttypid::regtype::text AS type,
    has_column_privilege(attrelid, attnum, 'SELECT') AS permitted
FROM pg_attribute
JOIN pg_class ON pg_class.oid = attrelid
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND attnum > 0 AND NOT attisdropped AND nspname !~ '^pg_'
"""


@dataclass(frozen=True)
class _Found:
    schema: str
    table: str
    name: str
    type: str
    permitted: bool


_Schema = dict[str, list[_Found]]
"""The columns of each table, by its name in lower case."""


@dataclass(frozen=True)
class Selection:
    schema: str
    source: Source
    queries: dict[str, str]
    left_out: list[str]
    """Optional tables and columns."""


def select(server: Transaction, schema: str | None, vocabulary_schema: str | None) -> Selection:
    schemas: dict[str, _Schema] = defaultdict(lambda: defaultdict(list))
    for row in server.table(_CATALOGUE, "the list of tables").to_pylist():
        schemas[row["schema"]][row["table"].lower()].append(_Found(**row))
    schema, source = _recognise(schemas, schema)
    vocabulary = schemas[_named(schemas, vocabulary_schema) if vocabulary_schema else schema]

    queries, left_out = {}, []
    for table in (*source.tables, *source.icu_tables):
        if found := (vocabulary if table in VOCABULARY else schemas[schema]).get(table.name):
            queries[table.name], absent = _query(table, found)
            left_out += absent
        elif table.required:
            raise EhrvecError(f"The schema {schema} looks like {source.title}, but has no table {table.name}.")
        elif table in source.tables:
            left_out.append(table.name)
    return Selection(schema, source, queries, left_out)


def _named(schemas: dict[str, _Schema], asked: str) -> str:
    alike = [asked] if asked in schemas else [name for name in schemas if name.lower() == asked.lower()]
    if len(alike) != 1:
        raise EhrvecError(f"The database has no schema {asked} with tables in it.")
    return alike[0]


def _sources(tables: _Schema) -> list[Source]:
    found = matching(tables, lambda table: [column.name.lower() for column in tables[table]])
    return [source for source in found.values() if tables.keys() >= set(key_tables(source))]


def _recognise(schemas: dict[str, _Schema], asked: str | None) -> tuple[str, Source]:
    names = [_named(schemas, asked)] if asked else sorted(schemas)
    candidates = [(name, source) for name in names for source in _sources(schemas[name])]
    if len(candidates) > 1:
        listed = ", ".join(f"{name} ({source.title})" for name, source in candidates)
        raise EhrvecError(f"Several schemas could be copied: {listed}. Choose one with --schema.")
    if not candidates:
        raise EhrvecError(f"{f'The schema {asked}' if asked else 'The database'} holds no {no_format()}.")
    return candidates[0]


def _query(table: RawTable, found: list[_Found]) -> tuple[str, list[str]]:
    """The query, and the optional columns that it does without."""
    label = f"{found[0].schema}.{found[0].table}"
    by_name = {column.name.lower(): column for column in found}
    if len(by_name) < len(found) or len({column.table for column in found}) > 1:
        raise EhrvecError(f"{label}: two tables or columns differ only in letter case. Copy from views of one of each.")
    values, absent = [], []
    for column in table.columns:
        theirs = by_name.get(column.name)
        if theirs and theirs.permitted:
            values.append(f"{_value(column, theirs)} AS {quoted(column.name)}")
        elif column.need != "optional":
            fault = (
                f"permission is denied for {column.name}. Ask for SELECT on it"
                if theirs
                else f"no column {column.name}"
            )
            raise EhrvecError(f"{label}: {fault}.")
        elif column.usual:
            absent.append(f"{table.name}.{column.name}")
    return f"SELECT {', '.join(values)} FROM {quoted(found[0].schema)}.{quoted(found[0].table)}", absent


def _value(column: Column, theirs: _Found) -> str:
    """Whatever is not plainly of its kind goes as text, and is then read and checked as a CSV's cell would be."""
    name = quoted(theirs.name)
    if column.kind == "integer" and theirs.type in {"smallint", "integer", "bigint"}:
        return name
    if column.kind == "integer" and theirs.type == "numeric":
        return rf"regexp_replace({name}::text, '[.]0*$', '')"
    if column.timed and theirs.type.startswith("timestamp"):
        written = f"to_char({name}, 'YYYY-MM-DD HH24:MI:SS')"
        return f"CASE WHEN {name} = 'infinity' THEN '9999-12-31' ELSE {written} END"
    if column.kind == "date" and theirs.type.startswith(("date", "timestamp")):
        # Arrow has no infinite date.
        return f"CASE WHEN isfinite({name}) THEN {name}::date WHEN {name} = 'infinity' THEN DATE '9999-12-31' END"
    return f"{name}::text"
