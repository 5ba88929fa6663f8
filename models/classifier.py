"""Any scikit-learn classifier as a risk model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from ehrvec.models.embedding.pairs import compact
from ehrvec.models.errors import FitError
from ehrvec.models.estimator import Labelled, RiskModel
from ehrvec.models.inputs.groups import log_counts
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.saving import Arrays
from ehrvec.models.statistics.recalibration import log_odds


def as_table(samples: Samples, groups: ArrayLike) -> scipy.sparse.csr_array:
    """One row a sample: the static features, and log(1 + count) of the use of care and of each group."""
    dense = [samples.static] if samples.utilisation is None else [samples.static, np.log1p(samples.utilisation)]
    counts = log_counts(samples, groups, by_window=False, dtype=np.float32)
    return compact(scipy.sparse.hstack([*map(scipy.sparse.csr_array, dense), counts], format="csr"), np.float32)


@dataclass(eq=False, repr=False)
class Classifier(RiskModel):
    """A copy of `estimator`, fitted to `as_table`. It cannot be saved, since that would take a pickle.

    Args:
        groups: For each code, its group, from 0.
        estimator: One with no `predict_proba` has its scores calibrated by cross-validation on the training samples.
        random_state: For each `random_state` in the estimator that is None.
    """

    groups: NDArray[np.integer[Any]]
    estimator: Any
    random_state: int = 0

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        from sklearn import clone
        from sklearn.calibration import CalibratedClassifierCV

        fresh = clone(self.estimator)
        unseeded = [
            name for name, value in fresh.get_params().items() if name.endswith("random_state") and value is None
        ]
        fresh.set_params(**dict.fromkeys(unseeded, self.random_state))
        self.estimator_ = fresh if hasattr(fresh, "predict_proba") else CalibratedClassifierCV(fresh, ensemble=False)
        self.estimator_.fit(self._table(training.samples), training.labels.astype(int))
        progress(1, 1)
        return []

    def _table(self, samples: Samples) -> Any:
        from sklearn.utils import get_tags

        table = as_table(samples, self.groups)
        return table if get_tags(self.estimator).input_tags.sparse else table.toarray()

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        risks = self.estimator_.predict_proba(self._table(samples))[:, 1] if len(samples) else np.empty(0)
        if not ((risks >= 0) & (risks <= 1 + 1e-6)).all():
            raise FitError("Its predict_proba gives values that are not from 0 to 1.")
        return log_odds(risks)

    def _state(self) -> Arrays:
        raise NotImplementedError("A scikit-learn classifier can be saved only as a pickle.")

    def _restore(self, state: Arrays) -> None:
        raise NotImplementedError("A scikit-learn classifier can be saved only as a pickle.")
