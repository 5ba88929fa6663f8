"""Finding the tables of a folder or a DuckDB file."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path, PurePath

import duckdb

from ehrvec.pipeline.engine.folder import IDENTITY
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.reading.file_names import FileNames, masked
from ehrvec.pipeline.sources.reading.locations import Location, Locations, attach
from ehrvec.pipeline.sources.reading.parts import are_shards, refuse_managed_table, series_of
from ehrvec.pipeline.sources.registry import table_names

READABLE = re.compile(r"(\.(csv|tsv|txt)(\.gz)?|(\.\w+)?\.parquet)$", re.IGNORECASE)
OTHER_DATA = re.compile(r"(\.(csv|tsv|txt))?\.(zip|bz2|xz|zst|7z|gz|xlsx?|sas7bdat|dta|rds|feather)$", re.IGNORECASE)
FORMS = "CSV, gzipped CSV or Parquet"
_COPY_MARK = re.compile(r"( ?\(\d+\)|[-_ ]+copy( \d+)?)+$", re.IGNORECASE)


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
        if source.is_dir():
            refuse_managed_table(source, table, [part.path for parts in rivals.values() for part in parts])
        if twins := [parts[0], others[0][0]] if others else _twins(parts):
            raise EhrvecError(
                f"{source}: both {twins[0].label} and {twins[1].label} could be the table {table}. If one is a copy, "
                f"remove it or point to a narrower folder. If they are parts, put them in one folder named {table}."
            )
        for part in (part for part in parts if not part.relation):
            if not READABLE.search(part.path.name):
                raise EhrvecError(f"{part.label}: this kind of file cannot be read. Unpack it, or save it as {FORMS}.")
            if not os.access(part.path, os.R_OK):
                raise EhrvecError(f"{part.label}: this file cannot be opened. Check its permissions, or its link.")
        found[table] = tuple(parts)
    return found


def _twins(parts: list[Location]) -> list[Location]:
    """Parts that differ only in their form, or that have one size and differ only in the mark of a copy."""
    seen: dict[object, Location] = {}
    for part in parts:
        stem = READABLE.sub("", str(part.path))
        for key in (stem, (_COPY_MARK.sub("", stem), part.path.exists() and part.path.stat().st_size)):
            if seen.setdefault(key, part) is not part:
                return [seen[key], part]
    return []


def visible_files(folder: Path) -> Iterator[Path]:
    """The files below `folder`, except hidden ones, a system's side files and ehrvec's own output."""

    def refuse_unlistable(error: OSError) -> None:
        relative = Path(error.filename).relative_to(folder)
        if relative.name != "lost+found":
            raise EhrvecError(
                f"{folder / masked(relative, _table_folder(relative, table_names()))}: this folder cannot be listed "
                f"({error.strerror}), and may hold a table."
            ) from None

    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=refuse_unlistable):
        real = os.path.realpath(parent)
        if IDENTITY in names or real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith((".", "_", "~$")))


def _table_of(name: str, tables: Collection[str]) -> str | None:
    # A numbered copy, such as "patients (1).csv", counts, so that it is never passed over in silence.
    stem = OTHER_DATA.sub("", READABLE.sub("", name)).lower()
    stem = re.sub(r"[-_. ]*(part)?[-_. (]*\d[-_. \d)]*(of[-_]?\d+)?$", "", stem)
    return stem if stem in tables else None


def _table_folder(relative: PurePath, tables: Collection[str]) -> PurePath | None:
    return next((parent for parent in relative.parents if _table_of(parent.name, tables)), None)


def _in_folder(source: Path, tables: Collection[str]) -> Iterator[tuple[str, str, Location]]:
    """Each file of a table, with a name that it shares with the other parts of that table."""
    files = [path.relative_to(source) for path in visible_files(source)]
    names = FileNames(files)
    series: dict[tuple[str, str], list[Location]] = {}
    for file in files:
        is_data = READABLE.search(file.name) or OTHER_DATA.search(file.name)
        own = _table_of(file.name, tables) if is_data else None
        folder = _table_folder(file, tables)
        table = folder and _table_of(folder.name, tables)
        if folder and table and own in (None, table):
            if not file.name.lower().startswith(("readme", "license", "sha256sums", "index.html", "thumbs.db")):
                yield table, f"{folder.as_posix()}/", Location.of(source, file, names.label(file, folder))
        elif own:
            location = Location.of(source, file, names.label(file, folder))
            series.setdefault((own, series_of(file, own)), []).append(location)
    for (own, name), locations in series.items():
        are_parts = are_shards(own, {at.label: at.path.name for at in locations})
        yield from ((own, name if are_parts else str(at.path), at) for at in locations)


def relations(source: Path) -> list[tuple[str, Location]]:
    """The tables and views of a DuckDB file, each with its name."""
    with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as connection:
        attach(connection, source)
        listed = connection.execute(
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'source' ORDER BY ALL"
        ).fetchall()
    return [(name, Location(source, f"{source.name}:{schema}.{name}", (schema, name))) for schema, name in listed]


def _in_database(source: Path, tables: Collection[str]) -> Iterator[tuple[str, str, Location]]:
    return ((name.lower(), f"{at.label}/", at) for name, at in relations(source) if name.lower() in tables)
