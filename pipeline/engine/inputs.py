"""The user's files as they were when a stage hashed them."""

from pathlib import Path
from typing import Self

from ehrvec.pipeline.engine.folder import WORK
from ehrvec.pipeline.engine.manifest import Record, digest
from ehrvec.pipeline.errors import EhrvecError


class Inputs(Record):
    states: dict[str, str]
    """By path."""
    hashes: dict[str, str]
    """By state."""

    @staticmethod
    def place(out: Path, asset: str) -> Path:
        return out / WORK / f"{asset}.fingerprints.json"

    @classmethod
    def of(cls, out: Path, asset: str) -> Self:
        return cls.read(cls.place(out, asset)) or cls(states={}, hashes={})

    def confirm(self) -> None:
        """Work is stored under the hashes of its files, so it must not rest on any other bytes."""
        for path, before in self.states.items():
            if not Path(path).exists() or state(Path(path)) != before:
                # It is not named, since the name of a part can hold a patient's id.
                message = "An input file changed while it was being read. Run again once its copy is complete."
                raise EhrvecError(message) from None


def with_log(path: Path) -> list[Path]:
    """A DuckDB file's latest changes may still be in its write-ahead log."""
    log = path.with_name(f"{path.name}.wal")
    return [path, log] if log.exists() else [path]


def state(path: Path) -> str:
    # The change time gives away an edit whose modification time was put back.
    stats = [file.stat() for file in with_log(path)]
    return digest([str(path), [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for stat in stats]])
