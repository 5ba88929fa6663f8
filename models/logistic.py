"""Logistic regressions: the paper's on group counts (section V-B1), and one on the use of care alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import Labelled, RiskModel, SearchSpace, cross_entropy
from ehrvec.models.inputs.groups import GroupCounts, column_variances, log_counts
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.saving import Arrays

# In standard deviations from the mean.
_AGE_KNOTS = (-1.0, 0.0, 1.0)


@dataclass(eq=False, repr=False, kw_only=True)
class PenalisedLogistic(RiskModel):
    """L2-penalised logistic regression on a subclass's terms and the static features.

    Args:
        strengths: Values of scikit-learn's C to try on the scaled terms; a smaller one penalises more. The lowest
            validation loss wins. If validation lacks a class, the middle value is used.
        variance_floor: Added to a term's variance before scaling. At unit variance, a group seen in three samples
            would be penalised no more than a common one.
        static_strength: The C of the static features, which are few and need much less shrinking.
        random_state: Unused, because the fit is deterministic. Every risk model takes it.

    Attributes:
        strength_: The chosen C.
        coefficients_: Log odds for a unit of each term, then of each static feature.
        intercept_: Log odds with all features at zero.
    """

    search_space: ClassVar[SearchSpace] = {
        "variance_floor": (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        "static_strength": (0.01, 0.05, 0.25, 1.0),
    }

    strengths: Sequence[float] = (0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
    variance_floor: float = 0.1
    static_strength: float = 0.25
    random_state: int = 0

    @abstractmethod
    def _terms(self, samples: Samples) -> csr_array:
        """One row a sample."""

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        features, held_out = self._features(training.samples), self._features(validation.samples)
        term_count = features.shape[1] - training.samples.static.shape[1]
        variances = column_variances(features)
        strengths = sorted(map(float, self.strengths))
        if not validation.has_both_classes:
            strengths = [strengths[len(strengths) // 2]]
        fits, history = [], []
        for strength in strengths:
            by_column = strength / (variances + self.variance_floor)
            by_column[term_count:] = self.static_strength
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
        parts = [hstack([self._terms(part), csr_array(part.static)], format="csr") for part in samples.batches()]
        return vstack(parts, format="csr")

    def _state(self) -> Arrays:
        return {name: np.asarray(getattr(self, f"{name}_")) for name in ("strength", "coefficients", "intercept")}

    def _restore(self, state: Arrays) -> None:
        self.strength_, self.intercept_ = float(state["strength"]), float(state["intercept"])
        self.coefficients_ = state["coefficients"]


@dataclass(eq=False, repr=False)
class GroupLogisticRegression(PenalisedLogistic):
    """Logistic regression on group counts over all windows, and the static features.

    Counts enter as log(1 + count), so that a few heavy users of care do not set the slope for everyone.

    Args:
        groups: For each code, its group, from 0.
    """

    groups: NDArray[np.integer[Any]]

    def _terms(self, samples: Samples) -> csr_array:
        return log_counts(samples, self.groups, by_window=False)

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        grouped = GroupCounts(samples, self.groups, by_window=False)
        return grouped.spread(np.log1p(grouped.counts.data) * self.coefficients_[grouped.counts.indices])


@dataclass(eq=False, repr=False)
class UtilisationModel(PenalisedLogistic):
    """Logistic regression on the static features and `Samples.utilisation`, with no codes.

    A count enters as log(1 + count) and as whether there was any, for each window and for each run of windows up to
    the newest. Age, the first static feature, may bend at three points and differ by sex, the second.
    """

    def _terms(self, samples: Samples) -> csr_array:
        counts, width = samples.utilisation, samples.window_count
        if counts is None or counts.shape[1] % width:
            raise ValueError(f"UtilisationModel needs Samples.utilisation, with {width} counts for each kind of care.")
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise FitError("Some counts of visits and stays are negative or not finite.")
        by_kind = counts.astype(np.float64).reshape(len(counts), counts.shape[1] // width, width)
        since = by_kind[:, :, ::-1].cumsum(axis=2)[:, :, 1:]
        spans = np.hstack([counts, since.reshape(len(counts), since.shape[1] * since.shape[2])])
        age, sex = samples.static[:, :1], samples.static[:, 1:2]
        bends = [np.maximum(age - knot, 0) for knot in _AGE_KNOTS]
        return csr_array(np.hstack([np.log1p(spans), spans > 0, *bends, age * sex]))

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        return np.zeros(samples.windows.nnz)


def logistic_line(values: NDArray[np.float64], labels: NDArray[np.bool_]) -> tuple[float, float]:
    """The intercept and slope of the log odds. A slight penalty keeps them finite where the classes do not overlap."""
    centre, spread = values.mean(), values.std() or 1.0
    (slope,), intercept = _solve(csr_array((values[:, None] - centre) / spread), labels, np.array([100.0]))
    return float(intercept - slope * centre / spread), float(slope / spread)


def _solve(
    features: csr_array, labels: NDArray[np.bool_], strengths: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """Coefficients and intercept, with a C for each column: multiplying a column by g multiplies its C by g squared."""
    from sklearn.linear_model import LogisticRegression

    gains = np.sqrt(strengths)
    scaled = csr_array((features.data * gains[features.indices], features.indices, features.indptr), features.shape)
    # The columns are not centred, to keep them sparse, and Newton's method minds that less than L-BFGS does.
    solver = LogisticRegression(C=1.0, solver="newton-cg", tol=1e-7).fit(scaled, labels)
    return solver.coef_[0] * gains, float(solver.intercept_[0])
