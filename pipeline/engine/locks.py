"""One run at a time in an output folder.

Each process of a run locks a file of its own, named for the run. The system drops a lock when its process dies, so a
file that can be locked is the leftover of a killed run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from ehrvec.pipeline.engine.access import restrict
from ehrvec.pipeline.engine.disk import file_faults
from ehrvec.pipeline.engine.folder import WORK
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.errors import EhrvecError


def lock(out: Path, name: str, blocking: bool = True) -> FileLock:
    (out / WORK).mkdir(exist_ok=True)
    restrict([out / WORK], group=False)
    return FileLock(out / WORK / name, blocking=blocking, mode=0o600, thread_local=False)


def entry_lock(out: Path) -> FileLock:
    """Held for a moment by whoever looks for other runs, so that two never find the folder free at once."""
    return lock(out, "entrance.lock")


def publishing_lock(out: Path) -> FileLock:
    """Held while an asset's folder is swapped, so that steps that run side by side never see it absent."""
    return lock(out, "publishing.lock")


@contextmanager
def lock_for_run(out: Path, owner: str | None = None) -> Iterator[None]:
    """Keep other owners out of `out`, or raise EhrvecError at once if one is in it."""
    run = digest(owner or uuid4().hex)
    with file_faults(out), entry_lock(out):
        refuse_other_runs(out, run)
        own = lock(out, f"{run}.{uuid4().hex}.hold")
        own.acquire()
    try:
        yield
    finally:
        own.release()
        Path(own.lock_file).unlink(missing_ok=True)


def refuse_other_runs(out: Path, run: str | None = None) -> None:
    for path in (out / WORK).glob("*.hold"):
        if path.name.partition(".")[0] != run:
            try:
                with lock(out, path.name, blocking=False):
                    pass
            except Timeout:
                raise EhrvecError(f"{out}: another run is using this output folder. Wait for it to end.") from None
            path.unlink(missing_ok=True)
