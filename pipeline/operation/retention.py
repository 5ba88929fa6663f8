"""Removing old builds, and of those only the files that ehrvec made."""

import shutil
from contextlib import suppress
from pathlib import Path

from ehrvec.pipeline.engine.folder import EARLIER, IDENTITY, WORK, earlier_studies
from ehrvec.pipeline.engine.initialising import IGNORE
from ehrvec.pipeline.engine.locks import lock_for_run
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.operation.builds import BuildsFolder


def apply_retention(builds: BuildsFolder) -> None:
    """Remove what is older than the newest good builds that are to be kept, unless something still needs it."""
    settings, ledger = builds.settings, builds.read()
    good = sorted(ledger.age(entry) for entry in ledger.entries if entry.status == "good" and not entry.removed)
    latest = builds.latest(ledger)
    if not (settings.rebuilds.keep and latest):
        return
    oldest_kept = good[-settings.rebuilds.keep :][0]
    # A reader may have followed `latest` to the reused build just before it moved.
    needed = {latest.folder, latest.reused}
    named = [path for path in (settings.frozen.model, settings.reuse) if path]
    for entry in ledger.entries:
        out = builds.folder / entry.folder
        if ledger.age(entry) >= oldest_kept or entry.folder in needed or any(at.is_relative_to(out) for at in named):
            continue
        if (out / IDENTITY).exists() and not out.is_symlink() and not entry.cleared:
            # One that another run is using stays until next time.
            with suppress(EhrvecError):
                with lock_for_run(out):
                    entry.removed = True
                    builds.write(ledger)
                    _remove_earlier_studies(out)
                    _remove_assets(out)
                _remove_folder(out)
                entry.cleared = True
                builds.write(ledger)


def _remove_earlier_studies(out: Path) -> None:
    for study in earlier_studies(out):
        if study.is_dir() and not study.is_symlink():
            _remove_assets(study)
            (study / IDENTITY).unlink(missing_ok=True)
            _remove_if_empty(study)
    with suppress(OSError):
        (out / EARLIER).rmdir()


def _remove_assets(out: Path) -> None:
    """A manifest goes after its files, so that an interrupted removal can be finished."""
    for folder in [path.parent for path in out.glob(f"*/{MANIFEST}") if not path.parent.is_symlink()]:
        if manifest := Manifest.read(folder / MANIFEST):
            for name, file in manifest.files.items():
                path = folder / name
                if path.resolve() == path and file.is_at(path):
                    path.unlink()
            (folder / MANIFEST).unlink()
            for emptied in sorted({(folder / name).parent for name in (*manifest.files, MANIFEST)}, reverse=True):
                with suppress(OSError):
                    emptied.rmdir()


def _remove_folder(out: Path) -> None:
    shutil.rmtree(out / WORK)
    (out / IDENTITY).unlink()
    _remove_if_empty(out)


def _remove_if_empty(out: Path) -> None:
    if {path.name for path in out.iterdir()} <= {IGNORE}:
        (out / IGNORE).unlink(missing_ok=True)
        out.rmdir()
