"""A fitted study is kept whole before anything replaces it."""

import json
import shutil
import stat
import tarfile
from pathlib import Path

import dagster as dg
import pytest
from builds import Build
from extracts import write_tables
from format_samples import ANSWERS, SAMPLES, output_answers
from operation.sites import QUICK, Site, rewritten
from product.commands import ehrvec

from ehrvec.assets import build_definitions, materialize
from ehrvec.pipeline import opening
from ehrvec.pipeline.engine import building, earlier
from ehrvec.pipeline.engine.folder import IDENTITY, earlier_studies, read_identity
from ehrvec.pipeline.engine.output import out_of_date, read_outputs
from ehrvec.pipeline.queries import export
from ehrvec.pipeline.settings import parse_settings
from ehrvec.pipeline.settings.recorded import recorded_settings

WINDOW = {"task": {"window_days": 30}}


def contents(out):
    folders = [path.parent for path in out.glob("*/_manifest.json")]
    return {path.relative_to(out): path.read_bytes() for folder in folders for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def original(synthetic_source, tmp_path_factory):
    return Build(synthetic_source, tmp_path_factory.mktemp("original") / "out", **QUICK).make("report", "model")


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original.out, tmp_path / "out")


@pytest.fixture
def rerun(original, out):
    return lambda *assets, **changes: Build(original.source, out, **QUICK | changes).make(*assets)


@pytest.fixture
def kept_once(original, out):
    def confirm():
        (kept,) = earlier_studies(out)
        assert contents(kept) == contents(original.out)
        assert read_identity(kept) == read_identity(original.out)
        assert (kept / ".gitignore").read_text() == "*\n"
        return kept

    return confirm


@pytest.mark.parametrize(
    "change", [WINDOW, {"seed": 1}, {"evaluation": {"bootstrap_draws": 101}}, {"models": {"fit": []}}], ids=str
)
def test_a_changed_study_keeps_the_earlier_one_whole_and_once(out, rerun, kept_once, change):
    built = rerun("report", "model", **change).built
    assert [built.kept for built in built.values() if built.kept] == [kept_once()]
    assert out_of_date(out) == []
    assert (kept_once() / "extract/raw_person/part-000.parquet").samefile(out / "extract/raw_person/part-000.parquet")


def test_an_earlier_study_opens_and_going_back_to_it_fits_nothing_and_adds_no_copy(original, out, rerun, tmp_path):
    rerun("lr", **WINDOW)
    first = out / "earlier_studies" / "1"
    assert recorded_settings(read_outputs(first, "report")).task.window_days == 90
    assert export(first, tmp_path / "exported") == "lr"
    assert rerun("lr", reuse=first).built["lr"].status == "reused"
    rerun("lr", **WINDOW)
    assert [recorded_settings(read_outputs(kept, "lr")).task.window_days for kept in earlier_studies(out)] == [90, 30]


def test_the_risk_list_and_the_machine_make_no_new_study(original, out, rerun):
    for change in [{"scoring": {"top": 5}, "frozen": {"model": original.out / "model"}}, {"compute": {"workers": 1}}]:
        rerun("report", "model", "risk_list", **change)
        assert earlier_studies(out) == []
        assert [path for path in (out / ".work").iterdir() if path.is_dir()] == []


def test_a_new_pin_that_is_built_half_way_does_not_spoil_the_study_that_is_kept_later(original, rerun, out):
    pin = {"frozen": {"model": original.out / "model"}}
    rerun("frozen_model", **pin)
    rerun("visit_windows", **pin | WINDOW)
    (kept,) = earlier_studies(out)
    assert {path: text for path, text in contents(kept).items() if "frozen_model" not in path.parts} == contents(
        original.out
    )


def test_a_fit_that_is_added_half_way_is_kept_too(out, rerun):
    rerun("utilisation", models={"fit": ["lr", "utilisation"]})
    rerun("visit_windows", **WINDOW)
    assert not read_outputs(earlier_studies(out)[-1], "utilisation")["utilisation"].skipped


def test_tables_alone_are_not_kept(out, rerun, kept_once, tmp_path):
    source = write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-05")])
    for age in (60, 18):
        rerun("cohort", task={"minimum_age": age + 1})
        Build(source, tmp_path / "unfitted", task={"minimum_age": age}).make("report")
    kept_once()
    assert earlier_studies(tmp_path / "unfitted") == []


def test_changed_data_keeps_the_study_too(synthetic_source, tmp_path):
    source = shutil.copytree(synthetic_source, tmp_path / "source")
    out = Build(source, tmp_path / "out", **QUICK).make("visit_embeddings").out
    before = contents(out)
    shutil.rmtree(source)
    rewritten(synthetic_source, source, lambda table, row: table != "drug_exposure" and row)
    Build(source, out, **QUICK).make("extract")
    assert [contents(kept) for kept in earlier_studies(out)] == [before]


@pytest.mark.parametrize(
    ("module", "step", "calls"), [(earlier, "link", 9), (earlier, "_keep", 0), (building, "publish", 1)]
)
def test_an_interruption_loses_nothing(rerun, kept_once, monkeypatch, module, step, calls):
    done, real = [], getattr(module, step)

    def interrupted(*args):
        if len(done) == calls:
            raise KeyboardInterrupt
        done.append(real(*args))

    with monkeypatch.context() as patch:
        patch.setattr(module, step, interrupted)
        with pytest.raises(KeyboardInterrupt):
            rerun("visit_windows", **WINDOW)
    rerun("visit_windows", **WINDOW)
    kept_once()


def test_access_to_earlier_studies_follows_the_setting(out, rerun):
    def modes(group_access):
        rerun("visit_windows", compute={"group_access": group_access}, **WINDOW)
        return {stat.filemode(path.stat().st_mode) for path in out.glob("earlier_studies/**/*")} | {
            stat.filemode((out / "earlier_studies").stat().st_mode)
        }

    assert modes(True) == {"drwxr-x---", "-rw-r-----"}
    assert modes(False) == {"drwx------", "-rw-------"}


def test_a_study_of_the_first_format_survives_a_rerun_by_todays_code(tmp_path, monkeypatch):
    with tarfile.open(SAMPLES / "output-1.tar.xz") as file:
        file.extractall(tmp_path, filter="data")
    out, stored = tmp_path / "out", json.loads((tmp_path / ANSWERS).read_text())
    before, identity = contents(out), read_identity(out)
    del identity.task["outcome_codes"]  # As if that setting had come later.
    identity.write(out / IDENTITY)
    monkeypatch.setattr(opening, "DEMO_PATIENTS", 80)
    Build(None, out, **QUICK).make("lr")
    (kept,) = earlier_studies(out)
    assert contents(kept) == before
    assert (kept / read_identity(kept).source / "README.txt").exists()
    for name, numbers in output_answers(kept, **stored["asked"]).items():
        assert numbers == pytest.approx(stored["answers"][name], abs=1e-5)


def test_retention_removes_a_builds_earlier_studies_with_it(tmp_path, synthetic_source):
    site = Site(tmp_path, QUICK, keep=1)
    first = site.folder / "2026-01"

    def embed(settings):
        Build(**settings.model_dump(exclude_unset=True)).make("visit_embeddings")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ehrvec.pipeline.operation.rebuild.rebuilt_assets", lambda settings: ["visit_embeddings"])
        for month in ("2026-01", "2026-02", "2026-03"):
            (site.inbox / month).symlink_to(synthetic_source)
            site.rebuild(embed)
            if month == "2026-01":
                Build(synthetic_source, first, **QUICK | {"seed": 1}).make("visit_embeddings")
                assert earlier_studies(first)
    assert not first.exists()


def test_check_says_where_the_study_is_kept(original, out, kept_once, tmp_path):
    (tmp_path / "study.yaml").write_text("task: {minimum_age: 60}")
    result = ehrvec("check", original.source, "--out", out, "--config", tmp_path / "study.yaml", "--json")
    assert f"The earlier study is kept in {kept_once()}." in result.stderr
    assert json.loads(result.stdout)


def test_python_says_where_the_study_is_kept(original, out, kept_once, caplog):
    materialize(parse_settings({"source": original.source, "out": out} | QUICK | WINDOW), ["visit_windows"])
    (said,) = [record.getMessage() for record in caplog.records if record.name == "ehrvec"]
    assert f"The earlier study is kept in {kept_once()}." in said


def parallel(source, out):
    job = dg.define_asset_job("embed", ["visit_embeddings", "treatment_embeddings"])
    return dg.Definitions.merge(
        build_definitions(parse_settings({"source": source, "out": out} | QUICK)),
        dg.Definitions(jobs=[job], executor=dg.multiprocess_executor.configured({"max_concurrent": 2})),
    ).resolve_job_def("embed")


def test_steps_in_processes_of_their_own_keep_it_once_and_tell_dagster(original, out, kept_once):
    arguments = (str(original.source), str(out))
    job = dg.build_reconstructable_job(
        "engine.test_earlier_studies", "parallel", arguments, None, str(Path(__file__).parents[1])
    )
    launchpad = {"resources": {"study": {"config": {"seed": 1}}}}
    with (
        dg.instance_for_test({"telemetry": {"enabled": False}}) as instance,
        dg.execute_job(job, instance, run_config=launchpad) as result,
    ):
        told = [event.materialization.metadata for event in result.get_asset_materialization_events()]
        logged = [entry.user_message for entry in instance.all_logs(result.run_id)]
    assert len(told) == 2
    assert [found["earlier study"].value for found in told if "earlier study" in found] == [str(kept_once())]
    assert sum(str(kept_once()) in line for line in logged) == 1
