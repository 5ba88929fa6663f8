"""A model's input as rows of the table `features`, and back."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy
from numpy.typing import NDArray

from ehrvec.models.samples import Samples
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import Files, Tree, Work, bucket_file
from ehrvec.pipeline.features.fitted_features import Features, samples_in_fold
from ehrvec.pipeline.features.known_codes import known_codes
from ehrvec.pipeline.matrices import vector_column, vector_rows

IDENTIFYING = ["sample_id", "subject_id", "index_date", "label", "split"]
SAMPLE_ORDER = [("subject_id", "ascending"), ("index_date", "ascending"), ("sample_id", "ascending")]


def write_features(
    work: Work, fitted: Files, inputs: list[Files], window_count: int, bucket: int, held_out: int | None
) -> Tree:
    """`inputs` are one bucket's samples, windows, counts of care and clinical scores."""
    features = Features.load(fitted.folder)
    rows, windows, care, scores = (files.read() for files in inputs)
    samples = features.transform(rows, windows, care, scores, window_count)
    table = with_features(samples_in_fold(rows, held_out).select(IDENTIFYING), samples)
    with pq.ParquetWriter(work.folder / bucket_file(bucket), table.schema) as file:
        for split in table["split"].unique():  # A row group each, since a split is read at a time.
            file.write_table(table.filter(pc.is_in(table["split"], pa.array([split.as_py()], pa.string()))))
    patients = pc.count_distinct(rows["subject_id"]).as_py()
    return {"rows": count(len(rows), patients), "known_codes": known_codes(rows, windows, features)}


def sample_rows(files: Files, split: str) -> pa.Table:
    """Those of `load_features`, without the features."""
    return files.read(IDENTIFYING, split=split).sort_by(SAMPLE_ORDER)


def with_features(rows: pa.Table, samples: Samples) -> pa.Table:
    """`rows` with a model's input as further columns. `as_samples` is the way back."""
    assert samples.utilisation is not None
    assert samples.scores is not None
    matrix = samples.windows
    starts = pa.array(matrix.indptr[:: samples.window_count], pa.int64())
    columns = {
        "static": vector_column(samples.static),
        "utilisation": vector_column(samples.utilisation),
        "scores": vector_column(samples.scores),
        "window_sizes": vector_column(np.diff(matrix.indptr).astype(np.int32).reshape(-1, samples.window_count)),
        "codes": pa.LargeListArray.from_arrays(starts, matrix.indices.astype(np.int32)),
        "counts": pa.LargeListArray.from_arrays(starts, matrix.data),
    }
    return pa.table({name: rows[name] for name in rows.column_names} | columns)


def load_features(files: Files, vocabulary_size: int, split: str) -> tuple[pa.Table, Samples]:
    """One split's samples, in an order that does not depend on the buckets."""
    rows = files.read([*IDENTIFYING, "window_sizes"], split=split)
    order = pc.sort_indices(rows, SAMPLE_ORDER).to_numpy()
    sizes, rows = vector_rows(rows["window_sizes"])[order], rows.select(IDENTIFYING).take(order)
    window_count, starts = sizes.shape[1], _starts(sizes)

    # Each bucket goes straight to its places, so that the codes are never held twice.
    codes, counts = np.empty(starts[-1], starts.dtype), np.empty(starts[-1], np.float32)
    dense: dict[str, NDArray[np.float32]] = {}
    places = np.argsort(order)
    for table in files.each(split=split):
        part, (at, places) = as_samples(table, vocabulary_size), np.split(places, [len(table)])
        own = part.windows.indptr[::window_count]
        entries = np.arange(own[-1]) + (starts[at * window_count] - own[:-1]).repeat(np.diff(own))
        codes[entries], counts[entries] = part.windows.indices, part.windows.data
        for name in ("static", "utilisation", "scores"):
            if (values := getattr(part, name)) is not None:
                dense.setdefault(name, np.empty((len(rows), values.shape[1]), np.float32))[at] = values
    windows = scipy.sparse.csr_array((counts, codes, starts), shape=(sizes.size, vocabulary_size))
    return rows, Samples(windows, window_count=window_count, **dense)


def as_samples(table: pa.Table, vocabulary_size: int) -> Samples:
    """Rows of `features` as a model's input."""
    counts, codes = (pc.list_flatten(table[name]).to_numpy() for name in ("counts", "codes"))
    sizes = vector_rows(table["window_sizes"])
    windows = scipy.sparse.csr_array((counts, codes, _starts(sizes)), shape=(sizes.size, vocabulary_size))
    scores = vector_rows(table["scores"]) if "scores" in table.column_names else None  # Format 1 has none.
    return Samples(windows, vector_rows(table["static"]), sizes.shape[1], vector_rows(table["utilisation"]), scores)


def _starts(sizes: NDArray[np.int32]) -> NDArray[Any]:
    """As narrow as they can be, since scipy widens a matrix's codes to match."""
    starts = np.zeros(sizes.size + 1, np.int32 if sizes.sum() < 2**31 else np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
