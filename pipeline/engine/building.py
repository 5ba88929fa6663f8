"""Bringing one stage up to date: run the jobs whose keys are new, keep the rest, check, publish."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from filelock import Timeout

from ehrvec.pipeline.engine.access import restrict, with_folders
from ehrvec.pipeline.engine.disk import copy, file_faults, link
from ehrvec.pipeline.engine.earlier import keeping_earlier
from ehrvec.pipeline.engine.folder import EARLIER, WORK
from ehrvec.pipeline.engine.inputs import Inputs
from ehrvec.pipeline.engine.keys import key_of
from ehrvec.pipeline.engine.locks import lock, lock_for_run, publishing_lock
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest, Part, Tree
from ehrvec.pipeline.engine.output import Output, read_outputs
from ehrvec.pipeline.engine.publishing import publish, recover
from ehrvec.pipeline.engine.stage import Check, Job, Plan, Skip, Stage, add_up
from ehrvec.pipeline.engine.staging import PART, PARTS, JobRunner, clear_leftovers
from ehrvec.pipeline.engine.work import Pool, Progress, Work, local_pool, no_progress
from ehrvec.pipeline.errors import EhrvecError

if TYPE_CHECKING:
    from ehrvec.pipeline.settings import Settings
    from ehrvec.pipeline.sources.source import Source

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Built:
    output: Output
    status: str
    """built, up to date, reused, or skipped with the reason."""
    seconds: float
    checks: tuple[Check, ...]
    """Those that ran."""
    kept: Path | None
    """Where the study that this asset's change replaces was kept."""


@dataclass(frozen=True)
class Builder:
    """An output folder that is open for building, with its settings resolved."""

    settings: "Settings"
    source: "Source"
    buckets: int
    graph: Mapping[str, Stage]
    check_declarations: Callable[[Stage, Output], None]
    """Raises unless what a stage made has the statistics and the columns that it declares."""

    def lock(self, owner: str | None = None) -> AbstractContextManager[None]:
        """Lock the output folder for a run. Processes that give the same `owner`, such as a run id, share it."""
        return lock_for_run(self.settings.out, owner)

    def build(self, stage: Stage, progress: Progress = no_progress) -> Built:
        out = self.settings.out
        staging = out / WORK / stage.name
        with file_faults(out):
            try:
                with lock(out, f"{stage.name}.lock", blocking=False):
                    (staging / PARTS).mkdir(parents=True, exist_ok=True)
                    with publishing_lock(out):
                        recover(out / stage.name, staging)
                    clear_leftovers(staging)
                    built = _StageRun(self, stage, staging, progress).build()
                    shutil.rmtree(staging)
                    return built
            except Timeout:
                raise EhrvecError(f"{out}: another run is building {stage.name}. Wait for it to end.") from None

    def plan(self, stage: Stage) -> Plan:
        outputs = read_outputs(self.settings.out, *stage.deps)
        now = self.dump(*type(self.settings).model_fields)
        for output in outputs.values():
            if changed := next(_differences(output.manifest.settings, now), None):
                raise EhrvecError(
                    f"{output.folder} was built with other settings: {changed}. To go on with that study, give its "
                    "settings. To change it, materialize that asset and what follows it; a study that has a fit is "
                    f"first kept in {self.settings.out / EARLIER}."
                )
        declared = SimpleNamespace(**{name: getattr(self.settings, name) for name in stage.settings})
        deps = {name: outputs[name] for name in stage.deps}
        return Plan(cast("Settings", declared), self.source, self.buckets, self.settings.out, deps)

    def dump(self, *sections: str) -> Tree:
        """Some of the settings as a manifest records them. The source is part of the folder's identity instead."""
        return self.settings.model_dump(mode="json", include=set(sections) - {"source"})


def job_key(stage: Stage, job: Job) -> str:
    return key_of(stage.name, job.name, job.make, job.args, job.kwargs, job.also_keyed_by)


def _differences(before: Mapping[str, Any], now: Mapping[str, Any], section: str = "") -> Iterator[str]:
    for name in before.keys() | now.keys() if section else before:
        was, value = before.get(name), now.get(name)
        if isinstance(was, dict) and isinstance(value, dict):
            yield from sorted(_differences(was, value, f"{section}{name}."))
        elif was != value:
            yield f"{section}{name} was {json.dumps(was)}, and is now {json.dumps(value)}"


class _StageRun:
    def __init__(self, builder: Builder, stage: Stage, staging: Path, progress: Progress) -> None:
        self.builder, self.stage, self.staging, self.progress = builder, stage, staging, progress
        self.started = time.perf_counter()
        self.compute = builder.settings.compute
        self.workers = self.compute.workers or min(CORES, 8)
        self.plan = builder.plan(stage)
        self.folder = builder.settings.out / stage.name
        self.reused_build = builder.settings.reuse and builder.settings.reuse / stage.name
        self.kept: Path | None = None
        self.current = Manifest.read(self.folder / MANIFEST)
        inputs = {name: output.manifest.version for name, output in self.plan.items()}
        self.blank = Manifest(inputs=inputs, settings=builder.dump(*stage.settings))

    def build(self) -> Built:
        try:
            reasons = [output.skipped for output in self.plan.values() if output.skipped]
            if reasons and not self.stage.runs_after_skips:
                raise Skip(reasons[0])
            return self._build(self.stage.plan(self.plan))
        except Skip as skip:
            manifest = self.blank.model_copy(update={"skipped": str(skip)})
            if manifest != self.current:
                self._publish(self._staged(), manifest)
            return self._built(manifest, f"skipped: {skip}")

    def _built(self, manifest: Manifest, status: str) -> Built:
        output = Output(self.stage.name, self.folder, manifest)
        ran = () if output.skipped else tuple(check for check in self.stage.checks if check.applies(self.plan, output))
        return Built(output, status, round(time.perf_counter() - self.started, 2), ran, self.kept)

    def _build(self, jobs: Sequence[Job]) -> Built:
        keys = {job.name: job_key(self.stage, job) for job in jobs}
        found, current = self._finished(keys), self.current
        manifest = self.blank.model_copy(update={"validated_by": key_of(self.stage.validate, self.plan.source)})
        if current and keys.keys() == found.keys() == current.parts.keys():
            unchanged = all(folder == self.folder for folder, _ in found.values())
            if unchanged and current.model_copy(update={"parts": {}, "statistics": {}}) == manifest:
                return self._built(current, "up to date")

        missing = [job for job in jobs if job.name not in found]
        if missing:
            with TemporaryDirectory(dir=self.staging, ignore_cleanup_errors=True) as scratch:
                made = self._run(missing, keys, Path(scratch))
            found |= {name: (self.staging / PARTS / part.key, part) for name, part in made.items()}
        staged = self._staged()
        manifest.parts = {job.name: self._gather(*found[job.name], staged) for job in jobs}
        manifest.statistics = add_up(part.statistics for part in manifest.parts.values())
        output = Output(self.stage.name, staged, manifest)
        if self.stage.validate:
            work = Work(staged, self.staging / "validate", self.workers, self.compute.worker_memory_mb)
            work.scratch.mkdir()
            manifest.statistics |= self.stage.validate(self.plan, work, output)
        self.builder.check_declarations(self.stage, output)
        reused = any(folder == self.reused_build for folder, _ in found.values())
        self._publish(staged, manifest)
        return self._built(manifest, "built" if missing else "reused" if reused else "up to date")

    def _finished(self, keys: dict[str, str]) -> dict[str, tuple[Path, Part]]:
        """Parts that need no work: published already, left by an interrupted run, or in the folder to reuse."""
        reusable = Manifest.read(self.reused_build / MANIFEST) if self.reused_build else None
        found = {}
        for name, key in keys.items():
            for folder, part in [
                (self.folder, self.current.parts.get(name) if self.current else None),
                (self.staging / PARTS / key, Part.read(self.staging / PARTS / key / PART)),
                (self.reused_build, reusable.parts.get(name) if reusable else None),
            ]:
                if folder and part and part.key == key and part.is_in(folder):
                    found[name] = folder, part
                    break
        return found

    def _run(self, jobs: list[Job], keys: dict[str, str], scratch: Path) -> dict[str, Part]:
        parts, inputs = self.staging / PARTS, Inputs.of(self.plan.out, self.stage.name)
        for job in jobs:
            shutil.rmtree(parts / keys[job.name], ignore_errors=True)
        pool, jobs_pool = self._pools(scratch)
        runner = JobRunner(parts, scratch, inputs, self.workers, self.compute.worker_memory_mb, jobs_pool)
        shares = dict.fromkeys((job.name for job in jobs), 0.0)

        def progress(name: str, done: int, total: int) -> None:
            shares[name] = done / max(total, 1)
            self.progress(round(100 * sum(shares.values())), 100 * len(jobs))

        remote = bool(self.compute.scheduler)
        heard = {name: no_progress if remote else partial(progress, name) for name in shares}
        calls = {job.name: partial(runner.run, job, keys[job.name], heard[job.name]) for job in jobs}
        at_once = min(self.workers, len(jobs)) if self.stage.parallel else 1
        made = {}
        with ExitStack() as stack:
            if at_once == 1 and not remote:
                # In the calling thread, Ctrl-C reaches a long fit at once.
                results = ((name, call()) for name, call in calls.items())
            else:
                executor, _ = stack.enter_context(pool(at_once))
                futures = {executor.submit(call): name for name, call in calls.items()}
                results = ((futures[future], future.result()) for future in as_completed(futures))
            for name, part in results:
                made[name] = part
                progress(name, 1, 1)
        return made

    def _pools(self, scratch: Path) -> tuple[Pool, Pool]:
        """Where jobs run, and where they send work of their own."""
        if not self.compute.scheduler:
            return local_pool, local_pool
        from ehrvec.pipeline.engine.cluster import Cluster

        cluster = Cluster(self.compute.scheduler, self.plan.out, scratch)
        return cluster.connect, cluster.from_worker

    def _staged(self) -> Path:
        staged = self.staging / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        return staged

    def _gather(self, folder: Path, part: Part, staged: Path) -> Part:
        """The part also stays where it is, so that an interruption from here on loses nothing."""
        for name in part.files:
            # Two output folders share no file, since each has its own permissions.
            (copy if folder == self.reused_build else link)(folder / name, staged / name)
        return part

    def _publish(self, staged: Path, manifest: Manifest) -> None:
        manifest.write(staged / MANIFEST)
        restrict(with_folders(staged, [MANIFEST, *manifest.files]), self.compute.group_access)
        out, kinds = self.plan.out, {name: stage.kept_as for name, stage in self.builder.graph.items() if stage.kept_as}
        keeping = keeping_earlier(out, self.stage.name, manifest, kinds, self.compute.group_access)
        with publishing_lock(out), keeping as self.kept:
            publish(staged, self.folder, self.staging)
