"""Temporary folders for patients' rows, which do not outlast their process."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PREFIX = ".ehrvec-temporary-"
_SIGNALS = [getattr(signal, name) for name in ("SIGHUP", "SIGTERM") if hasattr(signal, name)]
_in_use: dict[Path, int] = {}
"""Each with the id of its process, since a forked child inherits this."""


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder that only its owner can enter, in `parent` or else in the system's temporary folder.

    It is removed when the block ends, or when SIGHUP or SIGTERM ends the process. After any other kill,
    `clear_abandoned` removes it.
    """
    clear_abandoned(parent)
    folder = Path(parent or tempfile.gettempdir(), _PREFIX + uuid4().hex).absolute()
    # The lock comes first, so that no other process finds the folder unlocked.
    with _handling_signals(), _lock(folder):
        _in_use[folder] = os.getpid()
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove(folder)
            del _in_use[folder]


def clear_abandoned(parent: Path | None = None) -> None:
    """Remove this user's private folders whose process has died, which frees their lock."""
    for folder in Path(parent or tempfile.gettempdir()).glob(_PREFIX + "[0-9a-f]" * 32):
        # A lock that is held raises Timeout, which is an OSError.
        with suppress(OSError):
            if not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid():
                with _lock(folder):
                    _remove(folder)


def _lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock  # Slow to load, and most commands find no folder to clear.

    return FileLock(folder.with_suffix(".lock"), blocking=False, mode=0o600, thread_local=False)


def _remove(folder: Path) -> None:
    # After a signal, other threads may still be adding files.
    for _ in range(10):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            break
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()


@contextmanager
def _handling_signals() -> Iterator[None]:
    """A signal that the program handles or ignores, as under nohup, is left to it. Only the main thread can do this."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in _SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, _remove_and_end)
    try:
        yield
    finally:
        for number in handled:
            if signal.getsignal(number) is _remove_and_end:
                signal.signal(number, signal.SIG_DFL)


def _remove_and_end(number: int, frame: object) -> None:
    """An exception would wait for running jobs, and whoever sent SIGTERM may send SIGKILL soon after."""
    for folder, process in list(_in_use.items()):
        if process == os.getpid():
            _remove(folder)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container does not die of that signal.
