"""Reading a user's table of samples into one shape, whatever its columns are called."""

from dataclasses import replace

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.engine import Check, Tree, Work
from ehrvec.pipeline.sources.raw_schema import RawTable
from ehrvec.pipeline.sources.reading.locations import Locations
from ehrvec.pipeline.sources.reading.scans import quoted
from ehrvec.pipeline.sources.reading.tables import read_table
from ehrvec.pipeline.sources.reading.text_files import Conventions
from ehrvec.pipeline.tokens import listed

ALL_USED = Check("columns_are_used", "Every column of your table of samples is used.", blocking=False)


def read_samples(
    work: Work,
    table: RawTable,
    locations: Locations,
    hashes: list[str],
    conventions: Conventions,
    buckets: int,
    unused: list[str],
) -> Tree:
    aside = replace(work, folder=work.scratch / "read")
    aside.folder.mkdir()
    found = read_table(aside, table, locations, hashes, conventions, buckets)
    index, label = table.columns[1].name, any(column.kind == "boolean" for column in table.columns)
    covariates = ", ".join(quoted(column.name) for column in table.columns if column.kind == "text")
    select = (
        f"SELECT subject_id, moment({index}, {index}__time) AS index_time, {'label, ' * label}"
        f"{f'[{covariates}]' if covariates else 'NULL'}::VARCHAR[] AS covariates FROM as_read"
    )
    (work.folder / table.stored).mkdir()
    with connect(work) as database:
        for path in (aside.folder / table.stored).iterdir():
            database.view("as_read", [path])
            database.write(select, work.folder / table.stored / path.name)
    warning = (
        unused and f"No model reads {listed(unused, 10)} in task.table. To use a column, list it in task.covariates."
    )
    return found | ALL_USED.warning(warning or None)
