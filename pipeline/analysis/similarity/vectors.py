"""A vector for each patient-day, and one for each patient."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.pipeline.analysis.similarity.stored import write_vectors
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import Tagged, count
from ehrvec.pipeline.engine import Files, Job, Plan, Tree, Work, job, stage
from ehrvec.pipeline.features.feature_table import as_samples
from ehrvec.pipeline.matrices import token_matrix, vector_rows
from ehrvec.pipeline.records import VectorCounts, rows_of
from ehrvec.pipeline.training.fits import fit_files
from ehrvec.sql import Sql


@stage("treatment_embeddings", "daily_contexts", record=VectorCounts, kinds=("numpy",))
def treatment_vectors(plan: Plan) -> list[Job]:
    """One row a patient and day: the mean vector of that day's drugs. A day with no known drug has none."""
    embedding = plan["treatment_embeddings"].table()
    return [
        job(f"bucket {at}", _average, embedding, plan["daily_contexts"].table(at), at) for at in range(plan.buckets)
    ]


def _average(work: Work, embedding: Files, contexts: Files, bucket: int) -> Tree:
    vocabulary, days = embedding.read(), contexts.read()
    vectors = vector_rows(vocabulary["vector"])
    # A drug that was never seen with another code has a zero vector, which says nothing.
    learned = vectors.any(axis=1)
    held = token_matrix(days["drugs"], vocabulary["token"].combine_chunks().filter(learned)).astype(np.float32)
    listed, known = pc.list_value_length(days["drugs"]).to_numpy(), np.diff(held.indptr).astype(np.int32)
    kept, subjects = known > 0, days["subject_id"].to_numpy()
    means = (held @ vectors[learned])[kept] / known[kept, None].astype(np.float32)
    rows = days.append_column("unknown_drugs", pa.array(listed - known)).filter(kept)
    write_vectors(work.folder, bucket, rows, means)

    def total(by_day: np.ndarray) -> Tagged:
        return count(int(by_day.sum()), len(np.unique(subjects[by_day > 0])))

    return {
        "rows": total(kept),
        "days_without_vector": total(~kept),
        "drug_days": total(listed),
        "unknown_drug_days": total(listed - known),
    }


@stage("patient2vec", "bundle", "features", "visit_windows", kinds=("pytorch",), parallel=False)
def patient_vectors(plan: Plan) -> list[Job]:
    """One row a patient: what Patient2Vec's last layer reads for their latest sample, ready for a model of your own."""
    weights, size = plan["patient2vec"].files(fit_files(0)[0]), rows_of(plan["bundle"])
    latest = Sql("analysis/similarity/latest_samples")
    return [
        job(f"bucket {at}", _represent, weights, latest, plan.tables("features", "visit_windows", bucket=at), size, at)
        for at in range(plan.buckets)
    ]


def _represent(
    work: Work, weights: Files, select: Sql, tables: dict[str, Files], vocabulary_size: int, bucket: int
) -> Tree:
    from ehrvec.models.patient2vec import Patient2Vec

    with connect(work, tables) as database:
        latest = database.arrow(select)
    encoded = tables["features"].read()
    encoded = encoded.take(pc.index_in(latest["sample_id"], encoded["sample_id"]))
    vectors = Patient2Vec.load(weights.paths[0]).transform(as_samples(encoded, vocabulary_size))
    write_vectors(work.folder, bucket, latest, vectors)
    return {"rows": count(len(latest))}
