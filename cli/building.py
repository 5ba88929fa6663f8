"""The commands that build: run, demo and check."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ehrvec.cli import options

if TYPE_CHECKING:
    from ehrvec.pipeline.settings import Settings


def demo(out: Annotated[Path, Option(metavar="DIR", help="The output folder.")] = Path("ehrvec-demo")) -> None:
    """Make a synthetic extract, and build it to the report."""
    from ehrvec.pipeline.settings import Settings

    _run(Settings(out=out), ["report"])


def run(
    source: options.Source,
    out: Annotated[Path, Option(metavar="DIR", help="The output folder. It holds one task on one source.")],
    task: options.Task = None,
    config: options.Config = None,
    reference: options.Reference = None,
    reuse: Annotated[Path | None, Option(metavar="DIR0", help="An earlier output folder to take work from.")] = None,
    select: Annotated[str, Option(metavar="ASSET,...", help="Build these assets and all that they need.")] = "report",
) -> None:
    """Build an extract to the report. What is up to date is kept."""
    from ehrvec.pipeline.settings import load_settings

    settings = load_settings(config, task, source=source, out=out, reference=reference, reuse=reuse)
    _run(settings, [name.strip() for name in select.split(",")])


def check(
    source: options.Source,
    task: options.Task = None,
    config: options.Config = None,
    reference: options.Reference = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the tables here, for `run` to go on from.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show data quality, the cohort's size and its outcome rate, before any training."""
    from ehrvec.cli.quality import print_quality
    from ehrvec.pipeline.disclosure import exact
    from ehrvec.pipeline.report.quality import quality_findings
    from ehrvec.pipeline.settings import load_settings
    from ehrvec.pipeline.store.output import read_outputs

    with TemporaryDirectory(prefix="ehrvec-check-") as scratch:
        settings = load_settings(config, task, source=source, out=out or Path(scratch), reference=reference)
        _build(settings, ["cohort"], lists_assets=False)
        found = exact(quality_findings(read_outputs(settings.out, "cohort")))
    if as_json:
        print(json.dumps(found, indent=1))
    else:
        print_quality(found)


def _run(settings: "Settings", select: Sequence[str]) -> None:
    started = time.perf_counter()
    statuses = _build(settings, select)
    from ehrvec.pipeline.report.summary import headlines, pages

    done = ", ".join(f"{count} {status}" for status, count in Counter(statuses).most_common())
    print(f"\nAssets in {settings.out}: {done} ({time.perf_counter() - started:.0f} s)")
    if "report" in select:
        shared, private = pages(settings.out)
        print(*headlines(settings.out), f"Report, fit to share: {shared}", f"With exact figures:   {private}", sep="\n")


def _build(settings: "Settings", select: Sequence[str], lists_assets: bool = True) -> list[str]:
    from ehrvec.cli.display import terminal
    from ehrvec.pipeline.graph import selected
    from ehrvec.pipeline.study import open_study

    with terminal(lists_assets) as watcher:
        # Whatever can be refused at a glance is refused before Dagster loads.
        selected(select)
        open_study(settings, watcher.started("source"))
        from ehrvec.assets import materialize

        materialize(settings, select, watcher)
    return watcher.statuses
