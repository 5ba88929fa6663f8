"""Whether the codes that a score ranks first are the ones that move a model's risk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ehrvec.models.estimator import RiskModel
from ehrvec.models.inputs.groups import GroupCounts
from ehrvec.models.samples import Samples


class Faithfulness(NamedTuple):
    """One value a sample. A change is the risk without the codes, minus the risk with them.

    Attributes:
        top: The change when the highest-scoring codes are removed.
        random: The change when as many codes, drawn at random, are removed.
        code_counts: The sample's distinct codes. With k or fewer, both removals take them all and tell nothing.
    """

    top: NDArray[np.float64]
    random: NDArray[np.float64]
    code_counts: NDArray[np.intp]


def faithfulness(
    model: RiskModel, samples: Samples, scores: scipy.sparse.csr_array, k: int = 5, random_state: int = 0
) -> Faithfulness:
    """Remove each sample's top k codes, and then k random ones, from all its windows.

    `scores` is shaped like `samples.windows`. A code is ranked by the size of its scores' sum over the windows.
    """
    if scores.shape != samples.windows.shape or k < 1:
        raise ValueError(f"Expected scores of shape {samples.windows.shape} and k from 1, not {scores.shape} and {k}.")
    held = GroupCounts(samples, np.arange(samples.windows.shape[1]), by_window=False)
    positions, starts = held.positions(), held.counts.indptr
    code_counts = np.diff(starts).astype(np.intp)
    owners = np.arange(len(samples)).repeat(code_counts)
    by_entry = scipy.sparse.csr_array(scores)[samples.entry_rows, samples.windows.indices] if len(positions) else []
    chance = np.random.default_rng(random_state).random(len(owners))
    risks = model.predict_proba(samples)[:, 1]

    def change(priority: NDArray[np.floating]) -> NDArray[np.float64]:
        ranks = np.empty(len(owners), dtype=np.intp)
        # Ties fall to chance: the vocabulary's own order would favour common codes.
        ranks[np.lexsort((chance, -priority, owners))] = np.arange(len(owners)) - starts[owners]
        remaining = samples.with_values(samples.windows.data * (ranks[positions] >= k))
        return model.predict_proba(remaining)[:, 1] - risks

    sizes = np.abs(np.bincount(positions, by_entry, len(owners)), dtype=np.float64)
    return Faithfulness(change(sizes), change(np.zeros(len(owners))), code_counts)
