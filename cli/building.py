"""The commands that build: run, demo and check."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ehrvec.cli import options
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.temporary import private_folder

if TYPE_CHECKING:
    from ehrvec.cli.display import Terminal
    from ehrvec.pipeline.settings import Settings


def demo(out: Annotated[Path, Option(metavar="DIR", help="The output folder.")] = Path("ehrvec-demo")) -> None:
    """Make a synthetic extract, and build it to the report."""
    from ehrvec.pipeline.settings import Settings

    _run(Settings(out=out), None)


def run(
    source: Annotated[Path | None, Argument(metavar="SOURCE", help=options.SOURCE_HELP)] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The output folder. It holds one task on one source.")
    ] = None,
    task: options.Task = None,
    config: options.Config = None,
    reference: options.Reference = None,
    reuse: Annotated[Path | None, Option(metavar="DIR0", help="An earlier output folder to take work from.")] = None,
    select: Annotated[str | None, Option(metavar="ASSET,...", help="Build only these and what they need.")] = None,
) -> None:
    """Build an extract to the report. What is up to date is kept."""
    from ehrvec.pipeline.settings import load_settings

    settings = load_settings(config, task, source=source, out=out, reference=reference, reuse=reuse)
    if not settings.source or "out" not in settings.model_fields_set:
        raise EhrvecError(
            "Give the extract and the output folder: ehrvec run SOURCE --out DIR. To try it out, see `ehrvec demo`."
        )
    _run(settings, None if select is None else [name.strip() for name in select.split(",")])


def check(
    source: options.Source,
    task: options.Task = None,
    config: options.Config = None,
    reference: options.Reference = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the tables here, for `run` to go on from.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show data quality, the cohort's size and its outcome rate, before any training."""
    from ehrvec.cli.display import print_json
    from ehrvec.pipeline.disclosure import exact
    from ehrvec.pipeline.report.quality import quality_findings
    from ehrvec.pipeline.settings import load_settings
    from ehrvec.pipeline.engine.output import read_outputs

    with private_folder() as scratch:
        settings = load_settings(config, task, source=source, out=out or scratch, reference=reference)
        _build(settings, ["cohort"], lists_assets=False)
        found = exact(quality_findings(read_outputs(settings.out, "cohort")))
    if as_json:
        print_json(found)
    else:
        _print_quality(found)


def _print_quality(found: dict[str, Any]) -> None:
    from ehrvec.cli.display import print_table
    from ehrvec.pipeline.report.quality_tables import quality_tables

    source = found["source"]
    print(
        f"{'Synthetic ' * source['synthetic']}{source['format']}: {source['patients']:,} patients and "
        f"{source['stays']:,} stays. These figures are exact, and not fit to share.\n"
    )
    for table in quality_tables(found).values():
        print_table(table.title, table.header, table.rows)
    print(f"Task {found['task']['name']}. {found['task']['description']}")
    if source["data_end"]:
        print(f"The extract covers {source['data_start'] or 'the days up'} to {source['data_end']}.")
    if found["absent_tables"]:
        print(f"Not in the extract: {', '.join(found['absent_tables'])}.")
    for warning in found["warnings"]:
        print(f"Warning: {warning}")


def _run(settings: "Settings", select: Sequence[str] | None) -> None:
    started = time.perf_counter()
    watched = _build(settings, select)
    from ehrvec.pipeline.report.summary import closing_lines
    from ehrvec.pipeline.engine.folder import earlier_studies
    from ehrvec.pipeline.engine.output import out_of_date

    done = ", ".join(f"{count} {status}" for status, count in Counter(watched.statuses).most_common())
    print(f"\nAssets in {settings.out}: {done} ({time.perf_counter() - started:.0f} s)")
    closing = closing_lines(settings.out) if select is None or "report" in select else []
    # The report has the warnings of what it was built from, and not those of the risk list.
    warnings = [f"Warning: {warning}" for warning in dict.fromkeys(watched.warnings) if warning not in closing]
    for line in (*warnings, *closing):
        print(line)
    if earlier := earlier_studies(settings.out.expanduser()):
        print(f"Earlier studies, kept until you remove them: {len(earlier)} in {earlier[0].parent}")
    if select and (stale := out_of_date(settings.out)):
        print(f"Now out of date, until a run without --select: {', '.join(stale)}")


def _build(settings: "Settings", select: Sequence[str] | None, lists_assets: bool = True) -> "Terminal":
    from ehrvec.cli.display import terminal
    from ehrvec.pipeline.graph import selected
    from ehrvec.pipeline.opening import open_builder

    with terminal(lists_assets) as watcher:
        # Whatever can be refused at a glance is refused before Dagster loads.
        selected(select)
        open_builder(settings, watcher.started("source"))
        from ehrvec.assets import materialize

        materialize(settings, select, watcher)
    return watcher
