"""How a stage is declared: what it reads, and the jobs that make its files.

A job is a function with its arguments, and its key is a hash of those arguments and of the code. A job can read nothing
else, so a key cannot miss an input.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from inspect import cleandoc
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypedDict, Unpack

from pydantic import BaseModel

from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import Files, Output, Outputs, tables_of
from ehrvec.pipeline.engine.work import Work

if TYPE_CHECKING:
    from ehrvec.pipeline.settings import Settings
    from ehrvec.pipeline.sources.source import Source

P = ParamSpec("P")


class Skip(Exception):
    """The stage cannot or need not run. The message is the reason, and is fit to share."""


@dataclass(frozen=True)
class Job:
    name: str
    make: Callable[..., Tree]
    """Fills the work's folder, and returns statistics."""
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    also_keyed_by: object = None
    """What its arguments stand for and do not show, such as the code of a class that it imports by name."""


def job(name: str, make: Callable[Concatenate[Work, P], Tree], /, *args: P.args, **kwargs: P.kwargs) -> Job:
    return Job(name, make, args, kwargs)


@dataclass(frozen=True)
class Check:
    """A blocking check fails by raising CheckFailedError. Another fails by a `warning` in the statistics."""

    name: str
    description: str
    blocking: bool = True
    applies: Callable[["Plan", Output], object] = field(default=lambda plan, built: True, compare=False)
    """Whether it had anything to judge. If not, or if its stage is skipped, it neither passes nor fails."""

    def only_if(self, applies: Callable[["Plan", Output], object]) -> "Check":
        return replace(self, applies=lambda plan, built: applies(plan, built) and self.applies(plan, built))

    def warning(self, message: str | None) -> Tree:
        return {"warnings": {self.name: message}} if message else {}


@dataclass(frozen=True)
class Plan(Mapping[str, Output]):
    """What a stage may look at while it plans its jobs: its dependencies by name, and the settings that it declared."""

    settings: "Settings"
    source: "Source"
    buckets: int
    out: Path
    outputs: Outputs

    def __getitem__(self, name: str) -> Output:
        return self.outputs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def __len__(self) -> int:
        return len(self.outputs)

    def tables(self, *names: str, bucket: int | None = None) -> dict[str, Files]:
        """The tables of some dependencies, by default of all."""
        return tables_of((self[dep] for dep in names or self), bucket)


def add_up(parts: Iterable[Tree]) -> Tree:
    """The statistics of several parts as one. Whole numbers are summed and mappings merged; the rest must agree."""

    def add(total: Any, more: Any) -> Any:
        if isinstance(total, dict):
            return total | {key: add(total[key], value) if key in total else value for key, value in more.items()}
        if type(total) is not int and total != more:
            raise ValueError(f"Two parts give different values of type {type(total).__name__}, which have no sum.")
        return total + more if type(total) is int else total

    return dict(reduce(add, parts, {}))


Validator = Callable[[Plan, Work, Output], Tree]
Keeping = Literal["fit", "result"]


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    plan: Callable[[Plan], Sequence[Job]]
    deps: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """The sections that it reads."""
    record: type[BaseModel] | None = None
    """What its statistics hold, if more than any stage's may."""
    kinds: tuple[str, ...] = ("duckdb",)
    checks: tuple[Check, ...] = ()
    validate: Validator | None = None
    """Sees all parts together before they are published. It runs the checks, and returns further statistics."""
    runs_after_skips: bool = False
    """Runs even if a dependency was skipped. Otherwise it is skipped too, for the same reason."""
    parallel: bool = True
    """Its jobs may run at once. Off for jobs that each use every core."""
    kept_as: Keeping | None = None
    """A study that has a fit is kept before any fit or result of it is replaced."""
    group: str = ""


class _Declared(TypedDict, total=False):
    settings: tuple[str, ...]
    record: type[BaseModel]
    kinds: tuple[str, ...]
    checks: tuple[Check, ...]
    validate: Validator
    runs_after_skips: bool
    parallel: bool
    kept_as: Keeping


def stage(*deps: str, **declared: Unpack[_Declared]) -> Callable[[Callable[[Plan], Sequence[Job]]], Stage]:
    """Declare a stage by the function that plans its jobs. Its name and docstring are the asset's."""
    return lambda plan: Stage(plan.__name__, cleandoc(plan.__doc__ or ""), plan, deps, **declared)


def storing(name: str, tree: Tree) -> Job:
    """A job that writes what was found while planning as a JSON file."""
    return job(name, _store, name, tree)


def _store(work: Work, name: str, tree: Tree) -> Tree:
    (work.folder / name).write_text(json.dumps(tree, allow_nan=False), encoding="utf-8")
    return {}


def copying(files: Files, names: Sequence[str], statistics: Tree) -> Job:
    """A job that takes over files from another asset, under these names."""
    return job("copy", _copy, files, names, statistics)


def _copy(work: Work, files: Files, names: Sequence[str], statistics: Tree) -> Tree:
    for path, name in zip(files.paths, names, strict=True):
        shutil.copyfile(path, work.folder / name)
    return statistics
