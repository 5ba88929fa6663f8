"""Tables in the terminal. Text from the data is never taken for markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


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
