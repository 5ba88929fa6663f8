"""The Dagster UI."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ehrvec.cli import options

INSTANCE = "telemetry:\n  enabled: false\nnux:\n  enabled: false\n"


def ui(
    source: Annotated[
        Path | None, Argument(metavar="[SOURCE]", help="The extract. Without one, a synthetic extract.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The output folder, by default ehrvec-out.")] = None,
    task: options.Task = None,
    config: options.Config = None,
    reference: options.Reference = None,
    port: Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Serve the Dagster UI, with its daemon, to this machine alone."""
    from ehrvec.pipeline.settings import from_environment
    from ehrvec.pipeline.study import open_study

    given = {"SOURCE": source, "OUT": out, "TASK": task, "CONFIG": config, "REFERENCE": reference}
    os.environ.update({f"EHRVEC_{name}": str(value) for name, value in given.items() if value})

    # The run history lies with the outputs that it describes.
    home = open_study(from_environment()).settings.out / ".dagster"
    home.mkdir(exist_ok=True)
    if not (home / "dagster.yaml").exists():
        (home / "dagster.yaml").write_text(INSTANCE)
    os.environ.update(DAGSTER_HOME=str(home), DAGSTER_DISABLE_TELEMETRY="1")
    print(
        f"Open http://127.0.0.1:{port}/asset-groups and press “Materialize all”. Ctrl-C stops the server.", flush=True
    )
    command = ["-m", "dagster", "dev", "-m", "ehrvec.assets", "--host", "127.0.0.1", "--port", str(port)]
    os.execv(sys.executable, [sys.executable, *command, "--log-level", "warning"])
