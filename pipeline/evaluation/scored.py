"""Samples with one fit's risks, and how many patients stand behind each metric of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.models.statistics.ranking import TOP_SHARES, lowest_in_top
from ehrvec.models.statistics.weights import Flags, Floats, Indices
from ehrvec.pipeline.disclosure import count
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.learning.intervals import Groups
from ehrvec.pipeline.store.manifest import Facts
from ehrvec.pipeline.store.output import Files

RISK, FLAG = "predicted_boolean_probability", "predicted_boolean_value"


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

    def sizes(self) -> Facts:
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

    @classmethod
    def read(cls, predictions: Files, sample_ids: pa.ChunkedArray, outcomes: Outcomes) -> "Scored":
        """One fit's predictions for these samples, in their order."""
        table = predictions.read(["sample_id", RISK, FLAG])
        table = table.take(pc.index_in(sample_ids, table["sample_id"]))
        risks = table[RISK].to_numpy().astype(np.float64)
        if not ((risks >= 0) & (risks <= 1)).all():
            raise EhrvecError(
                f"{predictions.paths[0]}: some test samples have no risk between 0 and 1. Build the predictions again."
            )
        return cls(outcomes, risks, None if table[FLAG].null_count else table[FLAG].to_numpy())

    def __getitem__(self, members: Flags) -> "Scored":
        flagged = None if self.flagged is None else self.flagged[members]
        return Scored(self.outcomes[members], self.risks[members], flagged)

    def groups(self) -> dict[str, Groups]:
        """For each metric, the groups of patients that it tells about."""
        outcomes, classes = self.outcomes, self.outcomes.classes()
        flagged = np.zeros_like(outcomes.labels) if self.flagged is None else self.flagged
        (tp, fp), (fn, tn) = outcomes.classes(flagged), outcomes.classes(~flagged)
        tops = {
            name: outcomes.classes(self.risks >= lowest_in_top(self.risks, share)) if len(self.risks) else ()
            for name, share in TOP_SHARES.items()
        }
        return {
            **dict.fromkeys(
                ("auroc", "auprc", "observed", "brier", "calibration_intercept", "calibration_slope"), classes
            ),
            "mean_predicted": (outcomes.patients(),),
            "sensitivity": (tp, fn),
            "specificity": (tn, fp),
            "f2": (tp, fn, fp),
            "ppv": (tp, fp),
            "share_flagged": (outcomes.patients(flagged), outcomes.patients(~flagged)),
            **tops,
        }
