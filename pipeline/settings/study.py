"""The settings of a study, and its sections about the data and the machine."""

import io
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from ehrvec.pipeline.settings.learning import Embedding, Evaluation, Models, Patient2Vec, TreatmentEmbedding
from ehrvec.pipeline.settings.section import Section
from ehrvec.pipeline.settings.task import Task


class Reading(Section):
    """What the files of an extract cannot say for themselves."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read dates such as 03/04/2008. Unset: each column must settle it by a day above 12."""
    encoding: str = "utf-8"
    """Encoding of the text files, such as cp1252 or utf-16."""

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16") from None
        return encoding


class Codes(Section):
    """What stands for a code in contexts and windows."""

    drug_tokens: Literal["recorded", "ingredient", "class"] = "recorded"
    """Drugs as recorded, or rolled up by the reference folder. The Patient2Vec paper used classes."""
    daily_diagnoses: Literal["category", "group"] = "category"
    """Diagnoses in the daily contexts: the top-level category, or the clinical group, which OMOP's concepts need."""


class Split(Section):
    """How patients are dealt 70/10/20 to training, validation and test."""

    seed: int = 0
    """Salts the hash. Keep it, and every patient keeps their side in later extracts."""
    key: Literal["subject_id", "source_key"] = "subject_id"
    """What is hashed. source_key is OMOP's person_source_value, for sites that renumber person_id at each load."""
    test_from: date | None = None
    """Split by time as well: nothing from this day on is learned from, and only samples from this day on are tested."""


class Compute(Section):
    """Use of the machine. None of this changes a table."""

    workers: int | None = Field(default=None, ge=1, le=1024)
    """Buckets built side by side. Unset: one a core, up to 8."""
    worker_memory_mb: int = Field(default=1000, ge=200)
    """DuckDB's memory limit for each worker. Beyond it, work spills into the output folder."""
    buckets: int | None = Field(default=None, ge=1, le=1000)
    """Patient buckets of a new output folder. Unset: chosen from the size of the extract."""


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
    seed: int = Field(default=0, ge=0)
    """Seeds the embeddings and the models."""
    reading: Reading = Reading()
    task: Task = Task()
    split: Split = Split()
    codes: Codes = Codes()
    treatment_embeddings: TreatmentEmbedding = TreatmentEmbedding()
    visit_embeddings: Embedding = Embedding()
    models: Models = Models()
    patient2vec: Patient2Vec = Patient2Vec()
    evaluation: Evaluation = Evaluation()
    compute: Compute = Compute()
