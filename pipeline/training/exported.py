"""An exported model's folder. Nothing in it is code, or is run."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import field_validator

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.learning import ModelName
from ehrvec.pipeline.settings.section import Format
from ehrvec.pipeline.settings.study import Codes, Split, Stays
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.engine.disk import replace_text
from ehrvec.pipeline.engine.manifest import Tree, Record, digest, sha256
from ehrvec.pipeline.engine.output import Output
from ehrvec.pipeline.engine.stage import Job, Plan, job, stage
from ehrvec.pipeline.engine.work import Work

FORMAT_VERSION = 2
INFO = "model.json"
CARD = "README.md"
FIT = ("weights.safetensors", "fit.json")
BUNDLE = ("vocabulary.parquet", "scaling.json")
ROLLUPS = "rollups.parquet"
CONTENTS = (*FIT, *BUNDLE, ROLLUPS)
_CHECKSUM = "checksum"
_FORMAT_1_STAYS = Stays(
    planned_admission_types=(
        *Stays().planned_admission_types,
        "DIRECT OBSERVATION",
        "EU OBSERVATION",
        "OBSERVATION ADMIT",
    )
)


class ModelInfo(Record):
    format_version: int = FORMAT_VERSION
    ehrvec_version: str
    model: ModelName
    format: Format
    synthetic: bool
    task: Task
    split: Split
    codes: Codes
    stays: Stays = _FORMAT_1_STAYS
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

    @field_validator("task")
    @classmethod
    def _as_trained(cls, task: Task) -> Task:
        """A task of format 1 does not say that patients who had the outcome before were kept."""
        unsaid = task.outcome == "codes" and not task.prior_outcome
        return task.model_copy(update={"prior_outcome": "keep"}) if unsaid else task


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


@dataclass(frozen=True)
class _Exported:
    folder: Path = field(compare=False)
    info: ModelInfo


@stage("extract", settings=("frozen",), kinds=("python",))
def frozen_model(plan: Plan) -> list[Job]:
    """The model that frozen.model names, checked and copied. Empty unless there is one."""
    folder = plan.settings.frozen.model
    return [job("copy", _copy, _Exported(folder, read_model_info(folder)))] if folder else []


def _copy(work: Work, exported: _Exported) -> Tree:
    for name in CONTENTS:
        shutil.copyfile(exported.folder / name, work.folder / name)
    return {"info": exported.info.model_dump(mode="json")}


def info_of(frozen: Output) -> ModelInfo | None:
    return ModelInfo.model_validate(frozen.statistics["info"]) if frozen.statistics else None


def is_validated(frozen: Output) -> bool:
    """Whether this build evaluates the frozen model, in place of fitting any."""
    return bool(frozen.manifest.settings["frozen"]["validation"])


def patients_fingerprint(extract: Tree) -> str:
    read = extract["tables"].get("person") or extract["tables"]["patients"]
    return digest([part for file in read["files"] for part in file["sha256"].split("+")])
