"""Bringing one stage up to date: run the jobs whose keys are new, keep the rest, check, publish."""

import os
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from filelock import FileLock, Timeout

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.settings.section import Format
from ehrvec.pipeline.store.code import code_digest
from ehrvec.pipeline.store.folder import WORK
from ehrvec.pipeline.store.holding import hold
from ehrvec.pipeline.store.manifest import MANIFEST, File, Manifest, Part, digest
from ehrvec.pipeline.store.output import Output, read_outputs
from ehrvec.pipeline.store.publishing import publish, recover
from ehrvec.pipeline.store.stage import Job, Plan, Skip, Stage, add_up
from ehrvec.pipeline.store.work import Progress, Work, no_progress

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
PART = "_part.json"


@dataclass(frozen=True)
class Built:
    output: Output
    status: str
    """built, up to date, reused, or skipped with the reason."""
    seconds: float
    synthetic: bool


@dataclass(frozen=True)
class Study:
    """An output folder that is open for building, with its settings resolved."""

    settings: Settings
    format: Format
    buckets: int

    def hold(self, owner: str | None = None) -> AbstractContextManager[None]:
        """Lock the output folder for a run. Processes that give the same `owner`, such as a run id, share it."""
        return hold(self.settings.out, owner)

    def build(self, stage: Stage, progress: Progress = no_progress) -> Built:
        out = self.settings.out
        workshop = out / WORK / stage.name
        try:
            with FileLock(out / WORK / f"{stage.name}.lock", blocking=False):
                workshop.mkdir(exist_ok=True)
                recover(out / stage.name, workshop)
                built = _Builder(self, stage, workshop, progress).build()
                shutil.rmtree(workshop)
                return built
        except Timeout:
            raise EhrvecError(f"{out}: another run is building {stage.name}. Wait for it to end.") from None
        except OSError as error:
            raise EhrvecError(f"{error.filename or out}: {error.strerror or error}.") from None

    def plan(self, stage: Stage) -> Plan:
        outputs = read_outputs(self.settings.out, *(dep.name for dep in stage.deps))
        for output in outputs.values():
            built_with = output.manifest.settings
            if changed := [name for name, value in self.dump(*built_with).items() if value != built_with[name]]:
                raise EhrvecError(
                    f"{output.folder} was built with other settings for `{changed[0]}`. Materialize it and what "
                    "follows it, or run the whole build."
                )
        declared = SimpleNamespace(**{name: getattr(self.settings, name) for name in stage.settings})
        deps = {dep.name: outputs[dep.name] for dep in stage.deps}
        return Plan(cast(Settings, declared), self.format, self.buckets, self.settings.out, deps, outputs)

    def dump(self, *sections: str) -> dict[str, Any]:
        """Some of the settings as a manifest records them. The source is part of the folder's identity instead."""
        return self.settings.model_dump(mode="json", include=set(sections) - {"source"})


class _Builder:
    def __init__(self, study: Study, stage: Stage, workshop: Path, progress: Progress) -> None:
        self.stage, self.workshop, self.progress = stage, workshop, progress
        self.started = time.perf_counter()
        self.compute = study.settings.compute
        self.workers = self.compute.workers or min(CORES, 8)
        self.plan = study.plan(stage)
        self.folder = study.settings.out / stage.name
        self.donor = study.settings.reuse and study.settings.reuse / stage.name
        self.current = Manifest.read(self.folder / MANIFEST)
        inputs = {name: output.manifest.version for name, output in self.plan.outputs.items()}
        self.blank = Manifest(inputs=inputs, settings=study.dump(*stage.settings))

    def build(self) -> Built:
        try:
            reasons = [output.skipped for output in self.plan.outputs.values() if output.skipped]
            if reasons and not self.stage.outlives_skips:
                raise Skip(reasons[0])
            return self._build(self.stage.plan(self.plan))
        except Skip as skip:
            manifest = self.blank.model_copy(update={"skipped": str(skip)})
            return self._built(self._publish(self._staged(), manifest), f"skipped: {skip}")

    def _built(self, manifest: Manifest, status: str) -> Built:
        output = Output(self.stage.name, self.folder, manifest)
        synthetic = self.plan.lineage.get("extract", output).facts.get("synthetic", False)
        return Built(output, status, round(time.perf_counter() - self.started, 2), synthetic)

    def _build(self, jobs: Sequence[Job]) -> Built:
        code = code_digest(self.stage.plan.__module__)
        keys = {job.name: digest([code, self.stage.name, job.name, job.args, job.kwargs]) for job in jobs}
        found = self._finished(keys)
        current = self.current
        if current and keys.keys() == found.keys() == current.parts.keys() and not current.skipped:
            unchanged = all(folder == self.folder for folder, _ in found.values())
            if unchanged and (current.inputs, current.settings) == (self.blank.inputs, self.blank.settings):
                return self._built(current, "up to date")

        missing = [job for job in jobs if job.name not in found]
        found |= self._run(missing, keys)
        staged = self._staged()
        parts = {job.name: self._gather(*found[job.name], staged) for job in jobs}
        facts = add_up(part.facts for part in parts.values())
        manifest = self.blank.model_copy(update={"parts": parts, "facts": facts})
        if self.stage.review:
            work = Work(staged, self.workshop / "review", self.workers, self.compute.worker_memory_mb)
            manifest.facts = self.stage.review(self.plan, work, Output(self.stage.name, staged, manifest))
        reused = any(folder == self.donor for folder, _ in found.values())
        return self._built(
            self._publish(staged, manifest), "built" if missing else "reused" if reused else "up to date"
        )

    def _finished(self, keys: dict[str, str]) -> dict[str, tuple[Path, Part]]:
        """Parts that need no work: published already, left by an interrupted run, or in the folder to reuse."""
        donated = Manifest.read(self.donor / MANIFEST) if self.donor else None
        found = {}
        for name, key in keys.items():
            for folder, part in [
                (self.folder, self.current.parts.get(name) if self.current else None),
                (self.workshop / key, Part.read(self.workshop / key / PART)),
                (self.donor, donated.parts.get(name) if donated else None),
            ]:
                if folder and part and part.key == key and part.is_in(folder):
                    found[name] = folder, part
                    break
        return found

    def _run(self, jobs: list[Job], keys: dict[str, str]) -> dict[str, tuple[Path, Part]]:
        workers = self.workers
        at_once = max(1, min(workers, len(jobs))) if self.stage.side_by_side else 1
        shares = dict.fromkeys((job.name for job in jobs), 0.0)

        def run(job: Job) -> tuple[Path, Part]:
            def progress(done: int, total: int) -> None:
                shares[job.name] = done / max(total, 1)
                self.progress(round(100 * sum(shares.values())), 100 * len(jobs))

            folder = self.workshop / keys[job.name]
            scratch = folder.with_suffix(".scratch")
            for path in (folder, scratch):
                shutil.rmtree(path, ignore_errors=True)
                path.mkdir()
            work = Work(folder, scratch, workers, self.compute.worker_memory_mb, progress)
            part = _run_job(job, keys[job.name], work)
            progress(1, 1)
            return folder, part

        # In the calling thread, Ctrl-C reaches a long fit at once.
        if at_once == 1:
            return {job.name: run(job) for job in jobs}
        executor = ThreadPoolExecutor(at_once)
        try:
            futures = {executor.submit(run, job): job.name for job in jobs}
            return {futures[future]: future.result() for future in as_completed(futures)}
        finally:
            executor.shutdown(cancel_futures=True)

    def _staged(self) -> Path:
        staged = self.workshop / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        return staged

    def _gather(self, folder: Path, part: Part, staged: Path) -> Part:
        for name in part.files:
            (staged / name).parent.mkdir(exist_ok=True)
            if folder.parent == self.workshop:
                (folder / name).rename(staged / name)
            else:
                shutil.copy2(folder / name, staged / name)
        return part

    def _publish(self, staged: Path, manifest: Manifest) -> Manifest:
        manifest.write(staged / MANIFEST)
        publish(staged, self.folder, self.workshop)
        return manifest


def _run_job(job: Job, key: str, work: Work) -> Part:
    facts = job.make(work, *job.args, **job.kwargs)
    shutil.rmtree(work.scratch)
    names = sorted(path.relative_to(work.folder).as_posix() for path in work.folder.rglob("*") if path.is_file())
    files = {name: File.of(work.folder / name, work.contents.get(name)) for name in names}
    part = Part(key=key, files=files, facts=facts)
    part.write(work.folder / PART)
    return part
