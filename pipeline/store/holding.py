"""One run at a time in an output folder.

Each process of a run locks a file of its own, named for the run. The system drops a lock when its process dies, so a
file that can be locked is the leftover of a killed run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.store.faults import file_faults
from ehrvec.pipeline.store.manifest import digest

WORK = ".work"


@contextmanager
def hold(out: Path, owner: str | None = None) -> Iterator[None]:
    """Keep other owners out of `out`, or raise EhrvecError at once if one is in it."""
    run = digest(owner or uuid4().hex)
    own = FileLock(out / WORK / f"{run}.{uuid4().hex}.hold", thread_local=False)
    with file_faults(out), FileLock(out / WORK / "holds.lock"):
        for path in (out / WORK).glob("*.hold"):
            if not path.name.startswith(run):
                _clear(path, out)
        own.acquire()
    try:
        yield
    finally:
        own.release()
        Path(own.lock_file).unlink(missing_ok=True)


def _clear(path: Path, out: Path) -> None:
    try:
        with FileLock(path, blocking=False):
            pass
    except Timeout:
        raise EhrvecError(f"{out}: another run is using this output folder. Wait for it to end.") from None
    path.unlink(missing_ok=True)
