"""Skip-gram over sets by gensim, which is the reference for the count-based trainer."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ehrvec.models.embedding.pairs import NOISE_EXPONENT, presence
from ehrvec.models.errors import FitError
from ehrvec.models.parameters import Parameters
from ehrvec.models.progress import Progress


@dataclass(eq=False)
class GensimSkipGram(Parameters):
    """gensim's `Word2Vec` on every ordered pair of each context, with the fitted attributes of `SkipGram`."""

    dimensions: int = 100
    negatives: int = 5
    epochs: int = 5
    random_state: int = 0
    workers: int = 1
    """Several race, and never give the same result twice."""

    def fit(self, contexts: csr_array, progress: Progress | None = None) -> Self:
        """Fit to a matrix with one row a context and one column a code."""
        held = presence(contexts)
        self.vectors_: NDArray[np.float32] = np.zeros((held.shape[1], self.dimensions), dtype=np.float32)
        self.context_vectors_: NDArray[np.float32] = np.zeros_like(self.vectors_)
        if not held.nnz:
            return self
        lengths = held.sum(axis=1)
        if lengths.max() > MAX_WORDS_IN_BATCH:
            raise FitError(f"gensim would cut contexts at {MAX_WORDS_IN_BATCH:,} codes. Use the count-based trainer.")
        model = Word2Vec(
            _Sentences(held, self.random_state),
            vector_size=self.dimensions,
            negative=self.negatives,
            ns_exponent=NOISE_EXPONENT,
            epochs=self.epochs,
            seed=self.random_state,
            callbacks=[_EpochProgress(progress, self.epochs)] if progress else [],
            # These five make every pair of every context an example.
            sg=1,
            window=int(lengths.max()),
            shrink_windows=False,
            sample=0,
            min_count=1,
            workers=self.workers,
        )
        codes = [int(key) for key in model.wv.index_to_key]
        self.vectors_[codes] = model.wv.vectors
        self.context_vectors_[codes] = model.syn1neg
        self.vectors_[held.T @ (lengths > 1) == 0] = 0
        return self


class _Sentences:
    """The contexts in a new order each pass, since a run of one patient's days would drag the vectors about."""

    def __init__(self, contexts: csr_array, random_state: int) -> None:
        self.contexts = contexts
        self.words = np.array([str(code) for code in range(contexts.shape[1])], dtype=object)
        self.rng = np.random.default_rng(random_state)

    def __iter__(self) -> Iterator[list[str]]:
        shuffled = self.contexts[self.rng.permutation(self.contexts.shape[0])]
        for start, stop in pairwise(shuffled.indptr):
            yield self.words[self.rng.permutation(shuffled.indices[start:stop])].tolist()


class _EpochProgress(CallbackAny2Vec):  # type: ignore[misc]
    def __init__(self, progress: Progress, epochs: int) -> None:
        self.progress = progress
        self.epochs = epochs
        self.done = 0

    def on_epoch_end(self, model: Word2Vec) -> None:
        self.done += 1
        self.progress(self.done, self.epochs)
