"""Resampling patients, each with all of their samples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ehrvec.models.statistics.weights import Flags, Floats, Measure

_WEIGHTS_A_BATCH = 2_000_000
_FEWEST_A_BATCH, _MOST_A_BATCH = 16, 256
_BYTES_KEPT = 128 * 2**20


class Bootstrap:
    """The same draws for whatever is measured, so that differences between models are paired.

    A draw depends on the seed, its own number and the patients' ids, and not on the order of the samples.
    """

    def __init__(self, subjects: ArrayLike, draws: int, random_state: int) -> None:
        ids, self._patient_of = np.unique(np.asarray(subjects), return_inverse=True)
        self._patients, self._seed = len(ids), random_state
        size = min(max(_WEIGHTS_A_BATCH // max(len(self._patient_of), 1), _FEWEST_A_BATCH), _MOST_A_BATCH)
        self._batches = [range(start, min(start + size, draws + 1)) for start in range(0, draws + 1, size)]
        # Drawing costs as much as measuring, so draws are kept while they fit, and the rest are drawn again.
        self._kept = {batch: self._draw(batch) for batch in self._batches if batch.stop * len(ids) <= _BYTES_KEPT}

    def run(self, measures: Sequence[tuple[Flags, Measure]]) -> list[dict[str, Floats]]:
        """Each measure on the samples marked beside it. On the last axis, the point estimate and then the draws."""
        patients = [self._patient_of[members] for members, _ in measures]
        found: list[list[dict[str, Floats]]] = [[] for _ in measures]
        for batch in self._batches:
            counts = self._kept[batch] if batch in self._kept else self._draw(batch)
            for parts, theirs, (_, measure) in zip(found, patients, measures, strict=True):
                parts.append(measure(counts.take(theirs, axis=0).astype(np.float64)))
        return [{name: np.concatenate([part[name] for part in parts], -1) for name in parts[0]} for parts in found]

    def _draw(self, batch: range) -> NDArray[np.uint8]:
        """How often each patient is drawn, a column a draw. Draw 0 is the patients as they are."""
        counts = np.ones((len(batch), self._patients), np.uint8)
        for row, draw in zip(counts, batch, strict=True):
            if draw and self._patients:
                drawn = np.random.default_rng([self._seed, draw]).integers(self._patients, size=self._patients)
                row[:] = np.bincount(drawn, minlength=self._patients)
        return np.ascontiguousarray(counts.T)
