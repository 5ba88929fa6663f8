"""Recognising an extract from its tables."""

from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.reading.continuations import refuse_continuations
from ehrvec.pipeline.sources.reading.finding import FORMS, locate
from ehrvec.pipeline.sources.reading.locations import Locations
from ehrvec.pipeline.sources.reading.scans import column_names
from ehrvec.pipeline.sources.reading.text_files import Conventions
from ehrvec.pipeline.sources.registry import key_tables, matching, no_format, sources
from ehrvec.pipeline.sources.source import Source

BYTES_A_BUCKET = 200_000_000
COMPRESSION = 5
MOST_BUCKETS = 512


@dataclass(frozen=True)
class Extract:
    source: Source
    tables: dict[str, Locations]

    @property
    def buckets(self) -> int:
        """A power of two that keeps a bucket well within a worker's memory."""
        paths = {at.path for table in self.source.tables if table.patient for at in self.tables.get(table.name, ())}
        size = sum(
            path.stat().st_size * (1 if path.suffix.lower() in {".csv", ".tsv"} else COMPRESSION) for path in paths
        )
        return min(1 << (size // BYTES_A_BUCKET).bit_length(), MOST_BUCKETS)


def recognise(path: Path, encoding: str) -> Extract:
    if not path.exists():
        raise EhrvecError(f"{path} does not exist. Give the folder of an extract's tables, or a DuckDB file.")
    conventions = Conventions(encoding, prefix="reading.")
    source = _source_of(path, conventions)
    tables = locate(path, [table.name for table in source.tables])
    refuse_continuations(path, source.tables, tables, conventions)
    if missing := [table.name for table in source.tables if table.required and table.name not in tables]:
        these = "table" if len(missing) == 1 else "tables"
        raise EhrvecError(
            f"{path} looks like {source.title}, but has no {these} {', '.join(missing)}. Add the {these} as {FORMS}."
        )
    return Extract(source, tables)


def _source_of(path: Path, conventions: Conventions) -> Source:
    found = locate(path, [name for source in sources().values() for name in key_tables(source)])
    wanted = {
        name for source in sources().values() for name in (*source.telling_columns, str(source.tables[0].patient))
    }
    matches = matching(found, lambda table: column_names(found[table][0], wanted, conventions))
    if not matches:
        raise EhrvecError(f"{path} is not a {no_format()}, as {FORMS}.")
    if len(matches) > 1:
        both = " and ".join(f"{source.title} ({found[table][0].label})" for table, source in matches.items())
        raise EhrvecError(f"{path} holds both {both}. Point to the folder of one.")
    return next(iter(matches.values()))
