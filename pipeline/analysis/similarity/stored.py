"""A table of vectors that is quick to search: small row groups, and beside it the unit vectors as a bare matrix."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ehrvec.models.embedding.search import CosineIndex, Vectors, unit_rows
from ehrvec.pipeline.engine import Files, bucket_file
from ehrvec.pipeline.matrices import vector_column, vector_rows

_ROWS_A_GROUP = 2048


def write_vectors(folder: Path, bucket: int, rows: pa.Table, vectors: Vectors) -> None:
    """`rows` are sorted by patient. A search maps the matrix and need not decode the table."""
    path = folder / bucket_file(bucket)
    repeating = [f"{name}.list.element" for name in ("drugs", "diagnoses", "diagnosis_codes")]
    packing = dict.fromkeys([*rows.column_names, *repeating], "snappy") | {"vector.list.element": "none"}
    table = rows.append_column("vector", vector_column(vectors))
    pq.write_table(table, path, _ROWS_A_GROUP, use_dictionary=repeating, compression=packing, write_statistics=False)
    np.save(_matrix_file(path), unit_rows(vectors))


def _matrix_file(table: Path) -> Path:
    return table.with_name(f"_{table.stem}.npy")


class StoredVectors:
    """All buckets of such a table, with their rows numbered through."""

    def __init__(self, files: Files) -> None:
        self._paths = files.paths
        self._files = [pq.ParquetFile(path) for path in files.paths]
        self._starts = np.cumsum([0, *(file.metadata.num_rows for file in self._files)])

    @cached_property
    def index(self) -> CosineIndex:
        filled = [(path, file) for path, file in zip(self._paths, self._files, strict=True) if file.metadata.num_rows]
        owners = [np.from_dlpack(file.read(["subject_id"])["subject_id"].combine_chunks()) for _, file in filled]
        return CosineIndex(
            [_units(path, file) for path, file in filled], np.concatenate([np.empty(0, np.int64), *owners])
        )

    def rows(self, numbers: Sequence[int], columns: Sequence[str]) -> list[dict[str, Any]]:
        """These rows, in this order. Each row group is read once."""
        wanted: dict[tuple[int, int], list[tuple[int, int]]] = {}
        for position, number in enumerate(numbers):
            file = int(np.searchsorted(self._starts, number, side="right")) - 1
            group, offset = divmod(int(number - self._starts[file]), _ROWS_A_GROUP)
            wanted.setdefault((file, group), []).append((position, offset))
        found: dict[int, dict[str, Any]] = {}
        for (file, group), places in wanted.items():
            table = self._files[file].read_row_group(group, list(columns), use_threads=False)
            found |= {position: table.slice(offset, 1).to_pylist()[0] for position, offset in places}
        return [found[position] for position in range(len(numbers))]


def _units(path: Path, file: pq.ParquetFile) -> Vectors:
    if _matrix_file(path).exists():
        return np.asarray(np.load(_matrix_file(path), mmap_mode="r"))
    # In format 1, patient vectors may be stored without their matrix.
    return unit_rows(vector_rows(file.read(["vector"])["vector"]))
