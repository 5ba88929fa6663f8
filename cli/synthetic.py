"""Writing a synthetic extract."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def synth(
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    format: Annotated[Literal["mimic3", "mimic4", "omop"], Option(help="The tables to write.")],
    patients: Annotated[int, Option(metavar="N", min=1, help="How many patients.")],
    seed: Annotated[int, Option(min=0, help="The same seed gives the same files.")] = 0,
) -> None:
    """Write a synthetic raw extract whose true risk is known."""
    from ehrvec.pipeline.synth import write_extract
    from ehrvec.progress import terminal

    with terminal() as watcher:
        write_extract(out, format, patients, seed, watcher.started("patients"))
    print(f"Wrote {patients:,} synthetic patients to {out}, and their true risk to {out / 'truth'}.")
