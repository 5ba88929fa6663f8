"""Streaming tables into a Parquet extract, which appears whole or not at all."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.pipeline.engine import Progress
from ehrvec.pipeline.engine.access import restrict
from ehrvec.pipeline.engine.disk import file_faults, flush
from ehrvec.pipeline.engine.initialising import ignore_in_git
from ehrvec.pipeline.engine.work import no_progress
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.loading import expanded
from ehrvec.pipeline.sources.snapshot.selection import Selection, select
from ehrvec.pipeline.sources.snapshot.server import transaction
from ehrvec.pipeline.temporary import private_folder


def write_snapshot(
    url: str,
    out: Path | str,
    schema: str | None = None,
    vocabulary_schema: str | None = None,
    progress: Progress = no_progress,
) -> Selection:
    """Copy what ehrvec reads of a MIMIC or OMOP schema, as it is at one moment. Returns what was copied.

    Args:
        url: A libpq URL. It is neither stored nor shown.
        out: A new or empty folder. Only its owner can read it.
        schema: Needed if several hold MIMIC or OMOP.
        vocabulary_schema: Where OMOP's concept tables are, if not beside the others.
        progress: Hears of each finished table.
    """
    target = expanded(Path(out)).resolve()
    with transaction(url) as server, file_faults(target):
        if target == Path.cwd() or (target.exists() and (not target.is_dir() or any(target.iterdir()))):
            raise EhrvecError(f"{out} is in use. Name a new folder: nothing is overwritten.")
        selection = select(server, schema, vocabulary_schema)
        # This finds a missing permission before hours of copying. It also locks each table against TRUNCATE, from
        # which a transaction's snapshot does not shield it.
        for name, query in selection.queries.items():
            server.table(f"{query} LIMIT 0", name)

        target.parent.mkdir(parents=True, exist_ok=True)
        with private_folder(target.parent) as scratch:
            draft = scratch / "extract"
            draft.mkdir()
            ignore_in_git(draft)
            for done, (name, query) in enumerate(selection.queries.items(), 1):
                _write(server.batches(query, name), draft / f"{name}.parquet")
                progress(done, len(selection.queries))
            restrict([draft, *draft.iterdir()], group=False)
            draft.rename(target)
    return selection


def _write(batches: Iterator[pa.RecordBatch], path: Path) -> None:
    with pq.ParquetWriter(path, next(batches).schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)
    flush(path)
