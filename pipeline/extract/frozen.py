"""An exported model's folder. Nothing in it is code, or is run."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.learning import ModelName
from ehrvec.pipeline.settings.section import Format
from ehrvec.pipeline.settings.study import Codes, Split
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.store.manifest import Facts, Record, sha256
from ehrvec.pipeline.store.output import Output
from ehrvec.pipeline.store.stage import Job, Plan, job, stage
from ehrvec.pipeline.store.work import Work

FORMAT_VERSION = 1
INFO = "model.json"
CARD = "README.md"
FIT = ("weights.safetensors", "fit.json")
BUNDLE = ("vocabulary.parquet", "scaling.json")
ROLLUPS = "rollups.parquet"
CONTENTS = (*FIT, *BUNDLE, ROLLUPS)


class ModelInfo(Record):
    format_version: int = FORMAT_VERSION
    ehrvec_version: str
    model: ModelName
    format: Format
    synthetic: bool
    task: Task
    split: Split
    codes: Codes
    patients_fingerprint: str
    """Of the patient table that it was trained on, to recognise that extract."""
    training: Facts
    """Its training samples, after the disclosure rules."""
    performance: Facts
    """On its own test patients, after the disclosure rules."""
    too_few_outcomes: bool
    rare_tokens_kept: bool
    files: dict[str, str]
    """The SHA-256 of each."""


def read_model_info(folder: Path) -> ModelInfo:
    try:
        written_as = json.loads((folder / INFO).read_bytes())["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise EhrvecError(
            f"{folder} is not an exported model: it has no readable {INFO}. See `ehrvec export`."
        ) from None
    if not isinstance(written_as, int) or written_as > FORMAT_VERSION:
        raise EhrvecError(f"{folder} was exported by a later ehrvec (format {written_as}). Upgrade to use it.")
    info = ModelInfo.read(folder / INFO)
    if info is None:
        raise EhrvecError(f"{folder / INFO} is damaged. Copy the model again.")
    for name in CONTENTS:
        if not (folder / name).is_file() or sha256(folder / name) != info.files.get(name):
            raise EhrvecError(f"{folder / name} is missing or has been changed. Copy the model again.")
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


def _copy(work: Work, exported: _Exported) -> Facts:
    for name in CONTENTS:
        shutil.copyfile(exported.folder / name, work.folder / name)
    return {"info": exported.info.model_dump(mode="json")}


def info_of(frozen: Output) -> ModelInfo | None:
    return ModelInfo.model_validate(frozen.facts["info"]) if frozen.facts else None


def is_validated(frozen: Output) -> bool:
    """Whether this build evaluates the frozen model, in place of fitting any."""
    return bool(frozen.manifest.settings["frozen"]["validation"])


def patients_fingerprint(extract: Facts) -> str:
    read = extract["tables"].get("person") or extract["tables"]["patients"]
    return "+".join(file["sha256"] for file in read["files"])
