"""Writing files so that a power cut cannot leave a name without its bytes."""

import os
import shutil
from pathlib import Path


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
