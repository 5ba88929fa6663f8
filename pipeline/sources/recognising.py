"""Recognising an extract from its tables."""

from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.reading.continuations import refuse_continuations
from ehrvec.pipeline.sources.reading.locations import FORMS, Locations, locate
from ehrvec.pipeline.sources.reading.scans import column_names
from ehrvec.pipeline.sources.raw_tables import FORMAT_NAMES, TABLES
from ehrvec.pipeline.sources.reading.text_files import Conventions
from ehrvec.pipeline.settings.section import Format

BYTES_A_BUCKET = 200_000_000
COMPRESSION = 5
MOST_BUCKETS = 512


@dataclass(frozen=True)
class Source:
    format: Format
    tables: dict[str, Locations]

    @property
    def buckets(self) -> int:
        """A power of two that keeps a bucket well within a worker's memory."""
        paths = {at.path for table in TABLES[self.format] if table.patient for at in self.tables.get(table.name, ())}
        size = sum(
            path.stat().st_size * (1 if path.suffix.lower() in {".csv", ".tsv"} else COMPRESSION) for path in paths
        )
        return min(1 << (size // BYTES_A_BUCKET).bit_length(), MOST_BUCKETS)


def recognise(source: Path, encoding: str) -> Source:
    if not source.exists():
        raise EhrvecError(f"{source} does not exist. Give a folder of MIMIC or OMOP tables, or a DuckDB file.")
    conventions = Conventions(encoding, prefix="reading.")
    format = _format(source, conventions)
    tables = locate(source, [table.name for table in TABLES[format]])
    refuse_continuations(source, TABLES[format], tables, conventions)
    if missing := [table.name for table in TABLES[format] if table.required and table.name not in tables]:
        these = "table" if len(missing) == 1 else "tables"
        raise EhrvecError(
            f"{source} looks like {FORMAT_NAMES[format]}, but has no {these} {', '.join(missing)}. Add the {these} "
            f"as {FORMS}."
        )
    return Source(format, tables)


def _format(source: Path, conventions: Conventions) -> Format:
    found = locate(source, ["patients", "admissions", "person", "visit_occurrence"])
    mimic, omop = found.get("patients") or found.get("admissions"), found.get("person") or found.get("visit_occurrence")
    if mimic and omop:
        raise EhrvecError(
            f"{source} holds both MIMIC ({mimic[0].label}) and OMOP ({omop[0].label}). Point to the folder of one."
        )
    if omop:
        return "omop"
    if not mimic:
        raise EhrvecError(
            f"{source} is not a MIMIC or OMOP extract: it has neither patients and admissions, nor person and "
            f"visit_occurrence, as {FORMS}."
        )
    only_in_iv = {"anchor_age", "anchor_year", "race"}
    names = column_names(mimic[0], {"subject_id", *only_in_iv}, conventions)
    return "mimic4" if only_in_iv.intersection(names) else "mimic3"
