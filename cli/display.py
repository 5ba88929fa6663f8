"""Progress and tables in the terminal. Text from the data is never taken for markup."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ehrvec.pipeline.disclosure import shareable, shown

if TYPE_CHECKING:
    from ehrvec.pipeline.engine.building import Built
    from ehrvec.pipeline.engine.work import Progress

SECONDS_BETWEEN_LINES = 15


class Terminal:
    """A bar for the work in hand and a line for each finished asset, on standard error."""

    def __init__(self, bars: progress.Progress, lists_assets: bool) -> None:
        self._bars, self._lists_assets = bars, lists_assets
        self._bar = bars.add_task("starting", total=None)
        self.statuses: list[str] = []
        self.warnings: list[str] = []

    def started(self, asset: str) -> "Progress":
        self._bars.reset(self._bar, description=asset, total=100)
        last = time.monotonic()

        def advance(done: int, total: int) -> None:
            nonlocal last
            self._bars.update(self._bar, completed=done, total=total)
            if done < total and not self._bars.console.is_terminal and time.monotonic() - last > SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                self._bars.console.print(f"{asset:<22} {done / total:.0%}")

        return advance

    def finished(self, built: "Built") -> None:
        self.statuses.append(built.status.partition(":")[0])
        self.warnings += built.output.statistics.get("warnings", {}).values()
        if built.kept:
            from ehrvec.pipeline.engine.earlier import kept_message

            self._bars.console.print(kept_message(built.output.name, built.kept), soft_wrap=True)
        rows = shareable(built.output.statistics.get("rows"))
        size = "" if rows is None else f"{shown(rows)} rows"
        if self._lists_assets and built.status != "up to date":
            line = f"{built.output.name:<22} {built.seconds:>6.1f} s {size:>16}  {built.status.removeprefix('built')}"
            self._bars.console.print(line.rstrip(), style="dim", soft_wrap=True)


@contextmanager
def terminal(lists_assets: bool = True) -> Iterator[Terminal]:
    columns = progress.SpinnerColumn(), "{task.description:<20}", progress.BarColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        yield Terminal(bars, lists_assets)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Columns other than `left` hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, name in enumerate(header):
        is_text = position in left
        table.add_column(Text(name), justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold")
    for row in rows:
        table.add_row(*(_text(cell) for cell in row))
    _print(title, table)


def print_fields(title: str, fields: Mapping[str, Sequence[str]]) -> None:
    """Lists of names, each wrapped beside its heading."""
    table = Table.grid(Column(width=18, style="dim"), Column(overflow="fold"), padding=(0, 1))
    for heading, names in fields.items():
        table.add_row(f"  {heading}", _text(" · ".join(names) or "none"))
    _print(title, table)


def print_json(found: object) -> None:
    print(json.dumps(found, indent=1, default=str))


def _text(cell: str) -> Text:
    return Text("".join(character if character.isprintable() else " " for character in cell))


def _print(title: str, table: Table) -> None:
    console = Console(width=None if sys.stdout.isatty() else 160)
    console.print(_text(title), style="bold")
    console.print(table)
    console.print()
