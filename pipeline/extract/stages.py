"""The stages that read the user's files."""

from collections.abc import Iterable, Mapping

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.extract.checks import CHECKS, FILE_CHECKS, review_extract
from ehrvec.pipeline.extract.fingerprints import fingerprint
from ehrvec.pipeline.extract.groups import read_ccs, read_own_groups
from ehrvec.pipeline.extract.locations import FORMS, READABLE, Location, Locations
from ehrvec.pipeline.extract.reading import read_table
from ehrvec.pipeline.extract.reference import Reference, recognise_reference
from ehrvec.pipeline.extract.schemas import NDC_PRODUCTS, OWN_SAMPLES, TABLES, VOCABULARY, Table
from ehrvec.pipeline.extract.source import recognise
from ehrvec.pipeline.settings.reading import Reading
from ehrvec.pipeline.store.stage import Job, Plan, job, stage


class _Inputs:
    """The files of some tables, each with its hash."""

    def __init__(self, plan: Plan, asset: str, found: Mapping[str, Locations]) -> None:
        self.found, self.buckets = found, plan.buckets
        self.hashes = fingerprint((at.path for locations in found.values() for at in locations), plan.out, asset)

    def of(self, name: str) -> tuple[Locations, list[str]]:
        locations = self.found.get(name, ())
        return locations, [self.hashes[at.path] for at in locations]

    def jobs(self, tables: Iterable[Table], reading: Reading) -> list[Job]:
        """A job a table. The largest comes first, so that the others are read beside it."""
        by_size = sorted(tables, key=lambda table: -sum(at.path.stat().st_size for at in self.of(table.name)[0]))
        return [job(table.name, read_table, table, *self.of(table.name), reading, self.buckets) for table in by_size]


@stage("extract", settings=("source", "reading"), checks=CHECKS, review=review_extract)
def extract(plan: Plan) -> list[Job]:
    """The needed columns of the source's tables, typed, checked and dealt into patient buckets."""
    assert plan.settings.source is not None
    source = recognise(plan.settings.source, plan.settings.reading.encoding)
    return _Inputs(plan, "extract", source.tables).jobs(TABLES[source.format], plan.settings.reading)


@stage("extract", settings=("reference", "reading"), checks=FILE_CHECKS)
def reference(plan: Plan) -> list[Job]:
    """Clinical groups and vocabularies: CCS for diagnoses, and whatever the reference folder adds."""
    folder, reading = plan.settings.reference, plan.settings.reading
    found = recognise_reference(folder, reading.encoding) if folder else Reference()
    inputs = _Inputs(plan, "reference", found.tables | {name: (at,) for name, at in found.ccs.items()})
    return [
        *inputs.jobs(VOCABULARY, Reading()),
        # The FDA's file is Windows-encoded. Latin-1 reads every letter of that, and refuses no byte.
        *inputs.jobs([NDC_PRODUCTS], Reading(encoding="latin-1")),
        job("ccs", read_ccs, found.ccs, {name: inputs.hashes[at.path] for name, at in found.ccs.items()}),
        job("own_groups", read_own_groups, *inputs.of("own_groups"), reading),
    ]


@stage("extract", settings=("task", "reading"), checks=FILE_CHECKS)
def own_samples(plan: Plan) -> list[Job]:
    """Your own table of index dates and labels. Empty unless task.table names one."""
    found: dict[str, Locations] = {}
    if file := plan.settings.task.table:
        if not (file.is_file() and READABLE.search(file.name)):
            raise EhrvecError(f"task.table: {file} is not a file of {FORMS}.")
        found[OWN_SAMPLES.name] = (Location(file, file.name),)
    return _Inputs(plan, "own_samples", found).jobs([OWN_SAMPLES], plan.settings.reading)
