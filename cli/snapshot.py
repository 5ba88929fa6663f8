"""Copying an extract out of PostgreSQL."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def snapshot(
    url: Annotated[
        str, Argument(metavar="URL", help="postgresql://user@host/database. Keep the password in ~/.pgpass.")
    ],
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    schema: Annotated[str | None, Option(metavar="NAME", help="Which schema, if several hold MIMIC or OMOP.")] = None,
    vocabulary_schema: Annotated[
        str | None, Option(metavar="NAME", help="Where OMOP's concept tables are, if not beside the others.")
    ] = None,
) -> None:
    """Copy the needed tables of a MIMIC or OMOP schema from PostgreSQL to a Parquet extract."""
    from ehrvec.pipeline.sources.snapshot.copying import write_snapshot
    from ehrvec.progress import terminal

    with terminal() as watcher:
        copied = write_snapshot(url, out, schema, vocabulary_schema, watcher.started("tables"))
    print(f"Copied {len(copied.queries)} {copied.source.title} tables from the schema {copied.schema} to {out}.")
    if copied.left_out:
        print(f"Optional, and absent or withheld: {', '.join(copied.left_out)}.")
