"""A folder of gzipped CSV tables that grow chunk by chunk, and the column types that go into them."""

import gzip
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.random import Generator

from ehrvec.pipeline.synth.draws import Array, zipf

MARKER = "ehrvec_synthetic"
"""The last column of the patient table, by which an extract is known to be synthetic."""


class CsvFolder(ExitStack):
    """Leaving the context closes every table."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self._files: dict[str, gzip.GzipFile] = {}
        self._written: Counter[str] = Counter()

    def next_ids(self, table: str, size: int) -> Array:
        """The row numbers, from 1, of the next `size` rows of a table."""
        return self._written[table] + 1 + np.arange(size)

    def append(self, table: str, columns: Mapping[str, Any], *, quoted: bool = False, upper: bool = False) -> None:
        """Add rows. A column is an array, or one value or `None` for all rows; the first must be an array."""
        size = len(next(iter(columns.values())))
        if table not in self._files:
            path = self._root / f"{table}.csv.gz"
            path.parent.mkdir(exist_ok=True)
            # A time in the gzip header would make two runs of one seed differ.
            self._files[table] = self.enter_context(gzip.GzipFile(path, "wb", compresslevel=1, mtime=0))
            header = ",".join(f'"{name.upper()}"' if upper else name for name in columns)
            self._files[table].write(f"{header}\n".encode())
        arrays = {
            name: pa.repeat(values, size) if values is None or isinstance(values, int | str) else values
            for name, values in columns.items()
        }
        options = pyarrow.csv.WriteOptions(
            include_header=False, batch_size=8192, quoting_style="needed" if quoted else "none"
        )
        pyarrow.csv.write_csv(pa.table(arrays), self._files[table], options)
        self._written[table] += size


def dates(days: Array, missing: Array | None = None) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32(), mask=missing)


def timestamps(seconds: Array, missing: Array | None = None) -> pa.Array:
    return pa.array(seconds.astype(np.int64), pa.timestamp("s"), mask=missing)


def looked_up(values: Sequence[Any] | pa.Array, positions: Array, missing: Array | None = None) -> pa.Array:
    return pa.array(values).take(pa.array(positions.astype(np.int64), mask=missing))


def one_of(rng: Generator, values: Sequence[str | None], size: int) -> pa.Array:
    """A filler column, in which earlier values are more frequent."""
    return looked_up(values, zipf(rng, len(values), size, offset=0.3))
