"""An exported model's folder. Nothing in it is code, or is run."""

import json
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ehrvec.pipeline.cohort.query_files import query_digest
from ehrvec.pipeline.engine import Files, Job, Plan, Skip, Tree, copying, stage
from ehrvec.pipeline.engine.disk import replace_text
from ehrvec.pipeline.engine.manifest import Record, digest, sha256
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.features.fitted_features import FEATURE_FILES
from ehrvec.pipeline.records import ExtractRead, Statistics
from ehrvec.pipeline.settings import Settings, parse_settings
from ehrvec.pipeline.settings.models import MODEL_NAME
from ehrvec.pipeline.settings.recorded import FORMAT_1_PLANNED
from ehrvec.pipeline.settings.task import ATLAS_COHORTS, Task
from ehrvec.pipeline.sources.registry import sources

FORMAT_VERSION = 2
INFO = "model.json"
CARD = "README.md"
FIT_FILES = ("weights.safetensors", "fit.json")
ROLLUPS = "rollups.parquet"
CONTENTS = (*FIT_FILES, *FEATURE_FILES, ROLLUPS)
_CHECKSUM = "checksum"


class _Criterion(BaseModel):
    name: str | None
    codes: list[str]
    within: int | str
    at_least: int
    admission_types: list[str]
    sql: str | None = Field(pattern=r"^[^/\\]+$")
    """The file's name alone. `task_here` finds the query among the user's own settings."""
    hindsight: bool


class _AtlasCohort(BaseModel):
    id: int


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
    index_after_hours: int | None = None
    index_codes: list[str] = []
    index_cohort: _AtlasCohort | None = None
    include: list[_Criterion] = []
    exclude: list[_Criterion] = []
    washout_days: int = 0
    outcome_cohort: _AtlasCohort | None = None
    long_stay_hours: int = 168
    covariates: list[str] = []
    hide_discharge: bool | None = None
    window_hours: int | None = None

    def model_post_init(self, context: Any) -> None:
        # Format 1 does not say that patients who had the outcome before were kept.
        if self.outcome == "codes" and not self.prior_outcome:
            self.prior_outcome = "keep"


class _Split(BaseModel):
    seed: int
    key: str
    test_from: date | None
    folds: int | None = None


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
    query_digests: tuple[str | None, ...] = ()
    """Of each criterion's own SQL, if it has any."""
    recalibrated_on: tuple[str, ...] = ()
    """The fingerprints of the extracts on which its intercept and slope were fitted again."""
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

    def task_here(self, local: Task) -> Task:
        """Its task, with the queries and ATLAS cohorts of the user's own. A query must be the one it was trained by."""
        task, digests = self.settings.task, iter(self.query_digests)
        files = {query_digest(one.sql): one.sql for one, _ in local.criteria if one.sql and any(self.query_digests)}
        criteria = {
            kind: tuple(one.model_copy(update={"sql": files.get(str(next(digests, None)), one.sql)}) for one in listed)
            for kind, listed in {"include": task.include, "exclude": task.exclude}.items()
        }
        cohorts = {name: getattr(task, name) and getattr(local, name) for name in ATLAS_COHORTS}
        return task.model_copy(update=criteria | cohorts)


def exported_task(task: Task) -> Tree:
    """With no path in it."""
    fields = task.model_dump()
    for criterion in (*fields["include"], *fields["exclude"]):
        criterion["sql"] = criterion["sql"] and criterion["sql"].name
    return fields


def require_atlas_cohorts(task: Task, way_out: str, *names: str) -> None:
    for name in names:
        if getattr(task, name.removesuffix("_cohort")) == "cohort" and not getattr(task, name):
            raise EhrvecError(
                f"The model's task rests on an ATLAS cohort, whose id means something only at its own site. Give "
                f"yours in task.{name} of a settings file, or {way_out}."
            )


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
