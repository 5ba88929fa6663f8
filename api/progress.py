"""Progress in a terminal or a notebook."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress
from rich.console import Console

from ehrvec.pipeline.disclosure import shareable, shown

if TYPE_CHECKING:
    from ehrvec.pipeline.engine import Progress
    from ehrvec.pipeline.engine.building import Built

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
                self._bars.console.print(f"{asset:<23} {done / total:.0%}")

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
            line = f"{built.output.name:<23} {built.seconds:>6.1f} s {size:>16}  {built.status.removeprefix('built')}"
            self._bars.console.print(line.rstrip(), style="dim", soft_wrap=True)


@contextmanager
def terminal(lists_assets: bool = True) -> Iterator[Terminal]:
    columns = progress.SpinnerColumn(), "{task.description:<20}", progress.BarColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, force_jupyter=False)
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        yield Terminal(bars, lists_assets)


@contextmanager
def watching(wanted: bool | Terminal, lists_assets: bool = False) -> Iterator[Terminal | None]:
    """The caller's own display, none, or a new one that ends with the run's warnings."""
    if wanted is not True:
        yield wanted or None
        return
    with terminal(lists_assets) as display:
        yield display
    for warning in dict.fromkeys(display.warnings):
        print(f"Warning: {warning}", file=sys.stderr)
