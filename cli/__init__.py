"""The command line. Each command imports what it needs when it runs, so that the others start at once."""

import atexit
import gc
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from ehrvec.cli import building, comparing, searching, serving, snapshot, synthetic, using
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.temporary import clear_abandoned

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    building.demo,
    building.run,
    building.check,
    searching.codes,
    comparing.compare,
    serving.ui,
    searching.neighbours,
    searching.similar,
    using.explain,
    using.export,
    using.predict,
    using.validate,
    synthetic.synth,
    snapshot.snapshot,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ehrvec {version('ehrvec')}")
        raise typer.Exit


@app.callback()
def _ehrvec(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """From raw MIMIC or OMOP tables to code embeddings, Patient2Vec and an evaluation report."""


def main() -> None:
    # Dagster and torch make millions of lasting objects. Searching them for cycles, on loading and at exit, is slow.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        clear_abandoned()
        app()
    except (EhrvecError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
