"""Running the installed commands as a user would."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

BIN = Path(sys.executable).parent


def run(program, *arguments, cwd=None, **environment):
    return subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=600,
    )


def ehrvec(*arguments, **options):
    return run("ehrvec", *arguments, **options)


@contextmanager
def serving(program, *arguments, cwd=None, **environment):
    """A server and all that it starts, for the length of the block."""
    inherited = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}
    given = {name: str(value) for name, value in environment.items()}
    server = subprocess.Popen(
        [BIN / program, *map(str, arguments)], cwd=cwd, env=inherited | given, start_new_session=True
    )
    try:
        yield server
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
