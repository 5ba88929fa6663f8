"""Every table transformation, one SELECT a file, in folders that are named as those of the pipeline.

Tables named `raw_*` are the user's, as read. `sources/<name>` turns them into the `recorded_*` tables, whose columns
`sources/contract` describes. Nothing after that knows the format.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Sql:
    """One SQL file."""

    file: str | Path
    """Its path in this package, without `.sql`. For a file of your own, its whole path."""
    alias: str | None = None
    """What later files call its result, if not the file's name."""
    drops_rows: bool = False
    """It has the columns `origin`, `dropped` and `repaired`. Its rows are counted, and later files see those kept."""
    is_enum: bool = False
    """It lists the values of a type."""

    @property
    def path(self) -> Path:
        return self.file if isinstance(self.file, Path) else _FOLDER / f"{self.file}.sql"

    @property
    def name(self) -> str:
        return self.alias or self.path.stem

    @property
    def text(self) -> str:
        """Without its comments, so that a change to one rebuilds nothing."""
        return _read(self.path)


@cache
def _read(path: Path) -> str:
    return re.sub(r"(?m)^\s*--.*\n", "", path.read_text(encoding="utf-8"))


def parameters(text: str) -> set[str]:
    """A $ within a quoted name, which may be a user's, is none."""
    return set(re.findall(r"\$([a-z]\w*)", re.sub(r'"[^"\n]*"', "", text)))
