import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from extracts import write_tables
from product.commands import BIN, ehrvec

from ehrvec.assets import materialize
from ehrvec.pipeline.engine.work import no_progress
from ehrvec.pipeline.settings import Settings
from ehrvec.pipeline.temporary import clear_abandoned, private_folder

HOLDER = """
import signal, sys
from pathlib import Path
from ehrvec.pipeline.temporary import private_folder
{before}
with private_folder(Path(sys.argv[1])) as outer, private_folder(Path(sys.argv[1])) as inner:
    for folder in (outer, inner):
        (folder / "rows").write_text("confidential")
    print(flush=True)
    sys.stdin.read()
    assert (outer / "rows").exists()
"""


def holding(parent, before=""):
    command = [sys.executable, "-c", HOLDER.format(before=before), parent]
    holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    holder.stdout.readline()
    return holder


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_removes_the_folders_and_still_ends_the_process(tmp_path, number):
    with holding(tmp_path, f"signal.signal({number}, signal.SIG_DFL)") as holder:
        assert {path.parent.stat().st_mode & 0o777 for path in tmp_path.glob("*/rows")} == {0o700}
        holder.send_signal(number)
        assert holder.wait(60) == -number
    assert list(tmp_path.iterdir()) == []


def test_a_hang_up_under_nohup_is_still_ignored(tmp_path):
    with holding(tmp_path, "signal.signal(signal.SIGHUP, signal.SIG_IGN)") as holder:
        holder.send_signal(signal.SIGHUP)
    assert (holder.returncode, list(tmp_path.iterdir())) == (0, [])


def test_the_next_command_clears_what_a_kill_left_and_nothing_that_is_in_use(tmp_path):
    (tmp_path / "ehrvec-out").mkdir()
    with holding(tmp_path) as holder:
        clear_abandoned(tmp_path)
        holder.kill()
    assert len(list(tmp_path.glob("*/rows"))) == 2
    ehrvec("--version", TMPDIR=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["ehrvec-out"]


def test_it_works_in_a_thread_and_puts_the_handlers_back(tmp_path):
    def use():
        with private_folder(tmp_path) as folder:
            clear_abandoned(tmp_path)
            return folder.is_dir()

    before = signal.getsignal(signal.SIGTERM)
    with ThreadPoolExecutor() as pool:
        assert (use(), pool.submit(use).result()) == (True, True)
    assert (signal.getsignal(signal.SIGTERM), list(tmp_path.iterdir())) == (before, [])


def left_by_a_hang_up(command, temporary):
    """Sent once the first table is written."""
    environment, heed = os.environ | {"TMPDIR": str(temporary)}, partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, env=environment, preexec_fn=heed) as process:
        while process.poll() is None and not any(".parquet" in " ".join(files) for *_, files in os.walk(temporary)):
            time.sleep(0.02)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == -signal.SIGHUP
    return list(temporary.glob(".ehrvec*")) + list(temporary.rglob("*.parquet"))


def test_check_leaves_no_table_after_a_hang_up(synthetic_source, tmp_path):
    assert left_by_a_hang_up([BIN / "ehrvec", "check", synthetic_source], tmp_path) == []


def test_predict_leaves_no_table_after_a_hang_up(finished, tmp_path):
    program = "import sys; from ehrvec.assets import predict; predict(*sys.argv[1:])"
    command = [sys.executable, "-c", program, finished.out / "model", finished.source]
    assert left_by_a_hang_up(command, tmp_path) == []


def test_sigterm_keeps_its_handler_while_an_asset_is_built_and_afterwards(tmp_path):
    seen = []
    watcher = SimpleNamespace(
        started=lambda asset: no_progress, finished=lambda built: seen.append(signal.getsignal(signal.SIGTERM))
    )
    settings = Settings(source=write_tables(tmp_path / "source", "omop"), out=tmp_path / "out")
    before = signal.signal(signal.SIGTERM, print)
    try:
        materialize(settings, ["frozen_model"], watcher)
        assert [*seen, signal.getsignal(signal.SIGTERM)] == [print, print]
    finally:
        signal.signal(signal.SIGTERM, before)
