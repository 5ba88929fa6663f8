"""The declared columns of each table, and holding what a stage made to what it declares."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.pipeline.engine import Output, Stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import Document, Statistics


class TableColumn(NamedTuple):
    type: str
    description: str


@cache
def table_schemas() -> dict[str, dict[str, TableColumn]]:
    """By asset and column."""
    declared = tomllib.loads(Path(__file__).with_name("tables.toml").read_text("utf-8"))
    shared = declared.pop("shared")
    return {
        table: {name: TableColumn(*(text or shared[name]).split(": ", 1)) for name, text in columns.items()}
        for table, columns in declared.items()
    }


def check_declarations(stage: Stage, made: Output) -> None:
    record = stage.record or Statistics
    if record is not Document:
        record.model_validate(made.statistics, extra="forbid")
    if declared := table_schemas().get(stage.name):
        found = {(column.name, _type_name(column.type)) for column in pq.read_schema(made.table().paths[0])}
        if odd := found ^ {(name, column.type) for name, column in declared.items()}:
            name = min(odd)[0]
            wanted = f"be of type {declared[name].type}" if name in declared else "not be there"
            raise EhrvecError(f"{stage.name}: the column {name} should {wanted}. Mend the SQL that makes it.")


def _type_name(kind: pa.DataType) -> str:
    tests = {
        "integer": pa.types.is_integer,
        "number": pa.types.is_floating,
        "boolean": pa.types.is_boolean,
        "date": pa.types.is_date,
        "timestamp": pa.types.is_timestamp,
        "list": pa.types.is_nested,
    }
    return next((name for name, test in tests.items() if test(kind)), "text")
