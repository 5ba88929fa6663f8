"""The tables that a task brings or asks for: the user's own samples, ATLAS cohorts, and ICU stays."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ehrvec.pipeline.engine import Job, Plan, job, stage
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import ExtractRead, FilesRead
from ehrvec.pipeline.settings.task import ATLAS_COHORTS
from ehrvec.pipeline.sources.checks import FILE_CHECKS
from ehrvec.pipeline.sources.raw_schema import ATLAS_COHORT, Column, RawTable, of_patients
from ehrvec.pipeline.sources.reading.finding import FORMS, READABLE, locate
from ehrvec.pipeline.sources.reading.locations import Location, Locations
from ehrvec.pipeline.sources.reading.samples import ALL_USED, read_samples
from ehrvec.pipeline.sources.reading.scans import column_names
from ehrvec.pipeline.sources.reading.text_files import Conventions
from ehrvec.pipeline.sources.stages import InputFiles, extract_conventions

_INDEXES = ("index_time", "index_date")


def own_file(file: Path, setting: str) -> Locations:
    if not (file.is_file() and READABLE.search(file.name)):
        raise EhrvecError(f"{setting}: {file} is not a file of {FORMS}.")
    return (Location(file, file.name),)


def own_conventions(plan: Plan) -> Conventions:
    return Conventions(plan.settings.reading.table_encoding, plan.settings.reading.table_date_order, "reading.table_")


def samples_job(plan: Plan, asset: str, locations: Locations, covariates: Sequence[str], labelled: bool) -> Job:
    """Makes `raw_<asset>`, of subject_id, index_time, label and covariates. Without labels, the index is optional."""
    conventions, wanted = own_conventions(plan), ["subject_id", "label", *_INDEXES, *covariates]
    header = list(column_names(locations[0], wanted, conventions)) if locations else []
    index = next((name for name in _INDEXES if name in header), "index_date")
    columns = [
        Column(index, "date", "key" if labelled or index in header else "optional", usual=False, timed=True),
        *([Column("label", "boolean", "key")] if labelled else []),
        *(Column(name, "text") for name in covariates),
    ]
    table = of_patients(asset, "subject_id", *columns).with_text_ids(ExtractRead.of(plan).text_ids)
    unused = [name for name in header if labelled and name and name not in wanted]
    inputs = InputFiles(plan, asset, {asset: locations})
    return job(asset, read_samples, table, *inputs.of(asset), conventions, plan.buckets, unused)


_IF_TABLE = tuple(check.only_if(lambda plan, read: plan.settings.task.table) for check in (*FILE_CHECKS, ALL_USED))


@stage("extract", settings=("task", "reading"), record=FilesRead, checks=_IF_TABLE)
def own_samples(plan: Plan) -> list[Job]:
    """Your own table of index dates, labels and covariates. Empty unless task.table names one."""
    task = plan.settings.task
    locations = own_file(task.table, "task.table") if task.table else ()
    return [samples_job(plan, "own_samples", locations, task.covariates, labelled=True)]


IF_READ = tuple(check.only_if(lambda plan, read: FilesRead.of(read).tables) for check in FILE_CHECKS)
_Asked = dict[RawTable, tuple[Locations, Conventions]]


@stage("extract", settings=("source", "task", "reading"), record=FilesRead, checks=IF_READ)
def task_tables(plan: Plan) -> list[Job]:
    """What only some tasks read: ICU stays, and ATLAS cohorts."""
    task = plan.settings.task
    asked = icu_tables(plan, task.index)
    for name in ATLAS_COHORTS:
        if (cohort := getattr(task, name)) and cohort.table:
            asked[replace(ATLAS_COHORT, name=name)] = (
                own_file(cohort.table, f"task.{name}.table"),
                own_conventions(plan),
            )
        elif cohort:
            asked[replace(ATLAS_COHORT, name=name)] = _atlas_table(plan, name), extract_conventions(plan)
    return reading_jobs(plan, "task_tables", asked)


def icu_tables(plan: Plan, index: str | None) -> _Asked:
    tables = plan.source.icu_tables if index == "icu_start" else ()
    found = _in_source(plan, [table.name for table in tables]) if tables else {}
    return {table: (found.get(table.name, ()), extract_conventions(plan)) for table in tables}


def reading_jobs(plan: Plan, asset: str, asked: _Asked) -> list[Job]:
    inputs = InputFiles(plan, asset, {table.name: locations for table, (locations, _) in asked.items()})
    text_ids = ExtractRead.of(plan).text_ids
    return [
        one for table, (_, read_as) in asked.items() for one in inputs.jobs([table.with_text_ids(text_ids)], read_as)
    ]


def _in_source(plan: Plan, names: Sequence[str]) -> dict[str, Locations]:
    assert plan.settings.source is not None
    return locate(plan.settings.source, names)


def _atlas_table(plan: Plan, setting: str) -> Locations:
    if not (found := _in_source(plan, [ATLAS_COHORT.name])):
        raise EhrvecError(f"task.{setting}: the extract has no table cohort. Add it, or name a file in `table`.")
    return found[ATLAS_COHORT.name]
