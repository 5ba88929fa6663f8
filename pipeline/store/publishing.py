"""Swapping an asset's folder for a finished one."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from ehrvec.pipeline.store.manifest import MANIFEST, Manifest

OLD = "old"


def publish(staged: Path, folder: Path, workshop: Path) -> None:
    """Put `staged` in the place of `folder`. Files there that ehrvec did not make are carried over."""
    manifest = Manifest.read(folder / MANIFEST)
    if folder.exists() and not manifest:
        # Stale files cannot be told from the user's, so all are set aside.
        folder.rename(mkdtemp(prefix=f"{folder.name}.set-aside-", dir=folder.parent))
    if manifest:
        ours = {MANIFEST, *manifest.files}
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            if (path.is_symlink() or not path.is_dir()) and name not in ours and not (staged / name).exists():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, staged / name, follow_symlinks=False)
        folder.rename(workshop / OLD)
    staged.rename(folder)


def recover(folder: Path, workshop: Path) -> None:
    """Undo a swap that was interrupted between its two renames, and clear away one that was finished."""
    if (workshop / OLD).exists():
        if folder.exists():
            shutil.rmtree(workshop / OLD)
        else:
            (workshop / OLD).rename(folder)
