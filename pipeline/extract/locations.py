"""Where the tables of a folder or a DuckDB file lie."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.store.folder import IDENTITY

READABLE = re.compile(r"(\.(csv|tsv|txt)(\.gz)?|(\.\w+)?\.parquet)$", re.IGNORECASE)
OTHER_DATA = re.compile(r"(\.(csv|tsv|txt))?\.(zip|bz2|xz|zst|7z|gz|xlsx?|sas7bdat|dta|rds|feather)$", re.IGNORECASE)
FORMS = "CSV, gzipped CSV or Parquet"


@dataclass(frozen=True)
class Location:
    """One file of a table, or one table of a DuckDB file."""

    path: Path = field(compare=False)
    label: str
    """What messages call it."""
    relation: tuple[str, str] | None = None
    """Its schema and name in a DuckDB file."""

    @property
    def is_text(self) -> bool:
        return not self.relation and self.path.suffix.lower() != ".parquet"


Locations = tuple[Location, ...]


def locate(source: Path, tables: Collection[str]) -> dict[str, Locations]:
    """Those of `tables` that `source` has. Two candidates for one are an error."""
    candidates: dict[str, dict[str, list[Location]]] = {}
    for table, candidate, location in (_in_folder if source.is_dir() else _in_database)(source, tables):
        candidates.setdefault(table, {}).setdefault(candidate, []).append(location)

    found = {}
    for table, rivals in candidates.items():
        # An archive or workbook beside the table itself is what it was unpacked from.
        rivals = {
            name: parts for name, parts in rivals.items() if not OTHER_DATA.search(READABLE.sub("", name))
        } or rivals
        parts, *others = rivals.values()
        stems = [READABLE.sub("", part.label) for part in parts]
        twins = [part.label for part, stem in zip(parts, stems, strict=True) if stems.count(stem) > 1]
        if others or twins:
            first, second, *_ = twins or rivals
            raise EhrvecError(
                f"{source}: both {first} and {second} could be the table {table}. Remove one, or point to a narrower "
                f"folder. Parts of one table go in a folder named {table}."
            )
        for part in parts:
            if not part.relation and not READABLE.search(part.label):
                raise EhrvecError(f"{part.label}: this kind of file cannot be read. Unpack it, or save it as {FORMS}.")
        found[table] = tuple(parts)
    return found


def visible_files(folder: Path) -> Iterator[Path]:
    """The files below `folder`, less hidden ones, a system's side files and ehrvec's own output."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse_unlistable):
        real = os.path.realpath(parent)
        if IDENTITY in names or real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith((".", "_", "~$")))


def _refuse_unlistable(error: OSError) -> None:
    if Path(error.filename).name != "lost+found":
        raise EhrvecError(f"{error.filename}: this folder cannot be listed ({error.strerror}), and may hold a table.")


def _in_folder(source: Path, tables: Collection[str]) -> Iterator[tuple[str, str, Location]]:
    def table_of(name: str) -> str | None:
        # A numbered copy, such as "patients (1).csv", counts, so that it is never passed over in silence.
        stem = OTHER_DATA.sub("", READABLE.sub("", name)).lower()
        stem = re.sub(r"[-_. ]*(part)?[-_. (]*\d[-_. \d)]*$", "", stem)
        return stem if stem in tables else None

    for path in visible_files(source):
        relative = path.relative_to(source)
        location = Location(path, relative.as_posix())
        is_data = READABLE.search(path.name) or OTHER_DATA.search(path.name)
        own = table_of(path.name) if is_data else None
        folder = next((parent for parent in relative.parents if table_of(parent.name)), None)
        table = folder and table_of(folder.name)
        if folder and table and own in (None, table):
            if not path.name.lower().startswith(("readme", "license", "sha256sums", "index.html", "thumbs.db")):
                yield table, f"{folder.as_posix()}/", location
        elif own:
            yield own, location.label, location


def _in_database(source: Path, tables: Collection[str]) -> Iterator[tuple[str, str, Location]]:
    with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as connection:
        attach(connection, source)
        listed = connection.execute(
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'source' ORDER BY ALL"
        ).fetchall()
    for schema, name in listed:
        if name.lower() in tables:
            yield name.lower(), f"{schema}.{name}", Location(source, f"{source.name}:{schema}.{name}", (schema, name))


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
