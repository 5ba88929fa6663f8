"""Files that are not read, although they look like more of a table."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.raw_schema import RawTable
from ehrvec.pipeline.sources.reading.file_names import FileNames
from ehrvec.pipeline.sources.reading.finding import OTHER_DATA, READABLE, relations, visible_files
from ehrvec.pipeline.sources.reading.locations import Location, Locations
from ehrvec.pipeline.sources.reading.scans import column_names
from ehrvec.pipeline.sources.reading.text_files import Conventions, find_header, opened

# They have the columns of `concept`: the MIMIC-IV conversion's local concepts, and the input of Athena's CPT4 tool.
_OTHER_TABLES = re.compile(r"2bconcept.*|conceptcpt4")
_MORE = r"(cont|contd|continued|continuation|rest|more|extra|additional|(part|pt|chunk|batch)[a-z]?)?\d*"
# What `split` and archivers add to a name.
_PIECE = re.compile(r"\.(csv|tsv|txt|parquet)(\.gz)?[-_.]?(part[-_.]?)?(\d+|a[a-z])$", re.IGNORECASE)


def refuse_continuations(
    source: Path, tables: Sequence[RawTable], found: Mapping[str, Locations], conventions: Conventions
) -> None:
    """Such a file may as well be a copy or a subset, so it is not taken as a part unasked."""
    if source.is_dir():
        _in_folder(source, tables, found, conventions)
        return
    for name, location in relations(source):
        for table in tables:
            is_named_as_more = name.lower() != table.name and re.fullmatch(_letters(table.name) + _MORE, _letters(name))
            if is_named_as_more and _has_rows_of(table, location, found, conventions):
                raise EhrvecError(
                    f"{location.label} looks like more of the table {table.name}, and would not be read. Make "
                    f"{table.name} one table or view with all the rows, and give the other another name."
                )


def _in_folder(
    source: Path, tables: Sequence[RawTable], found: Mapping[str, Locations], conventions: Conventions
) -> None:
    files = [path.relative_to(source) for path in visible_files(source)]
    labels, read = FileNames(files), {at.path for locations in found.values() for at in locations}
    # An archive or workbook beside a file of its name is what that was unpacked from.
    unpacked = {_stem(file) for file in files if READABLE.search(file.name)}
    for file in (file for file in files if source / file not in read):
        folder = next((parent for parent in file.parents if "=" not in parent.name), file.parent)
        name = _letters(_stem(file).name)
        for table in tables:
            wanted = _letters(table.name)
            in_its_folder = wanted in _letters(folder.name)
            if _OTHER_TABLES.fullmatch(name) or not (wanted in name or in_its_folder):
                continue
            location = Location.of(source, file, labels.label(file, folder if in_its_folder else None))
            if READABLE.search(file.name):
                is_more = _has_rows_of(table, location, found, conventions)
            elif OTHER_DATA.search(file.name):
                is_more = name != wanted and _stem(file) not in unpacked and bool(re.fullmatch(wanted + _MORE, name))
            else:
                is_more = name == wanted and bool(_PIECE.search(file.name))
            if is_more:
                raise EhrvecError(
                    f"{location.label} looks like {'more of ' * (table.name in found)}the table {table.name}, and "
                    f"would not be read. If it is, put all the table's files, each with a header, in a folder named "
                    f"{table.name}. If not, move it out of the source, or begin its name with _."
                )


def _stem(file: PurePath) -> PurePath:
    return file.parent / OTHER_DATA.sub("", READABLE.sub("", _PIECE.sub("", file.name)))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _has_rows_of(table: RawTable, location: Location, found: Mapping[str, Locations], conventions: Conventions) -> bool:
    """Whether it has the table's columns, or no header and as many fields as the table."""
    wanted = {column.name for column in table.columns}
    needed = {column.name for column in table.columns if column.need != "optional"}
    try:
        names = set(column_names(location, wanted, conventions))
        if wanted & names:
            return needed <= names | location.partition.keys()
        first = next((at for at in found.get(table.name, ()) if at.is_text), None)
        if not (first and location.is_text):
            return False
        header = find_header(first, wanted, conventions)
        with opened(location, conventions, errors="replace") as file:
            cells = next(csv.reader([file.readline(csv.field_size_limit())], delimiter=header.delimiter))
    except (EhrvecError, OSError):
        # With nothing to go by but its name, only a plain one counts.
        return bool(re.fullmatch(_letters(table.name) + _MORE, _letters(_stem(location.path).name)))
    return len(cells) == len(header.names) and any(re.fullmatch(r"[-+]?\d[-\d/.: ]*", cell) for cell in cells)
