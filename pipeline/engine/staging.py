"""The staging folder, where a stage's jobs run and where finished parts wait until all of them can be published."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ehrvec.pipeline.engine.disk import flush
from ehrvec.pipeline.engine.inputs import Inputs
from ehrvec.pipeline.engine.manifest import File, Part
from ehrvec.pipeline.engine.stage import Job
from ehrvec.pipeline.engine.work import Pool, Progress, Work, no_progress

PARTS = "parts"
PART = "_part.json"


def clear_leftovers(staging: Path) -> None:
    """Of an interrupted run, only finished parts are of use."""
    for path in staging.iterdir():
        if path.is_symlink():
            path.unlink()
        elif path.name != PARTS:
            shutil.rmtree(path, ignore_errors=True)


@dataclass(frozen=True)
class JobRunner:
    """Runs jobs, here or on a cluster's worker."""

    parts: Path
    scratch: Path
    inputs: Inputs
    threads: int
    memory_mb: int
    pool: Pool

    def run(self, job: Job, key: str, progress: Progress = no_progress) -> Part:
        """Leave the job's files in `parts/<key>`, all of them or none."""
        # A cluster may start a job again while a worker that it has given up on still writes.
        with TemporaryDirectory(dir=self.scratch) as attempt:
            folder, scratch = Path(attempt, "made"), Path(attempt, "scratch")
            folder.mkdir()
            scratch.mkdir()
            work = Work(folder, scratch, self.threads, self.memory_mb, progress, pool=self.pool)
            try:
                part = _run_job(job, key, work)
            finally:
                self.inputs.confirm()
            try:
                work.folder.rename(self.parts / key)
            except OSError:
                if first := Part.read(self.parts / key / PART):
                    return first
                raise
        return part


def _run_job(job: Job, key: str, work: Work) -> Part:
    statistics = job.make(work, *job.args, **job.kwargs)
    names = sorted(path.relative_to(work.folder).as_posix() for path in work.folder.rglob("*") if path.is_file())
    for name in names:
        flush(work.folder / name)
    files = {name: File.of(work.folder / name, work.contents.get(name)) for name in names}
    part = Part(key=key, files=files, statistics=statistics)
    part.write(work.folder / PART)
    return part
