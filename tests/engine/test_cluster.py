"""Builds on a real Dask scheduler and worker processes, all on loopback."""

import os
import shutil
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from importlib.resources import files

import pytest
from builds import Build
from product.commands import free_port, serving

from ehrvec.pipeline.database import connect
from ehrvec.pipeline.engine import Skip, Stage, job
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.records import Document
from ehrvec.pipeline.synth import write_extract

distributed = pytest.importorskip("distributed")
SMALL = {"visit_embeddings": {"dimensions": 8}, "models": {"fit": ["lr"], "repeats": 2}}


class Cluster(ExitStack):
    def __init__(self):
        super().__init__()
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self._start("scheduler", "--host", self.address, "--dashboard-address", "127.0.0.1:0")
        self.client = self.enter_context(distributed.Client(self.address, timeout=120, set_as_default=False))

    def _start(self, *arguments, **environment):
        self.enter_context(serving("dask", *arguments, "--no-dashboard", **environment))

    def add_workers(self, count, **environment):
        expected = len(self.client.nthreads()) + count
        for _ in range(count):
            options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--nthreads", 1, "--no-nanny"]
            self._start("worker", self.address, *options, **environment)
        self.client.wait_for_workers(expected, timeout=120)


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        started.add_workers(2)
        yield started


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster") / "source"
    write_extract(folder, "mimic3", 120)
    return folder


@pytest.fixture
def run_job(cluster, source, tmp_path):
    """Runs one function as a stage's only job."""
    study = Build(source, tmp_path / "out", compute={"scheduler": cluster.address}).builder

    def run(make):
        def plan(_):
            return [job("only", make)]

        plan.__module__ = "ehrvec.pipeline.sources"
        return study.build(Stage("trial", "", plan, record=Document)).output

    return run


def test_a_cluster_builds_the_same_tables_and_fits(cluster, source, build_from):
    local = build_from(source, compute={"buckets": 2}, **SMALL)
    remote = build_from(source, compute={"buckets": 2, "scheduler": cluster.address}, **SMALL)
    for table in ["cohort", "visit_windows", "visit_embeddings", "predictions"]:
        assert remote.rows(table) == local.rows(table) != []
    assert all(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_jobs_own_work_is_spread_over_the_workers(cluster, run_job):
    def spread(work):
        import time

        return {"processes": list(work.map(lambda _, seconds: time.sleep(seconds) or os.getpid(), [0.2] * 6))}

    assert set(run_job(spread).statistics["processes"]) == set(cluster.client.run(os.getpid).values())


def test_errors_bring_no_rows_back_and_leave_none_in_the_logs(cluster, run_job):
    row = "Jane Doe"

    def in_a_query(work):
        with connect(work) as database:
            database.execute("SELECT $name::INTEGER", name=row)

    def in_python(work):
        list(work.map(lambda _, name: int(name), [row]))

    for make in (in_a_query, in_python):
        with pytest.raises(EhrvecError, match="withheld") as raised:
            run_job(make)
        error = raised.value
        while error:
            assert row not in repr(error)
            error = error.__context__
    logs = str(cluster.client.get_worker_logs())
    assert "withheld" in logs
    assert row not in logs


def test_a_job_on_a_worker_can_skip_its_stage(run_job):
    def skip(work):
        raise Skip("too few codes")

    assert run_job(skip).skipped == "too few codes"


def test_a_worker_without_the_shared_folder_is_refused(cluster, tmp_path):
    from ehrvec.pipeline.engine.cluster import Cluster

    seen = Cluster(cluster.address, tmp_path, tmp_path)
    with replace(seen, witness=tmp_path / "elsewhere").connect(1) as (executor, _):
        assert "does not see" in str(executor.submit(os.getpid).exception())


def test_a_build_survives_a_workers_death(cluster, run_job, tmp_path):
    def die_once(work):
        (work.folder / f"{os.getpid()}.txt").write_text("half")
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {}

    output = run_job(die_once)
    (survivor,) = cluster.client.run(os.getpid).values()
    assert list(output.manifest.files) == [f"{survivor}.txt"]


def test_a_worker_with_other_code_is_refused(source, tmp_path):
    other = tmp_path / "other" / "ehrvec"
    for package in ("models", "pipeline", "sql"):
        shutil.copytree(str(files(f"ehrvec.{package}")), other / package)
    with (other / "sql" / "tables" / "stays.sql").open("a") as file:
        file.write("-- Another release.\n")
    with Cluster() as cluster:
        cluster.add_workers(1, PYTHONPATH=other.parent)
        with pytest.raises(EhrvecError, match="another version of ehrvec"):
            Build(source, tmp_path / "out", compute={"scheduler": cluster.address}).make("extract")
    assert not (tmp_path / "out" / "extract").exists()


def test_a_missing_extra_is_named(source, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "ehrvec.pipeline.engine.cluster", raising=False)
    with pytest.raises(EhrvecError, match=r"pip install 'ehrvec\[dask\]'"):
        Build(source, tmp_path / "out", compute={"scheduler": "tcp://127.0.0.1:1"}).make("extract")
