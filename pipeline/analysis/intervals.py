"""An estimate with its interval, as figures that pass through the disclosure rules."""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.estimates import Draws, estimate
from ehrvec.pipeline.disclosure import decimals, figure
from ehrvec.pipeline.engine import Tree

Groups = tuple[int, ...]
"""The patients in each of the groups that a figure tells about."""


def tagged(draws: Draws, groups: Groups, shared_as: float | None = None) -> Tree:
    """An estimate's value, low, high and sd, each as a figure.

    With `shared_as`, the value from rounded counts, the shared interval moves with it. Its middle would otherwise give
    the exact value away.
    """
    found = asdict(estimate(draws))
    ends = {name: found[name] for name in ("value", "low", "high") if found[name] is not None}
    patients = max(groups, default=0)
    if shared_as is None:
        places = decimals(max(map(abs, ends.values()), default=0), patients)
        shared = {name: round(end, places) for name, end in ends.items()}
    else:
        reaches = {name: end - ends["value"] for name, end in ends.items()}
        places = max(2, decimals(max(map(abs, reaches.values()), default=0), patients))
        shared = {name: shared_as + round(reach, places) for name, reach in reaches.items()}
    return {name: figure(value, *groups, shared_as=shared.get(name)) for name, value in found.items()}


class PatientMeans:
    """Means in which each patient counts once. The same draws serve all of them, so differences are paired."""

    def __init__(self, subjects: NDArray[np.int64], draws: int, seed: int) -> None:
        ids, self._patient_of = np.unique(subjects, return_inverse=True)
        self.patients = len(ids)
        self._bootstrap = Bootstrap(ids, draws, seed)

    def of(self, values: NDArray[np.float64]) -> Draws:
        theirs = np.bincount(self._patient_of, values) / np.bincount(self._patient_of)
        everyone = np.ones(self.patients, bool)
        (found,) = self._bootstrap.run([(everyone, lambda weights: {"mean": theirs @ weights / self.patients})])
        return Draws.of([found["mean"]])

    def tagged(self, draws: Draws) -> Tree:
        return tagged(draws, (self.patients,))
