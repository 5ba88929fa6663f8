"""Code vectors from the contexts of training patients."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy
from numpy.typing import NDArray

from ehrvec.models.embedding.pairs import pair_counts
from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.disclosure import count, number
from ehrvec.pipeline.training.exported import is_validated
from ehrvec.pipeline.features.ragged import token_matrix
from ehrvec.pipeline.settings.learning import Embedding
from ehrvec.pipeline.engine.manifest import Tree, seed_for
from ehrvec.pipeline.engine.output import WHOLE, Files
from ehrvec.pipeline.engine.stage import Job, Plan, Skip, Stage, job, stage
from ehrvec.pipeline.engine.work import Work
from ehrvec.pipeline.tables.codes import glossary
from ehrvec.pipeline.tables.common import splits
from ehrvec.pipeline.tables.contexts import daily_contexts, visit_contexts
from ehrvec.pipeline.vectors import vector_column
from ehrvec.sql import read_sql

if TYPE_CHECKING:
    from ehrvec.models.skipgram import SkipGram
    from ehrvec.models.word2vec import GensimSkipGram

VECTORS = "vectors.txt"


@dataclass(frozen=True)
class Corpus:
    """The contexts of one bucket."""

    file: str
    tables: dict[str, Files]
    with_diagnoses: bool

    @contextmanager
    def opened(self, work: Work) -> Iterator[Database]:
        with connect(work, self.tables, with_diagnoses=self.with_diagnoses) as database:
            database.create(self.file)
            database.create("training/training_contexts")
            yield database


@dataclass(frozen=True)
class Training:
    """All that an embedding is fitted from, but the seed."""

    corpora: list[Corpus]
    settings: Embedding
    joint: bool
    """Whether vectors of different kinds should be near when their codes occur together."""

    def vectors(self, work: Work, vocabulary: pa.Table, seed: int) -> NDArray[np.float32]:
        fitted = self._fitted(work, vocabulary, seed)
        vectors, paired = fitted.vectors_, fitted.vectors_.any(axis=1)
        if self.joint:
            # Input vectors alone are near when codes keep the same company. A drug taken for months and a diagnosis
            # made on one day do not, but each predicts the other, which the context vectors hold.
            vectors[paired] += fitted.context_vectors_[paired]
        elif paired.any():
            # All input vectors share a direction. Without it, cosines tell related codes from others better.
            vectors[paired] -= vectors[paired].mean(axis=0)
        return vectors

    def _fitted(self, work: Work, vocabulary: pa.Table, seed: int) -> SkipGram | GensimSkipGram:
        contexts = partial(_contexts, tokens=vocabulary["token"].combine_chunks())
        shape = {"dimensions": self.settings.dimensions, "negatives": self.settings.negatives, "random_state": seed}
        if self.settings.trainer == "gensim":
            from ehrvec.models.word2vec import GensimSkipGram

            keys, matrices = zip(*work.map(contexts, self.corpora), strict=True)
            in_order = pa.concat_tables(keys).to_pandas().sort_values(["subject_id", "day"]).index
            return GensimSkipGram(**shape).fit(scipy.sparse.vstack(matrices, format="csr")[in_order], work.progress)

        from ehrvec.models.skipgram import SkipGram

        pairs = sum(work.map(lambda share, corpus: pair_counts(contexts(share, corpus)[1]), self.corpora))
        return SkipGram(**shape).fit(pairs, vocabulary["contexts"].to_numpy(), work.progress)


def treatment_training(plan: Plan) -> Training:
    settings = plan.settings.treatment_embeddings
    corpora = _corpora(plan, daily_contexts, "training/contexts/daily", settings.with_diagnoses)
    return Training(corpora, settings, joint=True)


def visit_training(plan: Plan) -> Training:
    corpora = _corpora(plan, visit_contexts, "training/contexts/visit", True)
    return Training(corpora, plan.settings.visit_embeddings, joint=False)


_KINDS = ("pytorch", "gensim")


@stage("embeddings", deps=(daily_contexts, splits, glossary), settings=("treatment_embeddings", "seed"), kinds=_KINDS)
def treatment_embeddings(plan: Plan) -> list[Job]:
    """Vectors of drugs and diagnosis categories, learned from the training patients' days."""
    if not number(plan[daily_contexts].statistics["rows"]):
        raise Skip("the extract has no drugs")
    return _fit(plan, treatment_training(plan))


@stage("embeddings", deps=(visit_contexts, splits, glossary), settings=("visit_embeddings", "seed"), kinds=_KINDS)
def visit_embeddings(plan: Plan) -> list[Job]:
    """Vectors of diagnoses, procedures and drugs, learned from the training patients' visits."""
    return _fit(plan, visit_training(plan))


def minimum_patients(training_patients: int) -> int:
    return min(50, max(3, ceil(training_patients / 200)))


def _corpora(plan: Plan, contexts: Stage, file: str, with_diagnoses: bool) -> list[Corpus]:
    return [Corpus(file, plan.tables(contexts, splits, bucket=at), with_diagnoses) for at in range(plan.buckets)]


def _fit(plan: Plan, training: Training) -> list[Job]:
    if is_validated(plan.lineage["frozen_model"]):
        raise Skip("a model is being validated")
    training_patients = number(plan[splits].statistics.get("train", count(0)))
    minimum = training.settings.minimum_patients or minimum_patients(training_patients)
    return [job("fit", _train, training, plan.tables(glossary), minimum, seed_for(plan.settings.seed, "embedding"))]


def _train(work: Work, training: Training, names: dict[str, Files], minimum: int, seed: int) -> Tree:
    with connect(work, names, minimum_patients=minimum) as database:
        database.connection.register("token_use", pa.concat_tables(work.map(_token_use, training.corpora)))
        vocabulary = database.arrow(read_sql("training/vocabulary"))
    if len(vocabulary) < 2:
        raise Skip(f"fewer than two codes are shared by {minimum} training patients")

    vectors = training.vectors(work, vocabulary, seed)
    pq.write_table(vocabulary.append_column("vector", vector_column(vectors)), work.folder / WHOLE)
    _write_word2vec(work.folder / VECTORS, vocabulary["token"].to_pylist(), vectors)
    return {"rows": count(len(vocabulary), vocabulary["patients"][0].as_py()), "minimum_patients": minimum}


def _token_use(work: Work, corpus: Corpus) -> pa.Table:
    with corpus.opened(work) as database:
        return database.arrow(read_sql("training/token_use"))


def _contexts(work: Work, corpus: Corpus, tokens: pa.Array) -> tuple[pa.Table, scipy.sparse.csr_array]:
    with corpus.opened(work) as database:
        table = database.arrow("SELECT * FROM training_contexts")
    return table.drop_columns("codes"), token_matrix(table["codes"], tokens)


def _write_word2vec(path: Path, tokens: list[str], vectors: NDArray[np.float32]) -> None:
    # Nine digits bring a float32 back exactly.
    numbers = " %.9g" * vectors.shape[1] + "\n"
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{len(tokens)} {vectors.shape[1]}\n")
        for token, vector in zip(tokens, vectors, strict=True):
            file.write("_".join(token.split()) + numbers % tuple(vector.tolist()))
