import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builds import Build
from extracts import write_tables

from ehrvec.pipeline import opening
from ehrvec.pipeline.engine import building, staging
from ehrvec.pipeline.engine.disk import file_faults
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.opening import open_builder
from ehrvec.pipeline.settings import parse_settings

HOLDER = """
import sys
from pathlib import Path
from ehrvec.pipeline.engine.locks import lock_for_run
with lock_for_run(Path(sys.argv[1]), "first"):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def source(tmp_path):
    return write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-05")])


@pytest.fixture
def jobs_run(monkeypatch):
    run_job, names = staging._run_job, []
    monkeypatch.setattr(staging, "_run_job", lambda job, *args: names.append(job.name) or run_job(job, *args))
    return names


def test_a_run_shares_its_lock_refuses_others_and_drops_it_when_killed(source, tmp_path):
    built = Build(source, tmp_path / "out")
    command = [sys.executable, "-c", HOLDER, built.out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with built.builder.lock("first"):
            pass
        with pytest.raises(EhrvecError, match="another run"), built.builder.lock("second"):
            pass
        with pytest.raises(EhrvecError, match="another run"):
            Build(source, built.out, task="hospitalization")
        holder.kill()
    with built.builder.lock("second"):
        assert len(list(built.out.glob(".work/*.hold"))) == 1


def test_random_kills_lose_nothing_and_change_no_result():
    script = Path(__file__).parents[1] / "kills.py"
    command = [sys.executable, script, "--kills", "3", "--assets", "stays"]
    assert "Kills so far: 3" in subprocess.check_output(command, text=True, timeout=600)


def test_an_interruption_between_the_two_renames_loses_no_job_and_no_file(source, tmp_path, monkeypatch, jobs_run):
    out = Build(source, tmp_path / "out").make("extract").out
    (out / "extract" / "notes.txt").write_text("mine")
    write_tables(source, "mimic3", admissions=[("2101-01-01", "2101-01-06")])

    def interrupted(staged, folder, staging):
        folder.rename(staging / "old")
        raise KeyboardInterrupt

    jobs_run.clear()
    with monkeypatch.context() as patch:
        patch.setattr(building, "publish", interrupted)
        with pytest.raises(KeyboardInterrupt):
            Build(source, out).make("extract")
    (out / "extract").mkdir()
    (out / "extract" / "later.txt").write_text("mine too")
    Build(source, out).make("extract")
    assert list(out.glob("extract.set-aside-*/later.txt"))
    assert jobs_run == ["admissions"]
    assert (out / "extract" / "notes.txt").read_text() == "mine"


def test_a_file_that_changes_after_it_was_hashed_is_caught_and_leaves_no_false_part(source, tmp_path, monkeypatch):
    run_job = staging._run_job

    def after_a_change(job, *args):
        if job.name == "admissions":
            write_tables(source, "mimic3", admissions=[("2101-01-01", "2101-01-09")])
        return run_job(job, *args)

    with monkeypatch.context() as patch:
        patch.setattr(staging, "_run_job", after_a_change)
        with pytest.raises(EhrvecError, match="changed while it was being read"):
            Build(source, tmp_path / "out").make("extract")
    write_tables(source, "mimic3", admissions=[("2101-01-01", "2101-01-05")])
    assert Build(source, tmp_path / "out").rows("stays", "end_date") == ["2101-01-05"]


def test_a_users_file_in_the_way_of_a_new_one_is_set_aside(source, tmp_path):
    out = Build(source, tmp_path / "out").make("extract").out
    published = building.Manifest.read(out / "extract" / "_manifest.json")
    (name,) = published.parts.pop("patients").files
    published.write(out / "extract" / "_manifest.json")
    (out / "extract" / name).write_text("mine")
    Build(source, out).make("extract")
    assert [path.read_text() for path in out.glob(f"extract.set-aside-*/{name}")] == ["mine"]


def test_a_source_inside_the_output_folder_is_refused(source, tmp_path):
    out = Build(source, tmp_path / "out").out
    with pytest.raises(EhrvecError, match="source is inside"):
        Build(source.rename(out / "extract"), out)


def test_a_half_written_synthetic_extract_is_cleared_away(tmp_path, monkeypatch):
    def die(done, total):
        raise SystemExit

    monkeypatch.setattr(opening, "DEMO_PATIENTS", 20)
    settings = parse_settings({"out": tmp_path / "out"})
    with pytest.raises(SystemExit):
        open_builder(settings, die)
    assert not (settings.out / "synthetic_extract").exists()
    (settings.out / ".work" / "synthetic_extract" / ".draft.partial-x").mkdir()
    assert (open_builder(settings).settings.source / "README.txt").exists()
    assert not (settings.out / ".work" / "synthetic_extract").exists()


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not permitted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_gives_one_message_and_the_next_run_finishes(source, small_disk, tmp_path):
    messages = []
    for kilobytes in range(16, 1000, 12):
        try:
            built = Build(source, small_disk / "out").make("stays")
            break
        except EhrvecError as error:
            messages.append(str(error))
        subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", small_disk], check=True)
    assert len(messages) > 3
    assert [message for message in messages if "the disk is full" not in message] == []
    assert built.rows("stays") == Build(source, tmp_path / "clean").rows("stays")


def test_numpys_words_for_a_full_disk_are_understood(small_disk):
    with pytest.raises(EhrvecError, match="the disk is full"), file_faults(small_disk):
        np.save(small_disk / "array.npy", np.zeros(10_000))


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_access_follows_the_setting_whatever_the_umask(source, tmp_path, umask):
    def modes(group_access, *assets):
        built = Build(source, tmp_path / "out", compute={"group_access": group_access})
        for name in assets:
            built.builder.build(built.builder.graph[name])
        assert stat.S_IMODE((built.out / ".work").stat().st_mode) == 0o700
        paths = [path for path in [built.out, *built.out.rglob("*")] if ".work" not in path.parts]
        return {stat.filemode(path.stat().st_mode) for path in paths}

    before = os.umask(umask)
    try:
        assert modes(False, "extract") == {"drwx------", "-rw-------"}
        assert modes(True, "patients") == {"drwxr-x---", "-rw-r-----"}
        assert modes(False) == {"drwx------", "-rw-------"}
    finally:
        os.umask(before)
