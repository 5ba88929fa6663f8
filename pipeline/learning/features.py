"""Fitting the bundle on training patients, and passing every sample through it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from ehrvec.models.samples import Samples
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.learning.bundle import FILES, Bundle
from ehrvec.pipeline.learning.embeddings import visit_embeddings
from ehrvec.pipeline.learning.ragged import vector_column, vector_rows
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Files, bucket_file
from ehrvec.pipeline.store.stage import Job, Plan, Skip, job, stage
from ehrvec.pipeline.store.work import Work
from ehrvec.pipeline.tables.cohort import cohort, visit_windows

IDENTIFYING = ["sample_id", "subject_id", "index_date", "label", "split"]


@stage("models", deps=(visit_embeddings, cohort), kinds=("numpy",))
def bundle(plan: Plan) -> list[Job]:
    """What features are made with: the vocabulary, standardised vectors, groups and scaling, from training patients."""
    training = plan[cohort].facts.get("train")
    if not training:
        raise Skip("the cohort has no training samples")
    if not ("positive" in training and "negative" in training):
        raise Skip(f"{'every' if 'positive' in training else 'no'} training sample has the outcome")
    return [job("fit", _fit_bundle, plan[visit_embeddings].table(), plan[cohort].table())]


def _fit_bundle(work: Work, embedding: Files, samples: Files) -> Facts:
    fitted = Bundle.fit(embedding.read(), samples.read(split="train"))
    fitted.save(work.folder)
    patients = fitted.vocabulary["patients"][0].as_py()
    return {"rows": count(len(fitted.vocabulary), patients), "groups": count(int(fitted.groups.max()) + 1, patients)}


@stage("models", deps=(bundle, cohort, visit_windows), settings=("task",), kinds=("numpy",))
def features(plan: Plan) -> list[Job]:
    """One row a sample: its codes by window as positions in the vocabulary, and its scaled age, sex and prior stay."""
    fitted, window_count = plan[bundle].files(*FILES), plan.settings.task.window_count
    return [
        job(f"bucket {at}", _encode, fitted, plan[cohort].table(at), plan[visit_windows].table(at), window_count, at)
        for at in range(plan.buckets)
    ]


def _encode(work: Work, fitted: Files, samples: Files, windows: Files, window_count: int, bucket: int) -> Facts:
    rows = samples.read()
    encoded = Bundle.load(fitted.folder).encode(rows, windows.read(), window_count)
    matrix = encoded.windows
    starts = pa.array(matrix.indptr[::window_count], pa.int64())
    columns = {
        "static": vector_column(encoded.static),
        "window_sizes": vector_column(np.diff(matrix.indptr).astype(np.int32).reshape(-1, window_count)),
        "codes": pa.LargeListArray.from_arrays(starts, matrix.indices.astype(np.int32)),
        "counts": pa.LargeListArray.from_arrays(starts, matrix.data),
    }
    pq.write_table(pa.table({name: rows[name] for name in IDENTIFYING} | columns), work.folder / bucket_file(bucket))
    return {"rows": count(len(rows), pc.count_distinct(rows["subject_id"]).as_py())}


def load_features(files: Files, vocabulary_size: int, split: str) -> tuple[pa.Table, Samples]:
    """One side's samples, in an order that does not depend on the buckets."""
    table = files.read(split=split).sort_by([("subject_id", "ascending"), ("index_date", "ascending")])
    counts, codes, sizes = (pc.list_flatten(table[name]).to_numpy() for name in ("counts", "codes", "window_sizes"))
    windows = csr_array((counts, codes, np.append(0, sizes.cumsum())), shape=(len(sizes), vocabulary_size))
    return table.select(IDENTIFYING), Samples(
        windows, vector_rows(table["static"]), table["window_sizes"].type.list_size
    )
