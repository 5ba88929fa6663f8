"""ehrvec within a site's own Dagster deployment."""

from pathlib import Path

import dagster as dg
import pytest
from extracts import write_tables
from operation.sites import Site, cut_short, rewritten

from ehrvec.assets import build_definitions, materialize
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.opening import open_builder
from ehrvec.pipeline.settings import Settings

SIDE_BY_SIDE = [dg.AssetKey(["cdm", "monthly", name]) for name in ("extract", "reference")]


@pytest.fixture
def instance(tmp_path):
    (tmp_path / "home").mkdir()
    with dg.instance_for_test({"telemetry": {"enabled": False}}, temp_dir=str(tmp_path / "home")) as opened:
        yield opened


def hospital(folder, reused_build):
    folder = Path(folder)

    @dg.asset
    def delivery():
        write_tables(folder / "mimic", "mimic3", admissions=[("2101-01-01", "2101-01-02")])
        write_tables(folder / "omop", "omop")

    def study(name):
        return Settings(
            source=folder / name, out=folder / f"{name}-out", reuse=reused_build, rebuilds={"cron": "0 2 * * *"}
        )

    return dg.Definitions.merge(
        dg.Definitions(assets=[delivery], executor=dg.multiprocess_executor.configured({"max_concurrent": 2})),
        dg.Definitions(jobs=[dg.define_asset_job("read", SIDE_BY_SIDE)]),
        build_definitions(study("mimic"), key_prefix="icu", upstream=["delivery"]),
        build_definitions(study("omop"), key_prefix=["cdm", "monthly"], upstream=[delivery.key]),
    )


def hospital_job(folder, reused_build):
    return hospital(folder, reused_build).resolve_job_def("read")


def test_a_mimic_and_an_omop_study_both_build_once_their_upstream_has_delivered(tmp_path, reused_build, instance):
    definitions = hospital(tmp_path, reused_build)
    triggers = [*definitions.sensors, *definitions.schedules]
    assert (len({trigger.name for trigger in triggers}), {t.default_status.name for t in triggers}) == (6, {"STOPPED"})

    def tick(study):
        return definitions.resolve_sensor_def(f"{study}_rebuild_on_upstream")(dg.build_sensor_context(instance))

    assert tick("icu").skip_message == "Waiting for delivery."
    dg.materialize([definitions.resolve_assets_def("delivery")], instance=instance)
    for prefix, name in [(["icu"], "mimic"), (["cdm", "monthly"], "omop")]:
        study = "_".join(prefix)
        definitions.resolve_job_def(f"{study}_rebuild").execute_in_process(instance=instance, tags=tick(study)[0].tags)
        assert (tmp_path / f"{name}-out-builds" / "latest" / "report" / "index.html").exists()
        assert all(instance.get_latest_materialization_event(dg.AssetKey([*prefix, at])) for at in ("report", "latest"))
        assert tick(study).skip_message == "Waiting for delivery."


def test_steps_in_processes_of_their_own_share_the_output_folder(tmp_path, reused_build, instance):
    write_tables(tmp_path / "omop", "omop")
    job = dg.build_reconstructable_job(
        "operation.test_deployment",
        "hospital_job",
        (str(tmp_path), str(reused_build)),
        None,
        str(Path(__file__).parents[1]),
    )
    with dg.execute_job(job, instance) as result:
        assert {event.asset_key for event in result.get_asset_materialization_events()} == set(SIDE_BY_SIDE)


def test_a_second_run_on_a_folder_is_told_so(tmp_path):
    settings = Settings(source=write_tables(tmp_path / "source", "omop"), out=tmp_path / "out")
    with open_builder(settings).lock(), pytest.raises(EhrvecError, match="another run"):
        materialize(settings, ["frozen_model"])


def test_a_schedule_scores_with_the_pinned_model_fits_nothing_and_shows_a_failed_check(tmp_path, last_month, instance):
    pinned = {"frozen": {"model": last_month.out / "model"}, "reuse": last_month.out}
    site = Site(tmp_path, pinned, cron="0 2 1 * *", score_only=True, attempts=2)
    definitions = build_definitions(site.settings)

    def tick():
        return definitions.resolve_schedule_def("rebuild_on_schedule")(dg.build_schedule_context(instance))

    cut_short(site.deliver("2026-05"))
    (site.inbox / "2026-06").symlink_to(last_month.source)
    job = definitions.resolve_job_def("rebuild")
    broken, whole = [job.execute_in_process(instance=instance, raise_on_error=False) for _ in tick()]
    checks = instance.all_logs(broken.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    outcomes = [
        (entry.dagster_event.event_specific_data.check_name, entry.dagster_event.event_specific_data.passed)
        for entry in checks
    ]
    assert (broken.success, whole.success, outcomes) == (False, True, [("files_are_whole", False)] * 2)
    assert broken.retry_attempts_for_node("extract") == 1
    idle = job.execute_in_process(instance=instance)
    assert (idle.success, idle.get_asset_materialization_events()) == (True, [])
    assert (site.folder / "latest/risk_list" / f"risks-{last_month.statistics('data_end')['data_end']}.csv").exists()
    assert not (site.folder / "latest" / "visit_embeddings").exists()
    assert tick().skip_message.startswith("2026-05 has failed")


@pytest.mark.parametrize("shift", [0, 1])
def test_scoring_alone_shows_whether_patients_kept_their_ids(tmp_path, last_month, instance, shift):
    def renumbered(table, row):
        return row | {"person_id": int(row["person_id"]) + shift} if "person_id" in row else row

    site = Site(tmp_path, {"frozen": {"model": last_month.out / "model"}, "reuse": last_month.out}, score_only=True)
    rewritten(last_month.source, site.inbox / "2026-07", renumbered)
    job = build_definitions(site.settings).resolve_job_def("rebuild")
    result = job.execute_in_process(instance=instance, raise_on_error=False)
    logged = instance.all_logs(result.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [entry.dagster_event.event_specific_data for entry in logged]
    compared = [(check.check_name, check.passed) for check in checks if check.asset_key.path == ["patient_ids"]]
    assert (result.success, compared) == (not shift, [("patients_keep_their_ids", not shift)])


def rebuild_of(folder):
    return build_definitions(Site(Path(folder)).settings).resolve_job_def("rebuild")


def test_part_of_a_rebuild_is_refused_and_uses_no_attempt(tmp_path, instance):
    site = Site(tmp_path)
    site.deliver("2026-06")
    selected = rebuild_of(tmp_path).execute_in_process(
        instance=instance, asset_selection=[dg.AssetKey("extract")], raise_on_error=False
    )
    job = dg.build_reconstructable_job(
        "operation.test_deployment", "rebuild_of", (str(tmp_path),), None, str(Path(__file__).parents[1])
    )
    cut_short(site.inbox / "2026-06")
    with dg.execute_job(job, instance) as failed:
        assert not failed.success
    site.deliver("2026-06")
    options = dg.ReexecutionOptions.from_failure(failed.run_id, instance)
    with dg.execute_job(job, instance, reexecution_options=options) as resumed:
        for result in (selected, resumed):
            assert "runs all of its steps" in str(result.get_step_failure_events()[0])
    assert (site.latest(), [due.attempts for due in site.backlog().due]) == (None, [[]])
