"""Which of several files are the parts of one table."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.sources.reading.file_names import masked

_BIGQUERY_DIGITS = 12
# In each of these, a log says which of the files count.
_MANAGED = {
    "_delta_log": "a Delta table",
    "metadata/*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
}


def _shard(name: str, table: str) -> re.Match[str] | None:
    return re.fullmatch(rf"(?i){table}[-_.]?(?P<part>part[-_.]?)?(?P<number>\d+)([-_]?of[-_]?(?P<of>\d+))?\.\D.*", name)


def series_of(file: PurePath, table: str) -> str:
    """The file's path, without its number if it has one as a shard would."""
    shard = _shard(file.name, table)
    name = f"{file.name[: shard.start('number')]}#{file.name[shard.end('number') :]}" if shard else file.name
    return (file.parent / name).as_posix()


def are_shards(table: str, files: Mapping[str, str]) -> bool:
    """Whether files of one series, given as names by label, are numbered as parts. A missing part is an error.

    person_1 and person_2 may be two versions, and so may person_2019 and person_2020.
    """
    shards = {label: shard for label, name in files.items() if (shard := _shard(name, table))}
    numbers = sorted(int(shard["number"]) for shard in shards.values())
    if not any(shard["part"] or shard["of"] or re.match("0$|00", shard["number"]) for shard in shards.values()):
        return False
    label, shard = next(iter(shards.items()))
    first = 0 if len(shard["number"]) == _BIGQUERY_DIGITS else min(numbers[0], 1)
    if numbers != list(range(first, first + int(shard["of"] or len(numbers)))):
        raise EhrvecError(
            f"{label}: the numbers of the files of the table {table} have a gap, so a part is missing. Copy it too. If "
            f"none is missing, put them in a folder named {table}."
        )
    return True


def refuse_managed_table(source: Path, table: str, files: Iterable[Path]) -> None:
    """Reading every file of such a table would bring back rows that were deleted or replaced."""
    for folder in sorted({folder for file in files for folder in file.relative_to(source).parents[:-1]}):
        if "=" in folder.name:
            continue
        for sign, kind in _MANAGED.items():
            if any((source / folder).glob(sign)):
                raise EhrvecError(
                    f"{masked(folder)}/ is {kind}, whose files can also hold deleted and replaced rows. Export the "
                    f"current rows of {table} to a new folder, as plain Parquet or CSV. Do not just remove its log."
                )
        if any(path.is_file() for path in (source / folder / "_temporary").rglob("*")):
            raise EhrvecError(
                f"{masked(folder)}/ holds _temporary, so the job that writes it has not finished. Export {table} again."
            )
