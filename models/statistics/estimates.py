"""From a metric's bootstrap draws, over one or more repeats of a fit, to the figure that is reported."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ehrvec.models.statistics.weights import Floats

TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """The mean over repeats with its 95% interval, and the SD over repeats. None: it cannot be computed."""

    value: float | None
    low: float | None
    high: float | None
    sd: float | None


@dataclass(frozen=True)
class Draws:
    """A metric over repeats: each repeat's point estimate, and the mean over repeats in each bootstrap draw."""

    points: Floats
    means: Floats

    @classmethod
    def of(cls, repeats: Iterable[Floats]) -> "Draws":
        """From what `Bootstrap.run` gives for one metric, in each repeat."""
        values = np.array(list(repeats))
        return cls(values[:, 0], values[:, 1:].mean(axis=0))

    def __sub__(self, other: "Draws") -> "Draws":
        """The paired gap between the means. Repeats of two models are not pairs, so the gap has no SD."""
        return Draws(np.array([self.points.mean() - other.points.mean()]), self.means - other.means)


def estimate(draws: Draws) -> Estimate:
    """With a percentile interval.

    There is none if the draws without a value could fill a tail, or if it has no width, as for a sensitivity of 1:
    resampling then says nothing of the uncertainty.
    """
    if np.isnan(draws.points).any():
        return Estimate(None, None, None, None)
    value = float(draws.points.mean())
    sd = float(draws.points.std(ddof=1)) if len(draws.points) > 1 else None
    usable = draws.means[~np.isnan(draws.means)]
    if len(usable) <= (1 - TAIL) * len(draws.means):
        return Estimate(value, None, None, sd)
    low, high = np.quantile(usable, [TAIL, 1 - TAIL]).tolist()
    return Estimate(value, low, high, sd) if high - low > 1e-12 else Estimate(value, None, None, sd)
