"""A table of text, which the page, a CSV file and the terminal all show."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ehrvec.pipeline.disclosure import NOT_ESTIMABLE, WITHHELD, shown
from ehrvec.pipeline.engine import Tree

DETAIL = "  "
"""Begins a row that explains the one above it."""


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)
    """The others hold numbers."""

    @property
    def is_blank(self) -> bool:
        """Whether it has places for numbers, and a number in none."""
        cells = {cell for row in self.rows for at, cell in enumerate(row) if at not in self.text_columns}
        return bool(cells) and cells <= {"", WITHHELD, NOT_ESTIMABLE}

    def write_csv(self, path: Path) -> None:
        # With a byte-order mark, Excel reads the file as UTF-8.
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([inert(cell.strip()) for cell in row] for row in [self.header, *self.rows])


def inert(cell: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def in_column(value: float | str, column: Iterable[float | str]) -> str:
    """With as many decimals as the others have."""
    return shown(value, *(other for other in column if not isinstance(other, str)))


def with_sd(estimate: Tree, column: Iterable[Tree]) -> str:
    value = in_column(estimate["value"], (other["value"] for other in column))
    return value + ("" if isinstance(estimate["sd"], str) else f" ± {shown(estimate['sd'])}")
