"""What stages tell each other beside their files: the statistics in each asset's manifest, as typed records.

A count or figure in them is tagged, as `disclosure` describes. A count that is absent is zero.
"""

from typing import Any, ClassVar, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from ehrvec.pipeline.disclosure import count, number, share_of
from ehrvec.pipeline.engine import Output, Outputs, Tree

SPLITS = ("train", "validation", "test")
Count = dict[str, int]
NONE: Count = count(0)


class Statistics(BaseModel):
    """What any asset may record."""

    model_config = ConfigDict(frozen=True, defer_build=True, populate_by_name=True)
    asset: ClassVar[str]

    rows: Count = NONE
    row_counts: dict[str, dict[str, dict[str, Count]]] = Field({}, validation_alias=AliasChoices("row_counts", "tally"))
    """By raw table: its `rows` that were read, kept, dropped and repaired, and the last two by reason."""
    warnings: dict[str, str] = {}
    """By the name of their check."""
    folds: dict[str, Tree] = {}
    """Under cross-validation, the same statistics of each fold."""

    @classmethod
    def of(cls, found: Output | Outputs) -> Self:
        """Of this output, or of the record's own asset among these."""
        return cls.model_validate((found if isinstance(found, Output) else found[cls.asset]).statistics)


class TableRead(BaseModel):
    files: list[dict[str, str]]
    """Each with its `name` and `sha256`."""
    rows: Count | None = None
    unreadable: dict[str, Count] = {}
    absent_columns: list[str] = []


class FilesRead(Statistics):
    tables: dict[str, TableRead] = {}


class ExtractRead(FilesRead):
    asset = "extract"
    format: str = ""
    synthetic: bool = False
    text_ids: dict[str, bool] = {}

    @property
    def file_hashes(self) -> list[str]:
        return sorted(file["sha256"] for table in self.tables.values() for file in table.files)


class PatientCounts(Statistics):
    asset = "patients"
    deaths: Count = NONE


class VisitCounts(Statistics):
    asset = "visits"
    by_type: dict[str, dict[str, Count]] = {}


class PeriodCounts(Statistics):
    asset = "observation_periods"
    ends_with_last_visit: Count = NONE
    ends_otherwise: Count = NONE

    @property
    def follow_records(self) -> bool:
        """Whether most periods end with the patient's last visit, and so seem to be made from the records."""
        return number(self.ends_with_last_visit) > number(self.ends_otherwise)


class StayCounts(Statistics):
    asset = "stays"
    unplanned: Count = NONE
    same_day_returns: Count = NONE
    next_day_returns: Count = NONE
    without_time_of_day: Count = NONE
    possible: dict[str, Count] = {}
    """Visits that may be further stays, by concept."""


class CodeCounts(Statistics):
    asset = "codes"
    coverage: dict[str, Tree] = {}
    """By kind of code."""
    own_groups: dict[str, Count] = {}


class RollupCounts(Statistics):
    dx: Count = NONE
    rx: Count = NONE


class SplitCounts(Statistics):
    asset = "splits"
    train: Count = NONE
    validation: Count = NONE
    test: Count = NONE
    none: Count = NONE
    """Patients whom the settings cannot place."""
    sampled: tuple[str, ...] = ()
    """The splits whose patients give samples."""


class DataDates(Statistics):
    asset = "data_end"
    data_start: str | None = None
    data_end: str | None = None
    shown: Any = None
    """The two dates as a report may show them. In format 1 it is the data end alone."""
    gaps: dict[str, list[list[str]]] = {}
    """The first and last day of each, by the kind of record that is missing."""


class CohortLimits(Statistics):
    asset = "cohort_limits"
    most_codes: float | None = None
    indexed_within_stays: bool = False
    """Whether the days of the user's table stand for some hour within a stay, and not for its end."""


class SampleCounts(BaseModel):
    samples: Count = NONE
    positive: Count = NONE
    negative: Count = NONE
    negative_ending_early: Count = NONE

    @property
    def classes(self) -> tuple[int, int]:
        """The patients with a positive sample, and those with a negative one."""
        return self.positive["patients"], self.negative["patients"]


class Sampled(Statistics):
    """Of any table of samples."""

    windows: dict[str, bool | int] = {}
    """The `Task.windows` that they are described by."""


class CohortCounts(Sampled):
    asset = "cohort"
    train: SampleCounts = SampleCounts()
    validation: SampleCounts = SampleCounts()
    test: SampleCounts = SampleCounts()
    all: SampleCounts = SampleCounts()
    by_fold: dict[str, SampleCounts] = {}
    patients_lost: dict[str, Count] = {}
    """Those who give no sample, by the last reason that leaves one of theirs out."""
    covariates: list[str] = []
    query_digests: list[str | None] = []
    """Of each criterion's own SQL, if it has any."""

    @property
    def tested(self) -> SampleCounts:
        return self.all if self.by_fold else self.test


class WindowCounts(Statistics):
    asset = "visit_windows"
    by_window: dict[str, dict[str, Count]] = {}


class ScoreCounts(Statistics):
    asset = "clinical_scores"
    icd_diagnoses: Count = NONE
    other_diagnoses: Count = NONE

    @property
    def mostly_icd(self) -> bool:
        """Whether over nine in ten diagnoses are ICD codes, short of which the scores would miss too many."""
        return number(self.icd_diagnoses) > 9 * number(self.other_diagnoses)


class FeatureCounts(Statistics):
    asset = "features"
    known_codes: dict[str, dict[str, Count]] = {}
    """By kind and for `all`: the `codes` in the windows, and those `known` to the vocabulary."""

    @property
    def known_shares(self) -> Tree:
        return {kind: share_of(found["known"], found["codes"]) for kind, found in self.known_codes.items()}


class EmbeddingFit(Statistics):
    minimum_patients: int = 0


class Tuned(Statistics):
    asset = "tuning"
    trials: dict[str, Tree] = {}

    @property
    def chosen(self) -> dict[str, Tree]:
        """Options, by model. Without both classes in validation there is no loss, and the first trial stands."""
        return {
            model: min(trials.values(), key=lambda trial: (trial["loss"] or 0, trial["trial"]))["options"]
            for model, trials in self.trials.items()
        }


class ModelFits(Statistics):
    repeats: int = 0
    not_saved: str | None = None
    """Why the fits have no weights file, if they have none."""


class Predicted(Statistics):
    asset = "predictions"
    repeats: dict[str, int] = {}
    not_saved: dict[str, str] = {}
    losses: dict[str, list[dict[str, float]]] = {}
    """Each network's by epoch, in its first repeat."""


class Evaluated(Statistics):
    """The headline figures. The asset's results file has them all."""

    asset = "evaluation"
    test: dict[str, Count] = {}
    models: dict[str, Tree] = {}
    verdict: Tree = {}
    clinical_scores: list[str] = []
    not_saved: dict[str, str] = {}

    @property
    def best_saved(self) -> str | None:
        """The model that is exported and scored with: of those that are saved, the best on validation patients.

        A clinical score is there to be compared with, and explains nothing, so it comes last.
        """
        ranked = [self.verdict.get("best"), *self.verdict.get("gaps", ()), *self.models]
        saved = [name for name in ranked if name and name not in self.not_saved]
        return min(saved, key=lambda name: name in self.clinical_scores, default=None)


class VectorCounts(Statistics):
    days_without_vector: Count = NONE
    drug_days: Count = NONE
    unknown_drug_days: Count = NONE


class Document(Statistics):
    """Findings that the report shows as they are, and that no stage computes with."""

    model_config = ConfigDict(extra="allow")


class ScoringSamples(Sampled):
    asset = "scoring_samples"
    state: str = ""
    """What they are, in words, such as "under observation"."""
    as_of: str | None = None


class Listed(Statistics):
    asset = "risk_list"
    as_of: str | None = None
    threshold: float | None = None
    flagged: Count = NONE
    briefly_observed: Count = NONE


def rows_of(output: Output) -> int:
    return number(Statistics.of(output).rows)


def warnings_of(outputs: Outputs) -> list[str]:
    return list(dict.fromkeys(text for output in outputs.values() for text in Statistics.of(output).warnings.values()))
