"""Means in which each patient counts once, with intervals from a bootstrap over patients."""

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.estimates import Draws
from ehrvec.pipeline.analysis.intervals import tagged
from ehrvec.pipeline.engine.manifest import Tree


class PatientMeans:
    """The same draws serve whatever is averaged, so differences are paired."""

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
