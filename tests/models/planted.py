"""Samples with a planted cause, and a small model of every kind."""

from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from ehrvec.models.baselines import MLP, GroupRNN, Retain, VectorRNN
from ehrvec.models.boosting import Boosting
from ehrvec.models.ensemble import Ensemble
from ehrvec.models.logistic import GroupLogisticRegression, UtilisationModel
from ehrvec.models.patient2vec import Patient2Vec
from ehrvec.models.samples import Samples

CODES, WINDOWS = 40, 4
GROUPS = np.arange(CODES) // 4
VECTORS = np.random.default_rng(0).normal(size=(CODES, 16)).astype(np.float32) * 0.3
VECTORS += np.random.default_rng(1).normal(size=(10, 16))[GROUPS]

RECURRENT = ["patient2vec", "retain", "frnn_mge", "birnn_mge", "frnn_mve", "birnn_mve"]
NETWORKS = [*RECURRENT, "mlp"]
READING_CODES = [*NETWORKS, "lr", "boosting"]
FITTED_ALONE = [*READING_CODES, "utilisation"]
EVERY_MODEL = [*FITTED_ALONE, "ensemble"]


def simulate(count, seed, density=0.08, by_window=(1, 1, 1, 1)):
    """Samples, labels and true risks. Risk rises with age and with codes of group 0, each of which is one visit."""
    rng = np.random.default_rng(seed)
    held = rng.random((count, WINDOWS, CODES)) < density
    static = rng.normal(size=(count, 3))
    causes = held[:, :, GROUPS == 0].sum(axis=2)
    risks = expit(-2.2 + 0.7 * static[:, 0] + 0.8 * causes @ by_window)
    return Samples(csr_array(held.reshape(-1, CODES)), static, WINDOWS, causes), rng.random(count) < risks, risks


def labelled(count, seed, **settings):
    return simulate(count, seed, **settings)[:2]


def make(name, codes=CODES, small=True, **settings):
    groups, vectors = GROUPS[:codes], VECTORS[:codes]
    if small and name in NETWORKS:
        # One code decides much of the risk here, so heavy dropout would shrink its effect.
        settings = {
            "dropout": 0.05,
            "hidden_size": 16,
            "batch_size": 128,
            "rate_factor": 2,
            "max_epochs": 12,
        } | settings
    return {
        "patient2vec": partial(Patient2Vec, vectors),
        "retain": partial(Retain, groups, embedding_size=16 if small else 128),
        "frnn_mge": partial(GroupRNN, groups),
        "birnn_mge": partial(GroupRNN, groups, bidirectional=True),
        "frnn_mve": partial(VectorRNN, vectors),
        "birnn_mve": partial(VectorRNN, vectors, bidirectional=True),
        "mlp": partial(MLP, groups),
        "lr": partial(GroupLogisticRegression, groups),
        "boosting": partial(Boosting, groups, vectors, **({"max_trees": 80, "learning_rate": 0.2} if small else {})),
        "utilisation": UtilisationModel,
    }[name](**settings)


@cache
def fitted(name, by_window=(1, 1, 1, 1)):
    """Shared between tests, which must not change it."""
    if name == "ensemble":
        model = Ensemble({member: fitted(member, by_window) for member in ("patient2vec", "lr", "boosting")})
    else:
        model = make(name)
    return model.fit(*labelled(3000, 0, by_window=by_window), validation=labelled(1000, 1, by_window=by_window))


def risks_of(model, samples):
    return model.predict_proba(samples)[:, 1]
