"""Where one file of a table lies."""

from dataclasses import dataclass, field
from pathlib import Path, PurePath
from urllib.parse import unquote

import duckdb

from ehrvec.pipeline.errors import EhrvecError


@dataclass(frozen=True)
class Location:
    """One file of a table, or one table of a DuckDB file."""

    path: Path = field(compare=False)
    label: str
    """What messages call it. It shows nothing that could be a patient's id."""
    relation: tuple[str, str] | None = None
    """Its schema and name in a DuckDB file."""
    partition: dict[str, str] = field(default_factory=dict)
    """The columns that its folders give as key=value, as Spark and Hive write them."""

    @classmethod
    def of(cls, source: Path, relative: PurePath, label: str) -> "Location":
        pairs = (name.split("=", 1) for name in relative.parent.parts if "=" in name)
        values = {key.lower(): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
        return cls(source / relative, label, partition=values)

    @property
    def is_gzip(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def is_text(self) -> bool:
        return not self.relation and self.path.suffix.lower() != ".parquet"


Locations = tuple[Location, ...]


def attach(connection: duckdb.DuckDBPyConnection, file: Path) -> None:
    """Make a DuckDB file readable, and no more, as the catalog `source`."""
    # Through DuckDB a CSV or Parquet file would attach too, as a database of one table.
    with file.open("rb") as opened:
        if opened.read(12)[8:] != b"DUCK":
            raise EhrvecError(
                f"{file} is neither a folder nor a DuckDB database. Give the folder that holds the tables."
            )
    try:
        connection.execute(f"ATTACH IF NOT EXISTS {duckdb.ConstantExpression(str(file))} AS source (READ_ONLY)")
    except duckdb.Error:
        raise EhrvecError(
            f"{file}: this database cannot be opened. It is damaged, from a later DuckDB, or open for writing in "
            "another program."
        ) from None
