"""An exported model's folder. Nothing in it is code, or is run."""

import json
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ehrvec.pipeline.engine import Files, Job, Plan, Skip, Tree, copying, stage
from ehrvec.pipeline.engine.disk import replace_text
from ehrvec.pipeline.engine.manifest import Record, digest, sha256
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES
from ehrvec.pipeline.records import ExtractRead, Statistics
from ehrvec.pipeline.settings import Settings, parse_settings
from ehrvec.pipeline.settings.models import MODEL_NAME
from ehrvec.pipeline.settings.recorded import FORMAT_1_PLANNED
from ehrvec.pipeline.sources.registry import sources

FORMAT_VERSION = 2
INFO = "model.json"
CARD = "README.md"
FIT_FILES = ("weights.safetensors", "fit.json")
ROLLUPS = "rollups.parquet"
CONTENTS = (*FIT_FILES, *FEATURE_FILES, ROLLUPS)
_CHECKSUM = "checksum"


class _Task(BaseModel):
    name: str
    index: str | None
    index_every_days: int
    hold_off_days: int
    horizon_days: int | None
    outcome: str | None
    outcome_codes: list[str]
    prior_outcome: str | None = None
    minimum_age: int
    window_days: int
    window_count: int
    max_samples_per_patient: int | None
    busiest_window_quantile: float | None

    def model_post_init(self, context: Any) -> None:
        # Format 1 does not say that patients who had the outcome before were kept.
        if self.outcome == "codes" and not self.prior_outcome:
            self.prior_outcome = "keep"


class _Split(BaseModel):
    seed: int
    key: str
    test_from: date | None


class _Codes(BaseModel):
    drug_tokens: str
    daily_diagnoses: str


class _Stays(BaseModel):
    planned_admission_types: list[str] = list(FORMAT_1_PLANNED)
    inpatient_concepts: list[int] = []
    other_concepts: list[int] = []


RULES = {"task", "split", "codes", "stays"}


class ModelInfo(Record):
    """The schema of model.json. It is apart from the settings' classes, so that those can change."""

    format_version: int = FORMAT_VERSION
    ehrvec_version: str
    model: str = Field(pattern=f"^{MODEL_NAME}$")
    format: str
    synthetic: bool
    task: _Task
    split: _Split
    codes: _Codes
    stays: _Stays = _Stays()
    patients_fingerprint: str
    """Of the patient table that it was trained on, to recognise that extract."""
    training: Tree
    """Its training samples, after the disclosure rules."""
    performance: Tree
    """On its own test patients, after the disclosure rules."""
    too_few_outcomes: bool
    rare_tokens_kept: bool
    files: dict[str, str]
    """The SHA-256 of each."""

    @property
    def settings(self) -> Settings:
        """Its rules, as today's settings."""
        return parse_settings(self.model_dump(include=RULES), INFO)


class FrozenModel(Statistics):
    asset = "frozen_model"
    info: ModelInfo


def write_model_info(folder: Path, info: ModelInfo) -> None:
    """Record the hashes of the folder's other files, and of the record itself, whose task decides the risks too."""
    written = info.model_dump(mode="json") | {"files": {name: sha256(folder / name) for name in CONTENTS}}
    replace_text(folder / INFO, json.dumps(written | {_CHECKSUM: digest(written)}, indent=1))


def read_model_info(folder: Path) -> ModelInfo:
    try:
        written = json.loads((folder / INFO).read_bytes())
        written_as = written["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise EhrvecError(
            f"{folder} is not an exported model: it has no readable {INFO}. See `ehrvec export`."
        ) from None
    if not isinstance(written_as, int) or written_as > FORMAT_VERSION:
        raise EhrvecError(f"{folder} was exported by a later ehrvec (format {written_as}). Upgrade to use it.")
    checksum, info = written.pop(_CHECKSUM, None), ModelInfo.read(folder / INFO)
    if info is None or ((written_as > 1 or checksum) and checksum != digest(written)):
        raise EhrvecError(f"{folder / INFO} is damaged or has been changed. Copy or export the model again.")
    for name in CONTENTS:
        if not (folder / name).is_file() or sha256(folder / name) != info.files.get(name):
            raise EhrvecError(f"{folder / name} is missing or has been changed. Copy the model again.")
    if written_as == 1:
        info.patients_fingerprint = digest(info.patients_fingerprint.split("+"))
    return info


@stage(settings=("frozen",), record=FrozenModel, kinds=("python",))
def frozen_model(plan: Plan) -> list[Job]:
    """The exported model that frozen.model names, checked and copied."""
    if not (folder := plan.settings.frozen.model):
        raise Skip("no model is pinned by frozen.model")
    info = read_model_info(folder)
    files = Files(tuple(folder / name for name in CONTENTS), tuple(info.files[name] for name in CONTENTS))
    return [copying(files, CONTENTS, {"info": info.model_dump(mode="json")})]


def patients_fingerprint(extract: ExtractRead) -> str:
    read = extract.tables[sources()[extract.format].tables[0].name]
    return digest([part for file in read.files for part in file["sha256"].split("+")])
