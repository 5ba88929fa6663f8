"""Swapping an asset's folder for a finished one."""

from pathlib import Path
from uuid import uuid4

from ehrvec.pipeline.engine.disk import link
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest

OLD = "old"


def publish(staged: Path, folder: Path, staging: Path) -> None:
    """Put `staged` in the place of `folder`. The user's files there are carried over, and edited ones set aside."""
    aside = _aside(folder)
    if manifest := Manifest.read(folder / MANIFEST):
        ours = {MANIFEST, *(name for name, file in manifest.files.items() if file.is_at(folder / name))}
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            if (path.is_symlink() or not path.is_dir()) and name not in ours:
                link(path, (aside if name in manifest.files or (staged / name).exists() else staged) / name)
        folder.rename(staging / OLD)
    elif folder.exists():
        # Stale files cannot be told from the user's, so all are set aside.
        folder.rename(aside)
    staged.rename(folder)


def recover(folder: Path, staging: Path) -> None:
    """Undo a swap that was interrupted between its two renames."""
    if (staging / OLD / MANIFEST).exists() and not (folder / MANIFEST).exists():
        if folder.exists():
            folder.rename(_aside(folder))
        (staging / OLD).rename(folder)


def _aside(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.set-aside-{uuid4().hex[:8]}")
