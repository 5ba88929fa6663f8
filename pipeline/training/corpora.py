"""The contexts of training patients, and code vectors from them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import scipy
from numpy.typing import NDArray

from ehrvec.models.embedding.pairs import pair_counts
from ehrvec.pipeline.database import Database, connect
from ehrvec.pipeline.engine import Files, Plan, Work
from ehrvec.pipeline.matrices import token_matrix
from ehrvec.pipeline.settings.learning import Embedding
from ehrvec.sql import Sql

if TYPE_CHECKING:
    from ehrvec.models.skipgram import SkipGram
    from ehrvec.models.word2vec import GensimSkipGram


@dataclass(frozen=True)
class Corpus:
    """The contexts of one bucket."""

    steps: tuple[Sql, Sql]
    """To `training_contexts`."""
    tables: dict[str, Files]
    with_diagnoses: bool

    @contextmanager
    def opened(self, work: Work) -> Iterator[Database]:
        with connect(work, self.tables, with_diagnoses=self.with_diagnoses) as database:
            for step in self.steps:
                database.create(step)
            yield database


@dataclass(frozen=True)
class EmbeddingInputs:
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


def treatment_inputs(plan: Plan) -> EmbeddingInputs:
    settings = plan.settings.treatment_embeddings
    return EmbeddingInputs(_corpora(plan, "daily", settings.with_diagnoses), settings, joint=True)


def visit_inputs(plan: Plan) -> EmbeddingInputs:
    return EmbeddingInputs(_corpora(plan, "visit", True), plan.settings.visit_embeddings, joint=False)


def _corpora(plan: Plan, kind: str, with_diagnoses: bool) -> list[Corpus]:
    steps = Sql(f"training/contexts/{kind}", "contexts"), Sql("training/training_contexts")
    tables = (plan.tables(f"{kind}_contexts", "splits", bucket=at) for at in range(plan.buckets))
    return [Corpus(steps, bucket, with_diagnoses) for bucket in tables]


def _contexts(work: Work, corpus: Corpus, tokens: pa.Array) -> tuple[pa.Table, scipy.sparse.csr_array]:
    with corpus.opened(work) as database:
        table = database.arrow("SELECT * FROM training_contexts")
    return table.drop_columns("codes"), token_matrix(table["codes"], tokens)
