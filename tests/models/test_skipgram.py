from functools import partial

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import logsigmoid

from ehrvec.models import skipgram
from ehrvec.models.embedding.pairs import pair_counts, skipgram_loss
from ehrvec.models.embedding.skipgram_gradient import SkipGramGradient
from ehrvec.models.errors import FitError
from ehrvec.models.skipgram import SkipGram
from ehrvec.models.word2vec import GensimSkipGram

CODES, TOPICS = 300, 30


def planted_contexts(count, seed):
    """Code c belongs to topic c % TOPICS. A context draws on two topics, with noise; some codes are much rarer."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(TOPICS, size=(count, 2)).repeat(5, axis=1)
    topics = np.where(rng.random(topics.shape) < 0.4, rng.integers(TOPICS, size=topics.shape), topics)
    popularity = 1 / np.arange(CODES // TOPICS, 0, -1)
    codes = TOPICS * rng.choice(len(popularity), topics.shape, p=popularity / popularity.sum()) + topics
    held = np.zeros((count, CODES), dtype=bool)
    np.put_along_axis(held, codes, True, axis=1)
    return csr_array(held)


def fit_counts(contexts, progress=None, **settings):
    return SkipGram(**settings).fit(pair_counts(contexts), contexts.sum(axis=0), progress)


def fit_gensim(contexts, progress=None, **settings):
    return GensimSkipGram(**settings).fit(contexts, progress)


either_trainer = pytest.mark.parametrize("fit", [partial(fit_counts, steps=20), fit_gensim], ids=["counts", "gensim"])


def stated_loss(vectors, context_vectors, pairs, frequencies, negatives):
    counts, noise = torch.tensor(pairs.toarray()).float(), torch.tensor(frequencies) ** 0.75
    scores = vectors @ context_vectors.T
    expected = negatives * counts.sum(dim=1, keepdim=True) * noise / noise.sum()
    return -(counts * logsigmoid(scores) + expected * logsigmoid(-scores)).sum()


@pytest.fixture(scope="module")
def problem():
    """Weights, and counts that are not symmetric, so that a transposition would show."""
    contexts = planted_contexts(500, seed=0)
    pairs = csr_array(pair_counts(contexts) * (1 + np.arange(CODES) % 3))
    weights = 0.4 * torch.randn(2, CODES, 8, generator=torch.Generator().manual_seed(0))
    return weights, pairs, contexts.sum(axis=0)


def test_pairs_are_ordered_distinct_and_counted_once_a_context():
    contexts = csr_array([[1, 1, 0, 0], [1, 3, 1, 0], [0, 0, 0, 1]])
    assert pair_counts(contexts).toarray().tolist() == [[0, 2, 1, 0], [2, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]]
    assert pair_counts(contexts).nnz == 6


def test_counts_do_not_overflow_the_contexts_type():
    assert pair_counts(csr_array(np.ones((300, 2), dtype=np.int8)))[0, 1] == 300


def test_the_loss_is_the_stated_one(problem):
    weights, pairs, frequencies = problem
    expected = stated_loss(*weights, pairs, frequencies, 3) / pairs.sum()
    assert skipgram_loss(*weights.numpy(), pairs, frequencies, 3) == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize(
    ("dtype", "exact_codes", "draws", "tolerance"),
    [(torch.float32, CODES, 1, 1e-5), (torch.bfloat16, CODES, 1, 1e-2), (torch.float32, 100, 300, 1e-2)],
    ids=["exact", "bf16", "sampled, on average"],
)
def test_the_gradient_matches_autograd(problem, dtype, exact_codes, draws, tolerance):
    weights, pairs, frequencies = problem
    expected = torch.func.grad(lambda both: stated_loss(*both, pairs, frequencies, 5))(weights)
    generator = torch.Generator().manual_seed(0)
    gradient = SkipGramGradient(
        pairs, frequencies, 5, dtype=dtype, generator=generator, exact_codes=exact_codes, sampled_codes=512
    )
    found = sum(torch.stack(gradient(*weights)) for _ in range(draws)) / draws
    assert (found - expected).norm() < tolerance * expected.norm()


def quality(model, contexts):
    """Held-out loss, and the share of each code's five nearest neighbours that are of its topic."""
    held_out = pair_counts(planted_contexts(3000, seed=1))
    loss = skipgram_loss(model.vectors_, model.context_vectors_, held_out, contexts.sum(axis=0))
    vectors = model.vectors_ - model.vectors_.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-vectors @ vectors.T)[:, 1:6]
    return loss, np.mean(nearest % TOPICS == np.arange(CODES)[:, None] % TOPICS)


@pytest.fixture(scope="module")
def corpus_and_gensims_quality():
    contexts = planted_contexts(4000, seed=0)
    return contexts, quality(fit_gensim(contexts), contexts)


@pytest.mark.parametrize("exact_codes", [CODES, 60], ids=["exact", "mostly sampled"])
def test_it_is_as_good_as_gensim(corpus_and_gensims_quality, exact_codes, monkeypatch):
    contexts, (gensim_loss, gensim_precision) = corpus_and_gensims_quality
    monkeypatch.setattr(
        skipgram, "SkipGramGradient", partial(SkipGramGradient, exact_codes=exact_codes, sampled_codes=128)
    )
    loss, precision = quality(fit_counts(contexts), contexts)
    assert loss <= gensim_loss
    assert precision >= gensim_precision - 0.01 > 0.5


def test_a_fit_to_very_many_pairs_settles_within_its_steps():
    contexts = planted_contexts(20_000, seed=0)
    counted = pair_counts(contexts) * 100, contexts.sum(axis=0)
    usual, long = (
        skipgram_loss(model.vectors_, model.context_vectors_, *counted)
        for model in (SkipGram().fit(*counted), SkipGram(steps=600).fit(*counted))
    )
    assert usual == pytest.approx(long, abs=0.002)


@either_trainer
def test_one_seed_gives_one_result(fit):
    contexts = planted_contexts(100, seed=0)
    first, again, other = (fit(contexts, random_state=seed).vectors_ for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@either_trainer
@pytest.mark.parametrize(
    ("contexts", "paired"),
    [([[1]], [False]), ([[0, 0]], [False, False]), ([[1, 1]], [True, True]), ([[0, 1, 1], [1, 0, 0]], [0, 1, 1])],
)
def test_only_codes_in_a_pair_get_a_vector(fit, contexts, paired):
    vectors = fit(csr_array(contexts), dimensions=4).vectors_
    assert (vectors.shape, vectors.dtype) == ((len(paired), 4), np.float32)
    assert np.isfinite(vectors).all()
    assert vectors.any(axis=1).tolist() == paired


@either_trainer
def test_progress_counts_up_to_its_total(fit):
    calls = []
    fit(planted_contexts(20, seed=0), lambda *call: calls.append(call))
    assert len(calls) > 1
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))]


def test_vectors_that_are_not_finite_stop_the_fit():
    with pytest.raises(FitError, match="not finite"):
        SkipGram().fit(csr_array([[0, np.inf], [np.inf, 0]]), [1, 1])
