"""A weighted mean of fitted models' log odds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.estimator import Labelled, RiskModel, cross_entropy
from ehrvec.models.loading import unpack_model
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.saving import Arrays, SavedModel, nested, under

_RESAMPLES = 20
_PICKS = 6
_LEAST_WEIGHT = 0.05
_FEWEST_OF_A_CLASS = 10


@dataclass(eq=False, repr=False)
class Ensemble(RiskModel):
    """Weights models that are already fitted. `fit` leaves them as they are, and learns from validation alone.

    The weights come from greedy selection with replacement (Caruana et al., ICML 2004), averaged over bootstrap
    resamples of validation, so a member gains little from being lucky on a few samples. They are positive and sum to
    1, and a member that would have under 5% is dropped. With fewer than 10 of either class, all weigh the same.

    Args:
        members: Fitted models by name. A saved ensemble holds only those that it uses.
        random_state: Seed of the resamples.

    Attributes:
        weights_: The weight of each member that is used.
        history_: For each member that was offered, its `weight` and its own `validation_loss`.
    """

    members: Mapping[str, RiskModel]
    random_state: int = 0

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        if not self.members:
            raise ValueError("An ensemble needs at least one fitted member.")
        logits = np.empty((len(self.members), len(validation.samples)))
        for at, member in enumerate(self.members.values()):
            logits[at] = member.decision_function(validation.samples)
            progress(at + 1, len(self.members))
        weights = _weights(logits, validation.labels, np.random.default_rng(self.random_state))
        self.weights_ = {name: float(weight) for name, weight in zip(self.members, weights, strict=True) if weight}
        return [
            {"weight": float(weight)} | ({"validation_loss": cross_entropy(own, validation.labels)} if len(own) else {})
            for weight, own in zip(weights, logits, strict=True)
        ]

    def __sklearn_clone__(self) -> Self:
        """The members stay fitted."""
        return replace(self)

    def forget_training(self) -> None:
        super().forget_training()
        for member in self.members.values():
            member.forget_training()

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        return self._mix([self.members[name].decision_function(samples) for name in self.weights_])

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        return self._mix([self.members[name].entry_contributions(samples) for name in self.weights_])

    def _mix(self, values: list[NDArray[np.floating]]) -> NDArray[np.floating]:
        return np.asarray(np.average(values, axis=0, weights=list(self.weights_.values())))

    def _settings(self) -> dict[str, Any]:
        # Members' arrays cannot go in the header, so they are kept with the state, and `_restore` joins the two.
        packed = {name: self.members[name].pack() for name in self.weights_}
        return super()._settings() | {"members": {name: [saved.kind, saved.header] for name, saved in packed.items()}}

    def _state(self) -> Arrays:
        state: Arrays = {"weights": np.array(list(self.weights_.values()))}
        for at, name in enumerate(self.weights_):
            state |= nested(str(at), self.members[name].pack().arrays)
        return state

    def _restore(self, state: Arrays) -> None:
        headers: Mapping[str, Any] = self.members
        self.members = {
            name: unpack_model(SavedModel(kind, header, under(str(at), state)))
            for at, (name, (kind, header)) in enumerate(headers.items())
        }
        self.weights_ = dict(zip(self.members, state["weights"].tolist(), strict=True))


def _weights(logits: NDArray[np.float64], labels: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.float64]:
    if min(labels.sum(), (~labels).sum()) < _FEWEST_OF_A_CLASS:
        return np.full(len(logits), 1 / len(logits))
    picks = np.zeros(len(logits))
    for _ in range(_RESAMPLES):
        rows = rng.integers(len(labels), size=len(labels))
        drawn, outcomes, total = logits[:, rows], labels[rows], np.zeros(len(rows))
        for size in range(1, _PICKS + 1):
            best = np.argmin([cross_entropy((total + own) / size, outcomes) for own in drawn])
            total += drawn[best]
            picks[best] += 1
    picks[picks < min(_LEAST_WEIGHT * picks.sum(), picks.max())] = 0
    return np.asarray(picks / picks.sum())
