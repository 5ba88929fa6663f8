"""Scores for each code in each window of each sample.

Every result has the shape and the stored entries of `samples.windows`, in the same order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.typing import NDArray

from ehrvec.models.estimator import RiskModel
from ehrvec.models.samples import Samples

if TYPE_CHECKING:
    from ehrvec.models.baselines import Retain
    from ehrvec.models.patient2vec import Patient2Vec

_BATCH_SIZE = 512


def contributions(model: RiskModel, samples: Samples) -> scipy.sparse.csr_array:
    """Signed log odds. A sample's sum to its log odds, minus the log odds that it would have with empty windows."""
    return _batched(model.entry_contributions, samples)


def retain_contributions(model: Retain, samples: Samples) -> scipy.sparse.csr_array:
    """RETAIN's own contributions, which have the same sum, but take the attention as given."""
    return _batched(model.own_entry_contributions, samples)


def attention(model: Patient2Vec, samples: Samples) -> scipy.sparse.csr_array:
    """The size of the code's weight, times the window's weight averaged over hops. It has no direction."""
    by_window = model.hop_weights(samples).mean(axis=1).ravel()
    return samples.like_windows(np.abs(model.code_weights())[samples.windows.indices] * by_window[samples.entry_rows])


def _batched(score: Callable[[Samples], NDArray[np.floating]], samples: Samples) -> scipy.sparse.csr_array:
    # Samples without codes have no entries, so leaving them out moves none.
    batches = samples.take(samples.has_codes).batches(_BATCH_SIZE)
    return samples.like_windows(np.concatenate([score(batch) for batch in batches], dtype=np.float32))
