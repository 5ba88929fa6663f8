"""How a stage is declared: what it reads, and the jobs that make its files.

A job is a function with its arguments, and its key is a hash of those arguments and of the code. A job can read nothing
else, so a key cannot miss an input.
"""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from inspect import cleandoc
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.section import Format
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.output import NO_FILES, Files, Output
from ehrvec.pipeline.engine.work import Work

P = ParamSpec("P")


class Skip(Exception):
    """The stage cannot or need not run. The message is the reason, and is fit to share."""


@dataclass(frozen=True)
class Job:
    name: str
    make: Callable[..., Tree]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def job(name: str, make: Callable[Concatenate[Work, P], Tree], /, *args: P.args, **kwargs: P.kwargs) -> Job:
    return Job(name, make, args, kwargs)


@dataclass(frozen=True)
class Check:
    """A blocking check fails by raising CheckFailedError. Another fails by an entry in the facts' `warnings`."""

    name: str
    description: str
    blocking: bool = True
    applies: Callable[["Plan", Output], object] = field(default=lambda plan, built: True, compare=False)
    """Whether it had anything to judge. If not, or if its stage is skipped, it neither passes nor fails."""

    def only_if(self, applies: Callable[["Plan", Output], object]) -> "Check":
        return replace(self, applies=lambda plan, built: applies(plan, built) and self.applies(plan, built))


@dataclass(frozen=True)
class Plan:
    """What a stage may look at while it plans its jobs: its dependencies and the settings that it declared."""

    settings: Settings
    format: Format
    buckets: int
    out: Path
    outputs: Mapping[str, Output]
    lineage: Mapping[str, Output]
    """The dependencies and all that they were built from, for their facts and small files."""

    def __getitem__(self, stage: "Stage") -> Output:
        return self.outputs[stage.name]

    def tables(self, *stages: "Stage", bucket: int | None = None) -> dict[str, Files]:
        """The tables of some dependencies, by default of all. Tables of one name are one table."""
        tables: dict[str, Files] = {}
        for output in [self[stage] for stage in stages] or self.outputs.values():
            for name, files in output.tables(bucket).items():
                tables[name] = tables.get(name, NO_FILES) + files
        return tables


def add_up(parts: Iterable[Tree]) -> Tree:
    """The facts of several parts as one: numbers are summed, mappings merged, and anything else is kept."""

    def add(total: Any, more: Any) -> Any:
        if isinstance(total, dict):
            return total | {key: add(total[key], value) if key in total else value for key, value in more.items()}
        return total + more if type(total) is int else total

    return dict(reduce(add, parts, {}))


Review = Callable[[Plan, Work, Output], Tree]


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    plan: Callable[[Plan], Sequence[Job]]
    group: str
    deps: tuple["Stage", ...] = field(default=(), repr=False)
    settings: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ("duckdb",)
    checks: tuple[Check, ...] = ()
    review: Review | None = None
    """Sees all parts together before they are published, runs the checks that need that, and returns the facts."""
    runs_after_skips: bool = False
    """Runs even if a dependency was skipped. Otherwise it is skipped too, for the same reason."""
    parallel: bool = True
    """Its jobs may run at once. Off for jobs that each use every core."""


def stage(group: str, **declared: Any) -> Callable[[Callable[[Plan], Sequence[Job]]], Stage]:
    """Declare a stage by the function that plans its jobs. Its name and docstring are the asset's."""
    return lambda plan: Stage(plan.__name__, cleandoc(plan.__doc__ or ""), plan, group, **declared)


def copying(name: str, files: Files, names: Sequence[str], facts: Tree) -> Job:
    """A job that takes over files from another asset, under these names."""
    return job(name, _copy, files, names, facts)


def _copy(work: Work, files: Files, names: Sequence[str], facts: Tree) -> Tree:
    for path, name in zip(files.paths, names, strict=True):
        shutil.copyfile(path, work.folder / name)
    return facts
