"""The paper's logistic regression (section V-B1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from ehrvec.models.estimator import Arrays, Labelled, RiskModel, cross_entropy
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples

# Scaled to unit variance, a group seen in three samples would be penalised no more than a common one.
_VARIANCE_FLOOR = 0.01
# The few static features need much less shrinking than hundreds of groups, so their C is fixed.
_STATIC_STRENGTH = 0.25


@dataclass(eq=False, repr=False)
class GroupLogisticRegression(RiskModel):
    """L2-penalised logistic regression on group counts over all windows, and the static features.

    Counts enter as log(1 + count), so that a few heavy users of care do not set the slope for everyone.

    Args:
        groups: For each code, its group, from 0.
        strengths: Values of scikit-learn's C to try on the scaled counts; a smaller one penalises more. The lowest
            validation loss wins. If validation lacks a class, the middle value is used.
        random_state: Unused, because the fit is deterministic. Every risk model takes it.

    Attributes:
        strength_: The chosen C.
        coefficients_: Log odds for a unit of each group's log(1 + count), then of each static feature.
        intercept_: Log odds with all features at zero.
    """

    groups: NDArray[np.integer[Any]]
    strengths: Sequence[float] = (0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
    random_state: int = 0

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        features, held_out = self._features(training.samples), self._features(validation.samples)
        group_count = features.shape[1] - training.samples.static.shape[1]
        variances = features.power(2).mean(axis=0) - features.mean(axis=0) ** 2
        strengths = sorted(map(float, self.strengths))
        if not validation.has_both_classes:
            strengths = [strengths[len(strengths) // 2]]
        fits, history = [], []
        for strength in strengths:
            by_column = strength / (variances + _VARIANCE_FLOOR)
            by_column[group_count:] = _STATIC_STRENGTH
            coefficients, intercept = _solve(features, training.labels, by_column)
            record = {"strength": strength}
            record["train_loss"] = cross_entropy(features @ coefficients + intercept, training.labels)
            if len(validation.samples):
                record["validation_loss"] = cross_entropy(held_out @ coefficients + intercept, validation.labels)
            fits.append((strength, coefficients, intercept))
            history.append(record)
            progress(len(fits), len(strengths))
        best = np.argmin([record.get("validation_loss", 0) for record in history])
        self.strength_, self.coefficients_, self.intercept_ = fits[best]
        return history

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        return np.asarray(self._features(samples) @ self.coefficients_ + self.intercept_)

    def _features(self, samples: Samples) -> csr_array:
        groups = np.asarray(self.groups, dtype=np.intp)
        if groups.shape != (samples.windows.shape[1],):
            raise ValueError(f"Expected a group for each of {samples.windows.shape[1]} codes, not {groups.shape}.")
        windows = samples.windows
        counts = csr_array(
            (windows.data.astype(np.float64), groups[windows.indices], windows.indptr[:: samples.window_count].copy()),
            shape=(len(samples), groups.max(initial=0) + 1),
        )
        counts.sum_duplicates()
        return hstack([counts.log1p(), csr_array(samples.static)], format="csr")

    def _state(self) -> Arrays:
        return {name: np.asarray(getattr(self, f"{name}_")) for name in ("strength", "coefficients", "intercept")}

    def _restore(self, state: Arrays) -> None:
        self.strength_, self.intercept_ = float(state["strength"]), float(state["intercept"])
        self.coefficients_ = state["coefficients"]


def _solve(
    features: csr_array, labels: NDArray[np.bool_], strengths: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """Coefficients and intercept, with a C for each column: multiplying a column by g multiplies its C by g squared."""
    gains = np.sqrt(strengths)
    # The columns are not centred, to keep them sparse, and Newton's method minds that less than L-BFGS does.
    solver = LogisticRegression(C=1.0, solver="newton-cg", tol=1e-7).fit(csr_array(features * gains), labels)
    return solver.coef_[0] * gains, float(solver.intercept_[0])
