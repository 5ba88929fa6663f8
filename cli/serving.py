"""The Dagster UI."""

import errno
import os
import socket
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ehrvec.cli import options
from ehrvec.pipeline.errors import EhrvecError

HOST = "127.0.0.1"
INSTANCE = "telemetry:\n  enabled: false\nnux:\n  enabled: false\npython_logs:\n  python_log_level: INFO\n"
# Dagster would have `dg dev` used, which is another package.
SUPERSEDED = "ignore:Function `dev_command` is superseded"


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
    from ehrvec.pipeline.opening import open_builder
    from ehrvec.pipeline.operation.builds import BuildsFolder
    from ehrvec.pipeline.settings import from_environment

    _refuse_busy(port)
    given = {"SOURCE": source, "OUT": out, "TASK": task, "CONFIG": config, "REFERENCE": reference}
    os.environ.update({f"EHRVEC_{name}": str(value) for name, value in given.items() if value})

    # The run history lies with the outputs that it describes.
    settings = from_environment()
    if settings.rebuilds.model_fields_set:
        outputs, advice = BuildsFolder.open(settings).folder, "automation and switch on the sensor or the schedule"
    else:
        outputs, advice = open_builder(settings).settings.out, "asset-groups and press “Materialize all”"
    os.environ.update(DAGSTER_HOME=str(_instance(outputs / ".dagster")), DAGSTER_DISABLE_TELEMETRY="1")
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, [os.environ.get("PYTHONWARNINGS"), SUPERSEDED]))
    print(f"Open http://{HOST}:{port}/{advice}. Ctrl-C stops the server.", flush=True)
    command = ["-m", "dagster", "dev", "-m", "ehrvec.assets", "--host", HOST, "--port", str(port)]
    os.execv(sys.executable, [sys.executable, *command, "--log-level", "warning"])


def _refuse_busy(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = "is in use, perhaps by another `ehrvec ui`" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise EhrvecError(f"Port {port} {cause}. Choose another with --port.") from None


def _instance(home: Path) -> Path:
    import yaml

    file = home / "dagster.yaml"
    home.mkdir(exist_ok=True)
    if not file.exists():
        file.write_text(INSTANCE)
    try:
        silent = yaml.safe_load(file.read_bytes())["telemetry"]["enabled"] is False
    except (yaml.YAMLError, KeyError, TypeError):
        silent = False
    if not silent:
        raise EhrvecError(f"{file} lets Dagster report usage. Put `telemetry: {{enabled: false}}` in it, or remove it.")
    return home
