import shutil

import duckdb
import pandas as pd
import pytest
from builds import SMALL_MODELS, Build
from extracts import write_tables
from filelock import FileLock

from ehrvec.pipeline.engine import staging
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.sql import Sql

TABLES = ["daily_contexts", "visit_contexts", "visit_windows"]
BUCKETS = {"compute": {"buckets": 4}}


def extract(folder, *more_orders):
    everyone = range(1, 21)
    return write_tables(
        folder,
        "mimic3",
        patients=[(n,) for n in everyone],
        admissions=[("2101-01-01", "2101-01-05", n) for n in everyone],
        prescriptions=[("Heparin", "2101-01-02", "2101-01-03", n, n) for n in everyone] + list(more_orders),
    )


@pytest.fixture
def first(tmp_path):
    return Build(extract(tmp_path / "source"), tmp_path / "out", **BUCKETS).make(*TABLES)


def stamps(out, asset):
    return {path.name: path.stat().st_mtime_ns for path in (out / asset).glob("*.parquet")}


def test_an_unchanged_rerun_does_nothing(finished):
    again = Build(finished.source, finished.out, **SMALL_MODELS).make("report")
    statuses = {built.status for name, built in again.built.items() if name not in ("patient_ids", "comparison")}
    assert statuses == {"up to date", "skipped: not listed in models.fit", "skipped: no model is being validated"}


def test_a_model_setting_refits_that_model_and_what_follows(finished, tmp_path):
    settings = SMALL_MODELS | {"patient2vec": {"hidden_size": 4}}
    again = Build(finished.source, tmp_path / "out", reuse=finished.out, **settings).make("report")
    assert again.redone() == {
        "patient2vec",
        "ensemble",
        "predictions",
        "evaluation",
        "explanations",
        "findings",
        "private",
        "report",
    }


def test_the_number_of_buckets_changes_no_table_and_no_fit(finished, tmp_path):
    again = Build(finished.source, tmp_path / "out", compute={"buckets": 3}, **SMALL_MODELS)
    for table in [*TABLES, "cohort", "codes", "treatment_embeddings", "predictions"]:
        assert again.rows(table) == finished.rows(table)
    assert again.metrics()["evaluation"] == finished.metrics()["evaluation"]
    assert again.metrics()["similarity"] == finished.metrics()["similarity"]


@pytest.mark.parametrize("step", [1, 2, 64, 1000, 10**9, -(2**40)])
def test_ids_in_even_steps_fill_the_buckets_evenly(step):
    with duckdb.connect() as connection:
        connection.execute(Sql("macros").text)
        dealt = "SELECT count(*) FROM range(64000) AS ids (n) GROUP BY bucket_of(n * $step, 64)"
        sizes = connection.execute(dealt, {"step": step}).fetchall()
    assert len(sizes) == 64
    assert all(900 <= size <= 1100 for (size,) in sizes)


def test_many_buckets_hold_each_row_once_and_with_its_patient(tmp_path):
    everyone = [*range(-200, 200), 2**63 - 1, -(2**63)]
    admissions = [("2101-01-01", "2101-01-05", n) for n in everyone]
    source = write_tables(tmp_path / "source", "mimic3", patients=[(n,) for n in everyone], admissions=admissions)
    read = Build(source, tmp_path / "out", compute={"buckets": 40}).make("extract").built["extract"].output
    patients, admitted = (
        [sorted(table["subject_id"].to_pylist()) for table in read.tables()[name].each()]
        for name in ("raw_patients", "raw_admissions")
    )
    assert patients == admitted
    assert sorted(n for bucket in patients for n in bucket) == sorted(everyone)
    assert all(patients)


def test_new_rows_for_one_patient_redo_one_bucket_and_equal_a_clean_build(first, tmp_path):
    before = {asset: stamps(first.out, asset) for asset in ["patients", "events", *TABLES]}
    extract(first.source, ("Insulin", "2101-01-04", "2101-01-04", 7, 7))
    again, clean = Build(first.source, first.out).make(*TABLES), Build(first.source, tmp_path / "clean")
    redone = {asset: len(stamps(first.out, asset).items() - before[asset].items()) for asset in before}
    assert redone == {"patients": 0, "events": 1, **dict.fromkeys(TABLES, 1)}
    assert [again.rows(table) for table in TABLES] == [clean.rows(table) for table in TABLES]


def test_rows_in_another_order_redo_nothing_past_the_extract(first):
    path = first.source / "prescriptions.csv"
    pd.read_csv(path)[::-1].to_csv(path, index=False)
    assert Build(first.source, first.out).make(*TABLES).redone() == {"extract"}


def test_another_task_or_source_is_refused_and_reuse_is_the_way_out(first, tmp_path):
    first.make("visit_embeddings")
    with pytest.raises(EhrvecError, match=r"holds the task readmission, not hospitalization.*--reuse"):
        Build(first.source, first.out, task="hospitalization")
    with pytest.raises(EhrvecError, match=r"another task\.horizon_days"):
        Build(first.source, first.out, task={"horizon_days": 60})
    copy = shutil.copytree(first.source, tmp_path / "copy")
    with pytest.raises(EhrvecError, match="holds a build of"):
        Build(copy, first.out)
    second = Build(copy, tmp_path / "second", task="hospitalization", reuse=first.out).make(*TABLES)
    assert (second.builder.buckets, second.redone()) == (4, {"cohort"})


def test_readers_refuse_outputs_whose_manifests_disagree(first):
    extract(first.source, ("Insulin", "2101-01-04", "2101-01-04", 7, 7))
    Build(first.source, first.out).make("events")
    with pytest.raises(EhrvecError, match="was built from an earlier"):
        read_outputs(first.out, "visit_windows")


def test_a_downstream_only_run_refuses_inputs_of_other_settings(first):
    builder = Build(first.source, first.out, task={"window_days": 30}).builder
    with pytest.raises(EhrvecError, match=r"task\.window_days was 90, and is now 30.*first kept in"):
        builder.build(builder.graph["visit_windows"])


def test_a_changed_file_is_refused_and_then_restored(first):
    expected = first.rows("cohort")
    (first.out / "cohort" / "part-001.parquet").write_bytes(b"edited")
    with pytest.raises(EhrvecError, match="changed or removed"):
        read_outputs(first.out, "cohort")
    assert Build(first.source, first.out).rows("cohort") == expected
    assert [path.read_bytes() for path in first.out.glob("cohort.set-aside-*/*")] == [b"edited"]


def test_a_failed_check_leaves_the_last_good_build(first):
    expected = read_outputs(first.out, "visit_windows")
    (first.source / "prescriptions.csv").write_text("")
    with pytest.raises(EhrvecError):
        Build(first.source, first.out).make(*TABLES)
    assert read_outputs(first.out, "visit_windows") == expected


def test_an_interrupted_stage_publishes_nothing_and_resumes(tmp_path, monkeypatch):
    built = Build(extract(tmp_path / "source"), tmp_path / "out", compute={"buckets": 4, "workers": 1}).make("extract")
    run_job, ran = staging._run_job, []

    def interrupt_the_third(job, *args):
        ran.append(job.name)
        if len(ran) == 3:
            raise KeyboardInterrupt
        return run_job(job, *args)

    monkeypatch.setattr(staging, "_run_job", interrupt_the_third)
    with pytest.raises(KeyboardInterrupt):
        built.make("patients")
    assert not (built.out / "patients").exists()
    assert len(built.rows("patients")) == 20
    assert ran == ["bucket 0", "bucket 1", "bucket 2", "bucket 2", "bucket 3"]


def test_files_that_ehrvec_did_not_make_are_kept(first, tmp_path):
    (first.out / "events" / "notes.txt").write_text("mine")
    extract(first.source, ("Insulin", "2101-01-04", "2101-01-04", 7, 7))
    assert "events" in Build(first.source, first.out).make("events").redone()
    assert (first.out / "events" / "notes.txt").read_text() == "mine"
    with pytest.raises(EhrvecError, match="holds files that ehrvec did not make"):
        Build(first.source, tmp_path)
    with pytest.raises(EhrvecError, match="never writes"):
        Build(first.source, first.source / "out")


def test_the_output_folder_is_private_and_ignored_by_git(first):
    assert first.out.stat().st_mode & 0o777 == 0o700
    assert (first.out / ".gitignore").read_text() == "*\n"


def test_a_second_run_is_told_so(first):
    with FileLock(first.out / ".work" / "extract.lock"), pytest.raises(EhrvecError, match="another run"):
        Build(first.source, first.out).make("extract")


def test_a_skipped_stage_removes_its_stale_output(finished, tmp_path):
    out = shutil.copytree(finished.out, tmp_path / "out")
    again = Build(finished.source, out, **SMALL_MODELS | {"models": {"fit": ["lr"]}})
    assert set(again.rows("predictions", "model")) == {"lr"}
    assert [path.name for path in (out / "patient2vec").iterdir()] == ["_manifest.json"]


def test_a_folder_without_its_manifest_is_set_aside(first):
    (first.out / "visit_windows" / "_manifest.json").unlink()
    (first.out / "visit_windows" / "part-999.parquet").write_text("stale, or the user's")
    assert Build(first.source, first.out).rows("visit_windows") == first.rows("visit_windows")
    assert len(list(first.out.glob("visit_windows.set-aside-*/part-999.parquet"))) == 1


def test_a_git_repository_is_no_empty_folder(first, tmp_path):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    with pytest.raises(EhrvecError, match="did not make"):
        Build(first.source, tmp_path / "project")
