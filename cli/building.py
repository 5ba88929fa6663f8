"""The commands that build: run, demo and check."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ehrvec
from ehrvec.cli import options
from ehrvec.pipeline.errors import EhrvecError


def demo(out: Annotated[Path, Option(metavar="DIR", help="The output folder.")] = Path("ehrvec-demo")) -> None:
    """Make a synthetic extract, and build it to the report."""
    _run(out, None)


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
    names = None if select is None else [name.strip() for name in select.split(",")]
    _run(settings.out, names, source=source, config=config, task=task, reference=reference, reuse=reuse)


def check(
    source: options.Source,
    task: options.Task = None,
    config: options.Config = None,
    reference: options.Reference = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the tables here, for the next check or run.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show data quality, the cohort's size and its outcome rate, before any training."""
    from ehrvec.cli.display import print_json, print_table
    from ehrvec.pipeline.report.quality_tables import quality_tables
    from ehrvec.progress import terminal

    with terminal(lists_assets=False) as shown:
        checked = ehrvec.check(source, out, config=config, task=task, reference=reference, progress=shown)
    if as_json:
        return print_json(checked.findings)
    first, *others = checked.lines()
    print(first, end="\n\n")
    for table in quality_tables(checked.findings).values():
        print_table(table.title, table.header, table.rows)
    return print(*others, sep="\n")


def _run(out: Path, select: Sequence[str] | None, **given: Any) -> None:
    from ehrvec.pipeline.engine.folder import earlier_studies
    from ehrvec.pipeline.engine.output import out_of_date
    from ehrvec.progress import terminal

    started = time.perf_counter()
    with terminal() as shown:
        study = ehrvec.run(out=out, select=select, progress=shown, **given)
    done = ", ".join(f"{count} {status}" for status, count in Counter(shown.statuses).most_common())
    print(f"\nAssets in {out}: {done} ({time.perf_counter() - started:.0f} s)")
    closing = study.summary() if select is None or "report" in select else []
    # The report has the warnings of what it was built from, and not those of the risk list.
    for line in (
        *(f"Warning: {warning}" for warning in dict.fromkeys(shown.warnings) if warning not in closing),
        *closing,
    ):
        print(line)
    if earlier := earlier_studies(out.expanduser()):
        print(f"Earlier studies, kept until you remove them: {len(earlier)} in {earlier[0].parent}")
    if select and (stale := out_of_date(study.folder)):
        print(f"Now out of date, until a run without --select: {', '.join(stale)}")
