"""Settings from a YAML file, a mapping or the environment, with errors that name the key."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.study import Settings

PATHS = ("source", "out", "reference", "reuse")


def parse_settings(values: Mapping[str, Any], origin: str = "Settings") -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise EhrvecError(f"{origin}: " + " ".join(map(_explained, error.errors()))) from None


def load_settings(file: Path | None = None, task: str | None = None, **paths: Path | None) -> Settings:
    """The settings of `file`, with the task's name and any of `source`, `out`, `reference` and `reuse` laid over."""
    values = _read(file).model_dump() if file else {"task": {}}
    if task is not None:
        values["task"]["name"] = task
    return parse_settings(values | {name: path for name, path in paths.items() if path})


def from_environment() -> Settings:
    """Settings from EHRVEC_CONFIG, EHRVEC_TASK, EHRVEC_SOURCE, EHRVEC_OUT, EHRVEC_REFERENCE and EHRVEC_REUSE."""

    def path(name: str) -> Path | None:
        value = os.environ.get(f"EHRVEC_{name.upper()}")
        return Path(value) if value else None

    return load_settings(path("config"), os.environ.get("EHRVEC_TASK") or None, **{name: path(name) for name in PATHS})


def _read(file: Path) -> Settings:
    try:
        values = yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise EhrvecError(f"{file}: the settings file cannot be read ({error.strerror}).") from None
    except (yaml.YAMLError, ValueError) as error:
        raise EhrvecError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise EhrvecError(f"{file}: expected lines of `key: value`, such as `seed: 1`.")
    settings = parse_settings(values, str(file))

    # A path in a file means the same wherever the command is run.
    def beside(path: Path | None) -> Path | None:
        return path and file.parent / path.expanduser()

    task = settings.task.model_copy(update={"table": beside(settings.task.table)})
    paths = {name: beside(getattr(settings, name)) for name in PATHS if name in values}
    return settings.model_copy(update={"task": task, **paths})


def _explained(error: ErrorDetails) -> str:
    *sections, last = map(str, error["loc"])
    key = ".".join([*sections, last])
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}."
    section: Any = Settings
    for name in sections:
        section = section.model_fields[name].annotation
    near = difflib.get_close_matches(last, section.model_fields, n=1)
    advice = f"Did you mean {near[0]}?" if near else f"Known here: {', '.join(section.model_fields)}."
    return f"{key} is not a setting. {advice}"
