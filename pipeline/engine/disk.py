"""Writing files so that a power cut cannot leave a name without its bytes, and the file system's errors."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ehrvec.pipeline.errors import EhrvecError


def flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def draft_name(name: str) -> str:
    return f".{name}.draft"


def replace_text(path: Path, text: str) -> None:
    """A reader finds the old file or the whole new one."""
    draft = path.with_name(draft_name(path.name))
    draft.write_text(text, encoding="utf-8")
    flush(draft)
    draft.replace(path)


def copy(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(path, target, follow_symlinks=False)
    if not target.is_symlink():
        flush(target)


def link(path: Path, target: Path) -> None:
    """Give a file a second name, which takes no room. On a file system without hard links, copy it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, target, follow_symlinks=False)
    except OSError:
        copy(path, target)


@contextmanager
def file_faults(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # NumPy tells of a full disk in words alone.
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or re.fullmatch(r"\d+ requested and \d+ written", str(error)):
            raise EhrvecError(f"{out}: the disk is full. Make room and run again.") from None
        raise EhrvecError(f"{error.filename or out}: {error.strerror or error}.") from None
