"""Simulates patients chunk by chunk into an extract, and publishes it whole."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.synth import mimic3, mimic4, omop, omop_concepts, profiles
from ehrvec.pipeline.synth.csv_folder import CsvFolder, dates
from ehrvec.pipeline.synth.draws import Array
from ehrvec.pipeline.synth.records import Chunk, simulate

Format = Literal["mimic3", "mimic4", "omop"]

CHUNK_PATIENTS = 5000
"""Bounds the memory. Each chunk has its own random stream, so another size gives other extracts."""

_TRUTH = pa.schema([("subject_id", pa.int64()), ("index_date", pa.date32()), ("risk", pa.float64())])
_README = """\
SYNTHETIC DATA. No row describes a real person, and no result on it says anything about real patients.

Written by: ehrvec synth
Format: {format}
Patients: {patients}
Seed: {seed}

truth/true_risk.parquet holds the true probability of each sample's label in the task `{task}`.
"""


@dataclass(frozen=True)
class _Source:
    profile: profiles.Profile
    task: str
    write_dictionaries: Callable[[CsvFolder], None]
    write_chunk: Callable[[CsvFolder, Generator, Chunk], Array]


_SOURCES = {
    "mimic3": _Source(profiles.MIMIC3, "readmission", mimic3.write_dictionaries, mimic3.write_chunk),
    "mimic4": _Source(profiles.MIMIC4, "readmission", mimic4.write_dictionaries, mimic4.write_chunk),
    "omop": _Source(profiles.OMOP, "hospitalization", omop_concepts.write_concepts, omop.write_chunk),
}


def write_extract(
    out: Path, format: Format, patients: int, seed: int = 0, progress: Callable[[int, int], None] | None = None
) -> None:
    """Write a synthetic raw extract to `out`, which must be new or an empty folder.

    The same arguments give the same bytes. `progress` is called with the patients done and their total. If writing
    fails or is interrupted, `out` is left as it was.
    """
    if format not in _SOURCES:
        raise EhrvecError(f"Unknown format {format!r}. Choose one of {', '.join(_SOURCES)}.")
    for name, value, least in (("number of patients", patients, 1), ("seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise EhrvecError(f"The {name} must be a whole number of {least} or more, not {value!r}.")

    try:
        target = Path(out).resolve()
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise EhrvecError(f"{out} exists and is not an empty folder. Name a new folder: nothing is overwritten.")
        if target == Path.cwd():
            # Renaming over it would leave the user's shell in a deleted folder.
            raise EhrvecError(f"{out} is the working folder. Name a new folder inside it, such as `extract`.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.partial-", dir=target.parent) as scratch:
            # A temporary folder is private to its owner; one made inside it has the usual permissions.
            draft = Path(scratch) / "extract"
            _write_tables(draft, _SOURCES[format], patients, seed, progress)
            readme = _README.format(format=format, patients=patients, seed=seed, task=_SOURCES[format].task)
            (draft / "README.txt").write_text(readme, encoding="utf-8", newline="\n")
            if target.exists():
                target.rmdir()
            draft.rename(target)
    except OSError as error:
        raise EhrvecError(
            f"{out}: cannot write the extract: {error.strerror or error}. Name a new folder in a place that you can "
            "write to and that has room."
        ) from error


def _write_tables(
    root: Path, source: _Source, patients: int, seed: int, progress: Callable[[int, int], None] | None
) -> None:
    (root / "truth").mkdir(parents=True)
    if progress:
        progress(0, patients)
    with CsvFolder(root) as folder, pq.ParquetWriter(root / "truth" / "true_risk.parquet", _TRUTH) as truth:
        source.write_dictionaries(folder)
        for first in range(0, patients, CHUNK_PATIENTS):
            size = min(CHUNK_PATIENTS, patients - first)
            rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[first]))
            chunk = simulate(rng, source.profile, first, size)
            subject_id = source.write_chunk(folder, rng, chunk)
            samples = np.sort(chunk.timelines.samples, order=["patient", "index"])
            columns = [subject_id[samples["patient"]], dates(samples["index"]), samples["risk"].copy()]
            truth.write_table(pa.table(columns, schema=_TRUTH))
            if progress:
                progress(first + size, patients)
