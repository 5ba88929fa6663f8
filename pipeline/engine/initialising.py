"""Making a folder the output folder of a study."""

from collections.abc import Collection
from pathlib import Path

from ehrvec.pipeline.engine.access import restrict, with_folders
from ehrvec.pipeline.engine.disk import draft_name
from ehrvec.pipeline.engine.folder import (
    DEMO_EXTRACT,
    EARLIER,
    IDENTITY,
    WORK,
    Identity,
    earlier_studies,
    read_identity,
)
from ehrvec.pipeline.engine.locks import entry_lock, refuse_other_runs
from ehrvec.pipeline.engine.manifest import MANIFEST, Manifest
from ehrvec.pipeline.errors import EhrvecError

IGNORE = ".gitignore"
_HARMLESS = {".DS_Store", "lost+found", IGNORE, draft_name(IDENTITY)}


def initialise(out: Path, wanted: Identity, group_access: bool = False, fits: Collection[str] = ()) -> Identity:
    """Make `out` an output folder, or confirm that it is already this study's. Returns the identity that holds.

    Until one of the assets `fits` is built, its task may still change.
    """
    # The identity is looked for last, since a step of the same run may be writing it, and then more.
    if _holds_other_files(out) and not (out / IDENTITY).exists():
        raise EhrvecError(f"{out} holds files that ehrvec did not make. Choose a new or empty output folder.")
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    with entry_lock(out):
        held = read_identity(out) if (out / IDENTITY).exists() else None
        if held and any(out.glob(f"*/{MANIFEST}")):
            is_trial = fits and not any((out / name / MANIFEST).exists() for name in fits)
            if is_trial and held.source == wanted.source and held.task != wanted.task:
                refuse_other_runs(out)
                held = held.model_copy(update={"task": wanted.task})
                held.write(out / IDENTITY)
            _refuse_another_study(out, held, wanted)
        elif held != wanted:
            refuse_other_runs(out)
            wanted.write(out / IDENTITY)
            held = wanted
        ignore_in_git(out)
        _set_access(out, group_access)
    return held or wanted


def ignore_in_git(folder: Path) -> None:
    """Git follows the last pattern that matches, so `*` must come last. The user's own lines stay."""
    file = folder / IGNORE
    if file.is_symlink():
        file.unlink()  # Git does not follow the link, and its target is not ours to change.
    own = file.read_bytes() if file.exists() else b""
    if own.splitlines()[-1:] == [b"*"]:
        return
    # Appending cannot lose the user's lines, even on a full disk.
    with file.open("ab") as lines:
        lines.write(b"\n*\n" if own and not own.endswith(b"\n") else b"*\n")


def _holds_other_files(out: Path) -> bool:
    if not out.is_dir():
        return out.exists()
    only_locks = (out / WORK).is_dir() and all(path.suffix == ".lock" for path in (out / WORK).iterdir())
    return bool({path.name for path in out.iterdir()} - _HARMLESS - ({WORK} if only_locks else set()))


def _set_access(out: Path, group: bool) -> None:
    """The folder's own mode changes last, so that it shows whether the rest is done."""
    if out.stat().st_mode & 0o077 != (0o050 if group else 0):
        for earlier in earlier_studies(out):
            if (earlier / IDENTITY).exists():
                _set_access(earlier, group)
        for path in out.glob(f"*/{MANIFEST}"):
            if manifest := Manifest.read(path):
                restrict(with_folders(path.parent, [MANIFEST, *manifest.files]), group)
        restrict(out.glob(f"{DEMO_EXTRACT}/**/*"), group)
    restrict(with_folders(out, [IDENTITY, IGNORE, DEMO_EXTRACT, EARLIER]), group)


def _refuse_another_study(out: Path, held: Identity, wanted: Identity) -> None:
    way_out = f"Choose another output folder, and add `--reuse {out}` to take over what still matches."
    if held.source != wanted.source:
        raise EhrvecError(f"{out} holds a build of {held.source}, not of {wanted.source}. {way_out}")
    if held.task["name"] != wanted.task["name"]:
        raise EhrvecError(f"{out} holds the task {held.task['name']}, not {wanted.task['name']}. {way_out}")
    if held.task.get("validates") != wanted.task.get("validates"):
        raise EhrvecError(f"{out} holds {'a validation' if held.task.get('validates') else 'fitted models'}. {way_out}")
    if changed := held.other_task_fields(wanted):
        raise EhrvecError(f"{out} holds {held.task['name']} with another task.{changed[0]}. {way_out}")
