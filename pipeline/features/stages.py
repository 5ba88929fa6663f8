"""Fitting the bundle on training patients, and passing every sample through it."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy
from numpy.typing import NDArray

from ehrvec.models.samples import Samples
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.training.exported import BUNDLE, frozen_model, info_of, is_validated
from ehrvec.pipeline.features.fitted import Features
from ehrvec.pipeline.training.embeddings import visit_embeddings
from ehrvec.pipeline.features.known_codes import CHECKS, known_codes, require_known
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Files, Output, bucket_file
from ehrvec.pipeline.engine.stage import Job, Plan, Skip, job, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.cohort.stages import care_counts, cohort, visit_windows
from ehrvec.pipeline.vectors import vector_column, vector_rows

IDENTIFYING = ["sample_id", "subject_id", "index_date", "label", "split"]
SPLITS = ("train", "validation", "test")


@stage("models", deps=(visit_embeddings, cohort, frozen_model), kinds=("numpy",), runs_after_skips=True)
def bundle(plan: Plan) -> list[Job]:
    """What features are made with: the vocabulary, standardised vectors, groups and scaling, from training patients."""
    if is_validated(plan[frozen_model]):
        if "test" not in plan[cohort].statistics:
            raise Skip("the cohort has no samples")
        return [job("frozen", _take_bundle, plan[frozen_model].files(*BUNDLE))]
    if plan[visit_embeddings].skipped:
        raise Skip(plan[visit_embeddings].skipped)
    training = plan[cohort].statistics.get("train")
    if not training:
        raise Skip("the cohort has no training samples")
    if not ("positive" in training and "negative" in training):
        raise Skip(f"{'every' if 'positive' in training else 'no'} training sample has the outcome")
    return [job("fit", _fit_bundle, plan[visit_embeddings].table(), plan[cohort].table())]


def _fit_bundle(work: Work, embedding: Files, samples: Files) -> Tree:
    return _saved(
        Features.fit(embedding.read(), samples.read(["sample_id", "age", "sex", "prior_stay"], split="train")), work
    )


def _take_bundle(work: Work, frozen: Files) -> Tree:
    return _saved(Features.load(frozen.folder), work)


def _saved(fitted: Features, work: Work) -> Tree:
    fitted.save(work.folder)
    return {"rows": count(len(fitted.vocabulary))}


def _review_features(plan: Plan, work: Work, table: Output) -> Tree:
    frozen = plan.lineage["frozen_model"]
    info = info_of(frozen)
    return require_known(table.statistics, info) if info and is_validated(frozen) else table.statistics


@stage(
    "models",
    deps=(bundle, cohort, visit_windows, care_counts),
    settings=("task",),
    kinds=("numpy",),
    checks=tuple(check.only_if(lambda plan, table: is_validated(plan.lineage["frozen_model"])) for check in CHECKS),
    review=_review_features,
)
def features(plan: Plan) -> list[Job]:
    """One row a sample: its codes by window as positions in the vocabulary, and its scaled age, sex and prior stay."""
    fitted, window_count = plan[bundle].files(*BUNDLE), plan.settings.task.window_count
    inputs = cohort, visit_windows, care_counts
    return [
        job(f"bucket {at}", _encode, fitted, [plan[table].table(at) for table in inputs], window_count, at)
        for at in range(plan.buckets)
    ]


def _encode(work: Work, fitted: Files, inputs: list[Files], window_count: int, bucket: int) -> Tree:
    known = Features.load(fitted.folder)
    rows, windows, care = (files.read() for files in inputs)
    table = as_table(rows.select(IDENTIFYING), known.encode(rows, windows, care, window_count))
    with pq.ParquetWriter(work.folder / bucket_file(bucket), table.schema) as file:
        for split in SPLITS:  # A row group each, since a side is read at a time.
            file.write_table(table.filter(pc.equal(table["split"], split)))
    patients = pc.count_distinct(rows["subject_id"]).as_py()
    return {"rows": count(len(rows), patients), "known_codes": known_codes(rows, windows, known)}


def as_table(rows: pa.Table, samples: Samples) -> pa.Table:
    """`rows` with a model's input as further columns. `as_samples` is the way back."""
    assert samples.utilisation is not None
    matrix = samples.windows
    starts = pa.array(matrix.indptr[:: samples.window_count], pa.int64())
    columns = {
        "static": vector_column(samples.static),
        "utilisation": vector_column(samples.utilisation),
        "window_sizes": vector_column(np.diff(matrix.indptr).astype(np.int32).reshape(-1, samples.window_count)),
        "codes": pa.LargeListArray.from_arrays(starts, matrix.indices.astype(np.int32)),
        "counts": pa.LargeListArray.from_arrays(starts, matrix.data),
    }
    return pa.table({name: rows[name] for name in rows.column_names} | columns)


def load_features(files: Files, vocabulary_size: int, split: str) -> tuple[pa.Table, Samples]:
    """One side's samples, in an order that does not depend on the buckets."""
    rows = files.read([*IDENTIFYING, "window_sizes"], split=split)
    order = pc.sort_indices(rows, [("subject_id", "ascending"), ("index_date", "ascending")]).to_numpy()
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
        for name in ("static", "utilisation"):
            values = getattr(part, name)
            dense.setdefault(name, np.empty((len(rows), values.shape[1]), np.float32))[at] = values
    windows = scipy.sparse.csr_array((counts, codes, starts), shape=(sizes.size, vocabulary_size))
    return rows, Samples(windows, window_count=window_count, **dense)


def as_samples(table: pa.Table, vocabulary_size: int) -> Samples:
    """Rows of `features` as a model's input."""
    counts, codes = (pc.list_flatten(table[name]).to_numpy() for name in ("counts", "codes"))
    sizes = vector_rows(table["window_sizes"])
    windows = scipy.sparse.csr_array((counts, codes, _starts(sizes)), shape=(sizes.size, vocabulary_size))
    return Samples(windows, vector_rows(table["static"]), sizes.shape[1], vector_rows(table["utilisation"]))


def _starts(sizes: NDArray[np.int32]) -> NDArray[Any]:
    """As narrow as they can be, since scipy widens a matrix's codes to match."""
    starts = np.zeros(sizes.size + 1, np.int32 if sizes.sum() < 2**31 else np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
