"""Samples with one fit's risks, and how many patients stand behind each metric of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.models.statistics.ranking import TOP_SHARES, lowest_in_top
from ehrvec.models.statistics.weights import Flags, Floats, Indices
from ehrvec.pipeline.analysis.intervals import Groups
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, count, for_rates, rounded_ratio
from ehrvec.pipeline.engine import Files, Tree
from ehrvec.pipeline.errors import EhrvecError

RISK, FLAG = "predicted_boolean_probability", "predicted_boolean_value"


class Basis(NamedTuple):
    groups: Groups
    shared_as: float | None = None
    """For a metric that is made of counts, its value from the rounded counts."""


@dataclass(frozen=True)
class Outcomes:
    patient_of: Indices
    labels: Flags

    @classmethod
    def of(cls, subjects: pa.ChunkedArray, labels: pa.ChunkedArray) -> "Outcomes":
        return cls(np.unique(subjects.to_numpy(), return_inverse=True)[1], labels.to_numpy())

    def __getitem__(self, members: Flags) -> "Outcomes":
        return Outcomes(self.patient_of[members], self.labels[members])

    def patients(self, chosen: Flags | slice = slice(None)) -> int:
        return int(np.count_nonzero(np.bincount(self.patient_of[chosen])))

    def classes(self, chosen: Flags | bool = True) -> tuple[int, int]:
        """The patients with a positive, and those with a negative, among the chosen samples."""
        return self.patients(chosen & self.labels), self.patients(chosen & ~self.labels)

    def sizes(self) -> Tree:
        patients, (positives, _) = self.patients(), self.classes()
        return {
            "samples": count(len(self.labels), patients),
            "patients": count(patients),
            "outcomes": count(int(self.labels.sum()), positives),
        }


@dataclass(frozen=True)
class Scored:
    outcomes: Outcomes
    risks: Floats
    flagged: Flags | None
    """None if the fit has no threshold."""
    folds: Indices | None = None

    @classmethod
    def read(cls, predictions: Files, sample_ids: pa.ChunkedArray, outcomes: Outcomes) -> "Scored":
        """One fit's predictions for these samples, in their order."""
        table = predictions.read(split="test")
        table = table.take(pc.index_in(sample_ids, table["sample_id"]))
        risks = table[RISK].to_numpy().astype(np.float64)
        if not ((risks >= 0) & (risks <= 1)).all():
            raise EhrvecError(
                f"{predictions.paths[0]}: some test samples have no risk between 0 and 1. Build the predictions again."
            )
        folds = table["fold"].to_numpy() if "fold" in table.column_names and not table["fold"].null_count else None
        flagged = None if table[FLAG].null_count else table[FLAG].to_numpy()
        return cls(outcomes, risks, flagged, folds if len(table) else None)

    def __getitem__(self, members: Flags) -> "Scored":
        flagged = None if self.flagged is None else self.flagged[members]
        return Scored(self.outcomes[members], self.risks[members], flagged)

    def bases(self) -> dict[str, Basis]:
        """What each metric rests on."""
        outcomes, labels, classes = self.outcomes, self.outcomes.labels, self.outcomes.classes()
        samples, positives = len(labels), int(labels.sum())
        # With next to no spread in the risks, these follow from the outcome rate alone.
        spread = classes if len(np.unique(self.risks)) >= FEWEST_PATIENTS else (0,)
        return {
            **dict.fromkeys(("auroc", "auroc_within_folds"), Basis(classes)),
            **dict.fromkeys(("auprc", "calibration_intercept", "calibration_slope"), Basis(spread)),
            "brier": Basis(spread, rounded_ratio(((self.risks - labels) ** 2).sum(), samples)),
            "observed": Basis(classes, rounded_ratio(positives, samples)),
            "mean_predicted": Basis((outcomes.patients(),), rounded_ratio(self.risks.sum(), samples)),
            **self._at_threshold(),
            **{name: self._in_top(share, spread) for name, share in TOP_SHARES.items()},
        }

    def _at_threshold(self) -> dict[str, Basis]:
        outcomes, labels = self.outcomes, self.outcomes.labels
        flagged = np.zeros_like(labels) if self.flagged is None else self.flagged
        (tp, fp), (fn, tn) = outcomes.classes(flagged), outcomes.classes(~flagged)
        found, cleared = for_rates((flagged & labels).sum()), for_rates((~flagged & ~labels).sum())
        positives, negatives, raised = (for_rates(chosen.sum()) for chosen in (labels, ~labels, flagged))
        return {
            "sensitivity": Basis((tp, fn), found / positives),
            "specificity": Basis((tn, fp), cleared / negatives),
            "f2": Basis((tp, fn, fp), 5 * found / (4 * positives + raised)),
            "ppv": Basis((tp, fp), found / raised),
            "share_flagged": Basis(
                (outcomes.patients(flagged), outcomes.patients(~flagged)), raised / for_rates(len(labels))
            ),
        }

    def _in_top(self, share: float, spread: Groups) -> Basis:
        if not len(self.risks):
            return Basis(())
        top = self.risks >= lowest_in_top(self.risks, share)
        return Basis(
            (*self.outcomes.classes(top), min(spread)), rounded_ratio(self.outcomes.labels[top].sum(), top.sum())
        )
