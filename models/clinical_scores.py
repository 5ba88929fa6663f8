"""Published clinical scores as risk models. Only the line from a score to a risk is fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.estimator import Labelled, RiskModel
from ehrvec.models.logistic import logistic_line
from ehrvec.models.progress import Progress
from ehrvec.models.samples import SCORES, Samples
from ehrvec.models.saving import Arrays

_LEAST_SLOPE = 0.001


@dataclass(eq=False, repr=False)
class ClinicalScore(RiskModel):
    """A logistic regression on one score. Its risks always rank patients as the score does.

    Args:
        score: One of `SCORES`.
        random_state: Unused, because the fit is deterministic. Every risk model takes it.
    """

    score: str = "charlson"
    random_state: int = 0

    def _values(self, samples: Samples) -> NDArray[np.float64]:
        if samples.scores is None:
            raise ValueError("A clinical score needs Samples.scores.")
        return samples.scores[:, SCORES.index(self.score)].astype(np.float64)

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        values, rate = self._values(training.samples), training.labels.mean()
        self.intercept_, self.slope_ = logistic_line(values, training.labels)
        if self.slope_ < _LEAST_SLOPE:
            # In a small study the slope can be negative by chance, and the AUROC would then not be the score's.
            self.intercept_, self.slope_ = np.log(rate / (1 - rate)) - _LEAST_SLOPE * values.mean(), _LEAST_SLOPE
        progress(1, 1)
        return []

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        return self.intercept_ + self.slope_ * self._values(samples)

    def _state(self) -> Arrays:
        return {"line": np.array([self.intercept_, self.slope_])}

    def _restore(self, state: Arrays) -> None:
        self.intercept_, self.slope_ = state["line"].tolist()
