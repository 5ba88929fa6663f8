"""The settings of a study, and its sections about the data."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ehrvec.models.registry import PUBLISHED_MODELS
from ehrvec.pipeline.settings.compute import Compute
from ehrvec.pipeline.settings.learning import Embedding, Evaluation, Patient2VecSettings, Training, TreatmentEmbedding
from ehrvec.pipeline.settings.models import Models
from ehrvec.pipeline.settings.operation import Rebuilds
from ehrvec.pipeline.settings.reading import Reading
from ehrvec.pipeline.settings.scoring import Frozen, Scoring
from ehrvec.pipeline.settings.section import Section, unwrapped
from ehrvec.pipeline.settings.task import Task


class Stays(Section):
    """Which visits are hospital stays, and which stays are planned."""

    planned_admission_types: tuple[str, ...] = (
        "AMBULATORY OBSERVATION",
        "ELECTIVE",
        "NEWBORN",
        "SURGICAL SAME DAY ADMISSION",
    )
    """A MIMIC stay is planned if all of its admissions are of these types. Every other stay is unplanned."""
    inpatient_concepts: tuple[int, ...] = ()
    """More OMOP visit concepts that are hospital stays. 0, for no concept, counts from two midnights."""
    other_concepts: tuple[int, ...] = ()
    """More OMOP visit concepts that are not hospital stays, however long they last."""

    @field_validator("planned_admission_types")
    @classmethod
    def _as_recorded(cls, types: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({name.strip().upper() for name in types}))

    @model_validator(mode="after")
    def _each_once(self) -> "Stays":
        if both := set(self.inpatient_concepts) & set(self.other_concepts):
            raise ValueError(f"{min(both)} is in both inpatient_concepts and other_concepts")
        return self


class Codes(Section):
    """What stands for a code in contexts and windows."""

    drug_tokens: Literal["recorded", "ingredient", "class"] = "recorded"
    """Drugs as recorded, or rolled up by the reference folder. The Patient2Vec paper used classes."""
    daily_diagnoses: Literal["category", "group"] = "category"
    """Diagnoses in the daily contexts: the top-level category, or the clinical group, which OMOP's concepts need."""


class Split(Section):
    """How patients are divided: 70/10/20 into training, validation and test, or into folds."""

    seed: int = 0
    """Salts the hash. Keep it, and every patient keeps their split in later extracts."""
    key: Literal["subject_id", "source_key"] = "subject_id"
    """What is hashed. source_key is OMOP's person_source_value, for sites that renumber person_id at each load."""
    test_from: date | None = None
    """Split by time as well: nothing from this day on is learned from, and only samples from this day on are tested."""
    folds: int | None = Field(default=None, ge=2, le=20)
    """Cross-validate by patient, so that every sample is tested once. The exported model is fitted on all patients."""

    @model_validator(mode="after")
    def _one_design(self) -> "Split":
        if self.folds and self.test_from:
            raise ValueError("folds test every patient, and test_from only the later samples. Set one of them")
        return self


class Settings(Section):
    """Everything that a build depends on, besides the data."""

    source: Path | None = None
    """The extract: a folder of tables or a DuckDB file. Unset: a synthetic extract is made."""
    out: Path = Path("ehrvec-out")
    """The output folder. It holds one task on one source."""
    reference: Path | None = None
    """A folder of CCS files, the FDA's NDC directory, an Athena vocabulary or your own groups."""
    reuse: Path | None = None
    """An earlier output folder, from which whatever still matches is taken over."""
    preset: Literal["papers"] | None = None
    """Follow both papers as closely as the data allows, in whatever you do not set: the task paper (on MIMIC,
    hospitalization), the eight published models, SGD, a penalty of 1, 20 repeats, the F2 threshold, and with a
    reference folder drug classes as tokens."""
    seed: int = Field(default=0, ge=0)
    """Seeds the embeddings and the models."""
    reading: Reading = Reading()
    stays: Stays = Stays()
    task: Task = Task()
    split: Split = Split()
    codes: Codes = Codes()
    treatment_embeddings: TreatmentEmbedding = TreatmentEmbedding()
    visit_embeddings: Embedding = Embedding()
    models: Models = Models()
    training: Training = Training()
    patient2vec: Patient2VecSettings = Patient2VecSettings()
    evaluation: Evaluation = Evaluation()
    frozen: Frozen = Frozen()
    scoring: Scoring = Scoring()
    rebuilds: Rebuilds = Rebuilds()
    compute: Compute = Compute()

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("preset") != "papers":
            return values
        classes = {"codes": {"drug_tokens": "class"}} if values.get("reference") else {}
        return overlaid(PAPERS | classes, values)

    def with_paths(self, change: Callable[[Path], Path]) -> "Settings":
        """These settings with `change` applied to every path that has been set."""
        return type(self).model_validate(_with_paths(self.given(), change))


def _with_paths(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, dict):
        return {key: _with_paths(inner, change) for key, inner in value.items()}
    if type(value) is list:
        return [_with_paths(inner, change) for inner in value]
    return change(value) if isinstance(value, Path) else value


PAPERS: dict[str, Any] = {
    "models": {"repeats": 20, "fit": tuple(spec.name for spec in PUBLISHED_MODELS)},
    "training": {"optimiser": "sgd"},
    "patient2vec": {"penalty": 1.0},
    "evaluation": {"threshold": "f2"},
}


def overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Nested settings, with those of `over` in the place of those of `under`."""
    return under | {
        key: overlaid(under[key], value) if isinstance(value, dict) and isinstance(under.get(key), dict) else value
        for key, value in unwrapped(over).items()
    }
