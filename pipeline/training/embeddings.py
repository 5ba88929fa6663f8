"""The two embeddings."""

from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import count, number
from ehrvec.pipeline.engine import WHOLE, Files, Job, Plan, Skip, Tree, Work, job, seed_for, stage
from ehrvec.pipeline.matrices import vector_column
from ehrvec.pipeline.records import EmbeddingFit, SplitCounts, rows_of
from ehrvec.pipeline.training.corpora import Corpus, EmbeddingInputs, treatment_inputs, visit_inputs
from ehrvec.sql import Sql

VECTORS = "vectors.txt"
_TOKEN_USE, _VOCABULARY = Sql("training/token_use"), Sql("training/vocabulary")
_embedding = partial(stage, record=EmbeddingFit, kinds=("pytorch", "gensim"), kept_as="fit")


@_embedding("daily_contexts", "splits", "glossary", settings=("treatment_embeddings", "seed"))
def treatment_embeddings(plan: Plan) -> list[Job]:
    """Vectors of drugs and diagnosis categories, learned from the training patients' days."""
    if not rows_of(plan["daily_contexts"]):
        raise Skip("the extract has no drugs")
    return _fit(plan, treatment_inputs(plan))


@_embedding("visit_contexts", "splits", "glossary", settings=("visit_embeddings", "seed"))
def visit_embeddings(plan: Plan) -> list[Job]:
    """Vectors of diagnoses, procedures and drugs, learned from the training patients' visits."""
    return _fit(plan, visit_inputs(plan))


def minimum_patients(training_patients: int) -> int:
    return min(50, max(3, ceil(training_patients / 200)))


def _fit(plan: Plan, inputs: EmbeddingInputs) -> list[Job]:
    minimum = inputs.settings.minimum_patients or minimum_patients(number(SplitCounts.of(plan).train))
    return [job("fit", _train, inputs, plan.tables("glossary"), minimum, seed_for(plan.settings.seed, "embedding"))]


def _train(work: Work, inputs: EmbeddingInputs, names: dict[str, Files], minimum: int, seed: int) -> Tree:
    with connect(work, names, minimum_patients=minimum) as database:
        database.connection.register("token_use", pa.concat_tables(work.map(_token_use, inputs.corpora)))
        vocabulary = database.arrow(_VOCABULARY)
    if len(vocabulary) < 2:
        raise Skip(f"fewer than two codes are shared by {minimum} training patients")

    vectors = inputs.vectors(work, vocabulary, seed)
    pq.write_table(vocabulary.append_column("vector", vector_column(vectors)), work.folder / WHOLE)
    _write_word2vec(work.folder / VECTORS, vocabulary["token"].to_pylist(), vectors)
    return {"rows": count(len(vocabulary), vocabulary["patients"][0].as_py()), "minimum_patients": minimum}


def _token_use(work: Work, corpus: Corpus) -> pa.Table:
    with corpus.opened(work) as database:
        return database.arrow(_TOKEN_USE)


def _write_word2vec(path: Path, tokens: list[str], vectors: NDArray[np.float32]) -> None:
    # Nine digits bring a float32 back exactly.
    numbers = " %.9g" * vectors.shape[1] + "\n"
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{len(tokens)} {vectors.shape[1]}\n")
        for token, vector in zip(tokens, vectors, strict=True):
            file.write("_".join(token.split()) + numbers % tuple(vector.tolist()))
