"""The stages that read the user's files."""

from collections.abc import Iterable, Mapping

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.checks import CHECKS, FILE_CHECKS, review_extract
from ehrvec.pipeline.sources.reading.fingerprints import fingerprint
from ehrvec.pipeline.sources.groups import read_ccs, read_own_groups
from ehrvec.pipeline.sources.reading.locations import FORMS, READABLE, Location, Locations
from ehrvec.pipeline.sources.reading.tables import read_table
from ehrvec.pipeline.sources.reference import Reference, recognise_reference
from ehrvec.pipeline.sources.raw_tables import NDC_PRODUCTS, OWN_SAMPLES, TABLES, VOCABULARY, RawTable
from ehrvec.pipeline.sources.recognising import recognise
from ehrvec.pipeline.sources.reading.text_files import WINDOWS, Conventions
from ehrvec.pipeline.sources.reading.text_ids import find_text_ids
from ehrvec.pipeline.engine.folder import WORK
from ehrvec.pipeline.engine.stage import Job, Plan, job, stage


class _Inputs:
    """The files of some tables, each with its hash."""

    def __init__(self, plan: Plan, asset: str, found: Mapping[str, Locations]) -> None:
        self.found, self.buckets = found, plan.buckets
        self.hashes = fingerprint((at.path for locations in found.values() for at in locations), plan.out, asset)

    def of(self, name: str) -> tuple[Locations, list[str]]:
        locations = self.found.get(name, ())
        return locations, [self.hashes[at.path] for at in locations]

    def jobs(self, tables: Iterable[RawTable], conventions: Conventions) -> list[Job]:
        """A job a table. The largest comes first, so that the others are read beside it."""
        by_size = sorted(tables, key=lambda table: -sum(at.path.stat().st_size for at in self.of(table.name)[0]))
        return [
            job(table.name, read_table, table, *self.of(table.name), conventions, self.buckets) for table in by_size
        ]


@stage("extract", settings=("source", "reading"), checks=CHECKS, review=review_extract)
def extract(plan: Plan) -> list[Job]:
    """The needed columns of the source's tables, typed, checked and dealt into patient buckets."""
    assert plan.settings.source is not None
    reading = plan.settings.reading
    source = recognise(plan.settings.source, reading.encoding)
    inputs, tables = _Inputs(plan, "extract", source.tables), TABLES[source.format]
    conventions = Conventions(reading.encoding, reading.date_order, "reading.")
    text_ids = find_text_ids(tables, source.tables, conventions, plan.out / WORK / "extract")
    return inputs.jobs([table.with_text_ids(text_ids) for table in tables], conventions)


_IF_REFERENCE = tuple(check.only_if(lambda plan, read: plan.settings.reference) for check in FILE_CHECKS)
_IF_TABLE = tuple(check.only_if(lambda plan, read: plan.settings.task.table) for check in FILE_CHECKS)


@stage("extract", settings=("reference", "reading"), checks=_IF_REFERENCE)
def reference(plan: Plan) -> list[Job]:
    """Clinical groups and vocabularies: CCS for diagnoses, and whatever the reference folder adds."""
    folder = plan.settings.reference
    groups = Conventions(plan.settings.reading.groups_encoding, prefix="reading.groups_")
    found = recognise_reference(folder, groups) if folder else Reference()
    inputs = _Inputs(plan, "reference", found.tables | {name: (at,) for name, at in found.ccs.items()})
    return [
        *inputs.jobs(VOCABULARY, Conventions()),
        *inputs.jobs([NDC_PRODUCTS], WINDOWS),
        job("ccs", read_ccs, found.ccs, {name: inputs.hashes[at.path] for name, at in found.ccs.items()}),
        job("own_groups", read_own_groups, *inputs.of("own_groups"), groups),
    ]


@stage("extract", deps=(extract,), settings=("task", "reading"), checks=_IF_TABLE)
def own_samples(plan: Plan) -> list[Job]:
    """Your own table of index dates and labels. Empty unless task.table names one."""
    found: dict[str, Locations] = {}
    if file := plan.settings.task.table:
        if not (file.is_file() and READABLE.search(file.name)):
            raise EhrvecError(f"task.table: {file} is not a file of {FORMS}.")
        found[OWN_SAMPLES.name] = (Location(file, file.name),)
    reading = plan.settings.reading
    table = OWN_SAMPLES.with_text_ids(plan[extract].statistics.get("text_ids", ()))
    conventions = Conventions(reading.table_encoding, reading.table_date_order, "reading.table_")
    return _Inputs(plan, "own_samples", found).jobs([table], conventions)
