"""How far a test patient's day shares its diagnoses with the nearest other patients."""

from __future__ import annotations

import numpy as np
import pyarrow.compute as pc
import scipy
from numpy.typing import NDArray

from ehrvec.models.embedding.search import CosineIndex, Patients, unit_rows
from ehrvec.pipeline.analysis.intervals import PatientMeans
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.engine import Files, Tree, Work
from ehrvec.pipeline.matrices import token_matrix, vector_rows
from ehrvec.sql import Sql

NEIGHBOURS = 5
MOST_ASKERS, MOST_ANSWERS = 1000, 50_000
_DAYS = Sql("analysis/similarity/judged_days")
_RANDOM_DAYS = 100
_QUERIES_AT_ONCE = 128

Rows = NDArray[np.intp]


def measure_search(work: Work, tables: dict[str, Files], embedding: Files, draws: int, seed: int) -> Tree:
    with connect(work, tables, most_askers=MOST_ASKERS, most_answers=MOST_ANSWERS) as database:
        days = database.arrow(_DAYS)
    subjects = days["subject_id"].to_numpy()
    asking, answering = (np.flatnonzero(days[role].to_numpy()) for role in ("asks", "answers"))
    candidates = Patients(subjects[answering])
    if not len(asking) or len(candidates.ids) <= NEIGHBOURS:
        return {}

    vocabulary = embedding.read()
    drugs = token_matrix(days["drugs"], vocabulary["token"].combine_chunks()).astype(np.float32)
    units = unit_rows(drugs @ vector_rows(vocabulary["vector"]))
    askers = subjects[asking].tolist()
    by_vector = CosineIndex([units[answering]], subjects[answering]).search(units[asking], NEIGHBOURS, askers)
    all_drugs = token_matrix(days["drugs"], pc.unique(pc.list_flatten(days["drugs"])))
    found = {
        "treatment_vectors": np.array([hits.rows for hits in by_vector]),
        "tf_idf": _by_tf_idf(all_drugs, asking, answering, candidates, askers),
        "random": _at_random(candidates, askers, seed),
    }

    diagnoses = token_matrix(days["diagnoses"], pc.unique(pc.list_flatten(days["diagnoses"])))
    overlaps = {method: _jaccard(diagnoses, asking, answering[rows]) for method, rows in found.items()}
    averaging = PatientMeans(subjects[asking], draws, seed)
    patients = averaging.patients

    def summary(top: int) -> Tree:
        means = {
            method: averaging.of(overlap[:, : None if method == "random" else top].mean(axis=1))
            for method, overlap in overlaps.items()
        }
        gaps = {f"gap_to_{other}": means["treatment_vectors"] - means[other] for other in ("tf_idf", "random")}
        return {name: averaging.tagged(drawn) for name, drawn in (means | gaps).items()}

    return {
        "search": {
            "patients": count(patients),
            "days": count(len(asking), patients),
            "candidate_days": count(len(answering), len(candidates.ids)),
            "nearest": summary(1),
            "nearest_five": summary(NEIGHBOURS),
        }
    }


def _by_tf_idf(
    drugs: scipy.sparse.csr_array, asking: Rows, answering: Rows, candidates: Patients, askers: list[int]
) -> Rows:
    """It reads every drug, even those too rare for a vector, and takes its weights from the days that it searches."""
    weighted = scipy.sparse.csr_array(drugs * (1 + np.log((1 + len(answering)) / (1 + drugs[answering].sum(axis=0)))))
    units = scipy.sparse.csr_array(weighted / np.sqrt(weighted.power(2).sum(axis=1))[:, None], dtype=np.float32)
    pool, rows = units[answering], []
    for first in range(0, len(asking), _QUERIES_AT_ONCE):
        batch = slice(first, first + _QUERIES_AT_ONCE)
        scores = np.ascontiguousarray((pool @ units[asking[batch]].toarray().T).T)
        rows += [candidates.best(row, NEIGHBOURS, asker).rows for row, asker in zip(scores, askers[batch], strict=True)]
    return np.array(rows)


def _at_random(candidates: Patients, askers: list[int], seed: int) -> Rows:
    """Days of other patients. Like a search, this favours long stays, which have more diagnoses to share."""
    generator, rows = np.random.default_rng(seed), []
    for own in map(candidates.rows_of, askers):
        drawn = generator.integers(candidates.bounds[-1] - len(own), size=_RANDOM_DAYS)
        rows.append(np.where(drawn < own.start, drawn, drawn + len(own)))
    return np.array(rows)


def _jaccard(sets: scipy.sparse.csr_array, rows: Rows, others: Rows) -> NDArray[np.float64]:
    """Of each of `rows` with each entry in its row of `others`."""
    left, right = sets[rows.repeat(others.shape[1])], sets[others.ravel()]
    shared = left.multiply(right).sum(axis=1)
    return np.asarray(shared / (left.sum(axis=1) + right.sum(axis=1) - shared)).reshape(others.shape)
