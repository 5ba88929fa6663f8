"""Running the installed commands as a user would."""

import os
import socket
import subprocess
import sys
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


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
