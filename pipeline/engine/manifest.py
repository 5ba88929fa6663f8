"""What an asset's folder says about itself."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, Field

from ehrvec.pipeline.engine.disk import replace_text

# The underscore makes pandas and Arrow pass over it when they read the folder as one table.
MANIFEST = "_manifest.json"

Tree = dict[str, Any]
"""Nested plain values, as JSON holds them."""


def plain(value: Any) -> Any:
    """Of settings, dates and dataclasses. Fields with `compare=False`, such as locations, do not count."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be part of a key")


def digest(value: object, as_plain: Callable[[Any], Any] = plain) -> str:
    return hashlib.sha256(json.dumps(value, default=as_plain, sort_keys=True).encode()).hexdigest()[:32]


def seed_for(*names: object) -> int:
    """A seed that depends on these names alone, and so not on what else is fitted or in which order."""
    return int(digest(names)[:7], 16)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Record(BaseModel):
    """A JSON file that is replaced in one step."""

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """The record, or None where there is none that can be understood."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def write(self, path: Path) -> None:
        replace_text(path, self.model_dump_json(indent=1, by_alias=True))


class File(BaseModel):
    size: int
    modified_ns: int
    sha256: str
    content: str
    """What later keys see: the same for the same rows."""

    @classmethod
    def of(cls, path: Path, content: str | None = None) -> "File":
        stat, hashed = path.stat(), sha256(path)
        return cls(size=stat.st_size, modified_ns=stat.st_mtime_ns, sha256=hashed, content=content or hashed)

    def is_at(self, path: Path) -> bool:
        if not path.is_file():
            return False
        stat = path.stat()
        return stat.st_size == self.size and (stat.st_mtime_ns == self.modified_ns or sha256(path) == self.sha256)


# The files of format 1 call the statistics `facts`.
_Statistics = Annotated[Tree, Field(validation_alias=AliasChoices("statistics", "facts"), serialization_alias="facts")]


class Part(Record):
    """What one job made: a bucket, a source table or a fit."""

    key: str
    files: dict[str, File]
    statistics: _Statistics

    def is_in(self, folder: Path) -> bool:
        return all(file.is_at(folder / name) for name, file in self.files.items())


class Manifest(Record):
    inputs: dict[str, str]
    """The version of each asset that this one was built from."""
    settings: Mapping[str, Any]
    parts: dict[str, Part] = {}
    statistics: _Statistics = {}
    skipped: str | None = None
    validated_by: str = ""
    """A digest of the code that checked it."""

    @property
    def files(self) -> dict[str, File]:
        return {name: file for part in self.parts.values() for name, file in part.files.items()}

    @property
    def version(self) -> str:
        return digest([{name: file.content for name, file in self.files.items()}, self.statistics, self.skipped])
