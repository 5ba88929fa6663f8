"""Settings from a YAML file, a mapping or the environment, with errors that name the key."""

import difflib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings.study import Settings, overlaid
from ehrvec.pipeline.settings.task import QUESTION

PATHS = ("source", "out", "reference", "reuse")
_GUESSED = ("int", "float", "bool", "timestamp")
_PLAINER = {
    "int_": "Expected a whole number, in plain digits",
    "tuple_": "Expected a list, such as [a, b]",
    "date_": "Expected a date, as YYYY-MM-DD",
    "model_": "Expected keys below it",
}


def parse_settings(values: Mapping[str, Any], origin: str = "Settings") -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise EhrvecError(f"{origin}: " + " ".join(map(_explained, error.errors()))) from None


def load_settings(file: Path | None = None, task: str | None = None, **paths: Path | None) -> Settings:
    """The settings of `file`, with the task's name and any of `source`, `out`, `reference` and `reuse` laid over."""
    given: dict[str, Any] = {name: path for name, path in paths.items() if path}
    settings = _read(file) if file else Settings()
    if task is not None:
        given["task"] = {"name": task}
        if settings.task.name not in (None, task) and settings.task.model_fields_set & {*QUESTION, "table"} - {"name"}:
            raise EhrvecError(
                f"{file} defines the task {settings.task.name}, which would only be renamed to {task}. Leave out the "
                "name given beside the file, or use a file without that task."
            )
    return with_changes(settings, given)


def keyword_settings(config: Path | str | None, **given: Any) -> Settings:
    """Any settings by keyword, laid over those of a file. A path that is None is not given."""
    name = given.pop("task") if isinstance(given.get("task"), str | None) and "task" in given else None
    changes = {key: value for key, value in given.items() if value is not None or key not in PATHS}
    return with_changes(load_settings(expanded(Path(config)) if config else None, name), changes)


def with_changes(settings: Settings, changes: dict[str, Any], under: dict[str, Any] | None = None) -> Settings:
    """`changes` laid over the settings, and `under` filling in what neither sets."""
    return parse_settings(overlaid(overlaid(overlaid({}, under or {}), settings.given()), changes))


def from_environment() -> Settings:
    """Settings from EHRVEC_CONFIG, EHRVEC_TASK, EHRVEC_SOURCE, EHRVEC_OUT, EHRVEC_REFERENCE and EHRVEC_REUSE."""

    def path(name: str) -> Path | None:
        value = os.environ.get(f"EHRVEC_{name.upper()}")
        return Path(value) if value else None

    return load_settings(path("config"), os.environ.get("EHRVEC_TASK") or None, **{name: path(name) for name in PATHS})


def expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises on the ~ of an unknown user.


class _Loader(yaml.SafeLoader):
    """YAML without the guesses that change a value: 030 as 24, 1:30 as 90, 1.10 as 1.1, and no as false.

    A value is a number or a truth value only if that loses nothing of how it is written. Any other stays text, which
    the setting reads by its own type. YAML would also let a second `task:` replace the first without a word.
    """

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if not isinstance(node, yaml.ScalarNode) or node.tag.rpartition(":")[2] not in _GUESSED:
            return super().construct_object(node, deep)
        with suppress(ValueError):
            guess = super().construct_object(node, deep)
            if isinstance(guess, int | float) and str(guess).lower() == node.value.lower():
                return guess
        return node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"the key {twice[0]} is given twice.")
        return super().construct_mapping(node, deep)


def _read(file: Path) -> Settings:
    try:
        values = yaml.load(file.read_bytes(), _Loader) or {}
    except OSError as error:
        raise EhrvecError(f"{file}: the settings file cannot be read ({error.strerror}).") from None
    except (yaml.YAMLError, ValueError) as error:
        raise EhrvecError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise EhrvecError(f"{file}: expected lines of `key: value`, such as `seed: 1`.")
    with suppress(KeyError, TypeError, AttributeError):  # What has another shape is refused below.
        for model in values["models"]["custom"].values():
            with suppress(KeyError, TypeError):
                model["options"] = _with_numbers(model["options"])
    # A path in a file means the same wherever the command is run.
    return parse_settings(values, str(file)).with_paths(lambda path: file.parent / expanded(path))


def _with_numbers(value: Any) -> Any:
    """An estimator's options have no declared types, so text such as 1e-3 and 0.10 is taken for the number."""
    if isinstance(value, dict):
        return {key: _with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value)
    return (int(value) if value.isdecimal() else float(value)) if is_number else value


def _explained(error: ErrorDetails) -> str:
    *sections, last = map(str, error["loc"] or ["settings"])
    key = ".".join([*sections, last])
    if error["type"] != "extra_forbidden":
        plain = next((text for kind, text in _PLAINER.items() if error["type"].startswith(kind)), error["msg"])
        return f"{key}: {plain.removeprefix('Value error, ')}."
    section: Any = Settings
    for name in sections:
        # The name of a custom model, or the position of a criterion, is no field.
        if get_origin(section) not in (dict, tuple):
            section = section.model_fields[name].annotation
            if get_origin(section) in (dict, tuple):
                continue
        section = next(one for one in (section, *get_args(section)) if hasattr(one, "model_fields"))
    near = difflib.get_close_matches(last, section.model_fields, n=1)
    advice = f"Did you mean {near[0]}?" if near else f"Known here: {', '.join(section.model_fields)}."
    return f"{key} is not a setting. {advice}"
