"""Hashes of input files, remembered so that an unchanged file is not read again."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ehrvec.pipeline.store.folder import WORK
from ehrvec.pipeline.store.manifest import Record, digest, sha256


class _Remembered(Record):
    hashes: dict[str, str]


def fingerprint(paths: Iterable[Path], out: Path, asset: str) -> dict[Path, str]:
    memory = out / WORK / f"{asset}.fingerprints.json"
    known = (_Remembered.read(memory) or _Remembered(hashes={})).hashes
    states = {path: _state(path) for path in paths}
    with ThreadPoolExecutor() as executor:
        hashes = dict(zip(states, executor.map(lambda at: known.get(states[at]) or _hash(at), states), strict=True))
    _Remembered(hashes={states[path]: hashed for path, hashed in hashes.items()}).write(memory)
    return hashes


def _with_log(path: Path) -> list[Path]:
    """A DuckDB file's latest changes may still be in its write-ahead log."""
    log = path.with_name(f"{path.name}.wal")
    return [path, log] if log.exists() else [path]


def _state(path: Path) -> str:
    # The change time gives away an edit whose modification time was put back.
    stats = [file.stat() for file in _with_log(path)]
    return digest([str(path), [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for stat in stats]])


def _hash(path: Path) -> str:
    return "+".join(map(sha256, _with_log(path)))
