"""An output folder's identity: one task on one source, in a fixed number of buckets."""

from pathlib import Path
from typing import Any

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.store.manifest import Record

IDENTITY = "ehrvec.json"
WORK = ".work"
FORMAT_VERSION = 1
_HARMLESS = {".DS_Store", ".gitignore", f".{IDENTITY}.draft", "lost+found"}


class Identity(Record):
    format_version: int = FORMAT_VERSION
    source: str
    task: dict[str, Any]
    buckets: int


def read_identity(out: Path) -> Identity:
    identity = Identity.read(out / IDENTITY)
    if identity is None:
        raise EhrvecError(f"{out} is not an output folder of ehrvec: it has no readable {IDENTITY}.")
    if identity.format_version > FORMAT_VERSION:
        raise EhrvecError(
            f"{out} was written by a later ehrvec (format {identity.format_version}). Upgrade to open it."
        )
    return identity


def claim(out: Path, wanted: Identity) -> Identity:
    """Make `out` an output folder, or confirm that it is already this study's. Returns the identity that holds."""
    if (out / IDENTITY).exists():
        held = read_identity(out)
        if any(out.glob("*/_manifest.json")):
            _refuse_another_study(out, held, wanted)
            return held
    elif out.exists() and (not out.is_dir() or {path.name for path in out.iterdir()} - _HARMLESS):
        raise EhrvecError(f"{out} holds files that ehrvec did not make. Choose a new or empty output folder.")
    out.mkdir(parents=True, exist_ok=True)
    out.chmod(0o700)
    if not (out / ".gitignore").exists():
        (out / ".gitignore").write_text("*\n")
    wanted.write(out / IDENTITY)
    return wanted


def _refuse_another_study(out: Path, held: Identity, wanted: Identity) -> None:
    way_out = f"Choose another output folder, and add `--reuse {out}` to take over what still matches."
    if held.source != wanted.source:
        raise EhrvecError(f"{out} holds a build of {held.source}, not of {wanted.source}. {way_out}")
    if held.task["name"] != wanted.task["name"]:
        raise EhrvecError(f"{out} holds the task {held.task['name']}, not {wanted.task['name']}. {way_out}")
    if held.task.get("validates") != wanted.task.get("validates"):
        raise EhrvecError(f"{out} holds {'a validation' if held.task.get('validates') else 'fitted models'}. {way_out}")
    if changed := [key for key, value in wanted.task.items() if held.task.get(key) != value]:
        raise EhrvecError(f"{out} holds {held.task['name']} with another task.{changed[0]}. {way_out}")
