"""Scores of single codes, rolled up to clinical groups and windows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.typing import NDArray

from ehrvec.models.attribution import contributions
from ehrvec.models.samples import Samples
from ehrvec.pipeline.engine import Progress
from ehrvec.pipeline.features.fitted_features import Features
from ehrvec.pipeline.settings.task import Task

if TYPE_CHECKING:
    from ehrvec.models.estimator import RiskModel

REASONS = 3
_SAMPLES_AT_ONCE = 500


@dataclass(frozen=True)
class CodeGroups:
    names: list[str]
    kinds: list[str]
    members: scipy.sparse.csr_array
    """A row a code and a column a group."""

    @classmethod
    def of(cls, features: Features) -> CodeGroups:
        tokens = np.array(features.vocabulary["group_token"].to_pylist())
        _, first, numbers = np.unique(tokens, return_index=True, return_inverse=True)
        members = scipy.sparse.csr_array((np.ones(len(tokens)), (np.arange(len(tokens)), numbers)))
        names = features.vocabulary["group_name"].take(first).to_pylist()
        return cls(names, [token[:2] for token in tokens[first]], members)

    def by_window(self, scores: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """Scores shaped like `Samples.windows`, summed within groups."""
        return scipy.sparse.csr_array(scores @ self.members)

    def by_sample(self, scores: scipy.sparse.csr_array, window_count: int) -> scipy.sparse.csr_array:
        """The same, summed over each sample's windows too."""
        summed = self.by_window(scores).tocoo()
        shape = (scores.shape[0] // window_count, len(self.names))
        return scipy.sparse.csr_array((summed.data, (summed.row // window_count, summed.col)), shape)


def window_totals(scores: scipy.sparse.csr_array, window_count: int) -> NDArray[np.float64]:
    """A row a sample and a column a window."""
    return np.asarray(scores.sum(axis=1), dtype=np.float64).reshape(-1, window_count)


def reasons(model: RiskModel, features: Features, samples: Samples, task: Task, progress: Progress) -> list[str]:
    """For each sample, the groups that raise its risk most, each with the window in which it counts most."""
    groups, said = CodeGroups.of(features), []
    for batch in samples.batches(_SAMPLES_AT_ONCE):
        by_window = groups.by_window(contributions(model, batch))
        for sample in range(len(batch)):
            own = by_window[sample * task.window_count : (sample + 1) * task.window_count].toarray()
            totals = own.sum(axis=0)
            raising = [group for group in np.argsort(-totals, kind="stable")[:REASONS] if totals[group] > 0.005]
            listed = [
                f"{groups.names[at]} ({task.time_before(int(own[:, at].argmax()))} {task.window_unit} before)"
                for at in raising
            ]
            said.append(" | ".join(listed) or "no recorded code raises the risk")
        progress(len(said), len(samples))
    return said
