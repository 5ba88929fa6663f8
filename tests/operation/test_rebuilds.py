"""The rules of rebuilding, without Dagster. A build here is its first asset alone."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from extracts import write_tables
from operation.sites import Site, cut_short

from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.operation import rebuild as rebuilding
from ehrvec.pipeline.operation.backlog import backlog
from ehrvec.pipeline.operation.builds import BuildsFolder
from ehrvec.pipeline.operation.rebuild import next_rebuild
from ehrvec.pipeline.queries.builds import Build as OpenBuild


@pytest.fixture(autouse=True)
def short_builds(monkeypatch):
    monkeypatch.setattr(rebuilding, "rebuilt_assets", lambda settings: ["extract"])


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_extracts_are_built_once_oldest_first_and_latest_never_goes_back(site):
    site.deliver("2026-07")
    site.deliver("dump_20260531")
    assert site.rebuild() == [("latest", "dump_20260531"), ("latest", "2026-07")]
    site.deliver("2026-06")
    assert site.rebuild() == [("older", "2026-06")]
    assert (site.rebuild(), site.latest()) == ([], "2026-07")
    assert [reused for _, _, reused in site.asked] == [None, "dump_20260531", "dump_20260531"]


def test_extracts_without_a_date_are_in_order_of_arrival(site):
    site.deliver("june")
    time.sleep(0.02)
    site.deliver("july")
    assert site.rebuild() == [("latest", "june"), ("latest", "july")]


def test_a_changed_extract_is_built_beside_the_folder_that_readers_see(site):
    site.deliver("current")
    site.rebuild()
    being_read = OpenBuild(site.folder / "latest").open("extract")["extract"]
    site.deliver("current", stays=2)
    assert site.rebuild() == [("latest", "current.2")]
    read_anew = OpenBuild(site.folder / "latest").open("extract")["extract"]
    assert [len(output.tables()["raw_admissions"].read()) for output in (being_read, read_anew)] == [1, 2]


@pytest.mark.parametrize(
    ("rules", "spoil", "reason"),
    [
        ({"quiet_minutes": 5}, lambda at: [os.utime(path, (0, 0)) for path in (*at.iterdir(), at)], "last 5 minutes"),
        ({"marker": "READY"}, lambda at: None, "no READY yet"),
        ({}, lambda at: (at / "prescriptions.csv.filepart").touch(), "partly copied"),
        ({}, lambda at: (at / ".prescriptions.csv.Xy12Zq").touch(), "partly copied"),
        ({}, lambda at: (at / "admissions.csv").unlink(), "no table admissions"),
    ],
)
def test_an_incomplete_copy_waits(tmp_path, rules, spoil, reason):
    site = Site(tmp_path, **rules)
    spoil(site.deliver("2026-06"))
    assert site.rebuild() == []
    assert reason in site.backlog().notes[0]


def test_a_marker_or_word_from_upstream_lets_it_go(tmp_path):
    site = Site(tmp_path, marker="READY", quiet_minutes=5)
    (site.deliver("2026-06") / "READY").touch()
    builds = BuildsFolder.open(site.settings)
    assert [len(backlog(builds, at).due) for at in (None, time.time() - 60, time.time() + 1)] == [0, 0, 1]


def test_a_broken_extract_is_tried_so_often_holds_up_no_other_and_is_built_once_mended(tmp_path):
    site = Site(tmp_path, attempts=2)
    site.deliver("2026-05")
    cut_short(site.deliver("2026-06"))
    assert site.rebuild() == [("latest", "2026-05"), ("retrying", "2026-06"), ("failed", "2026-06")]
    assert (site.rebuild(), site.latest()) == ([], "2026-05")
    assert "2026-06 has failed: admissions.csv" in site.backlog().notes[0]
    site.deliver("2026-07")
    assert site.rebuild() == [("latest", "2026-07")]
    site.deliver("2026-06")
    assert site.rebuild() == [("older", "2026-06")]


def test_a_run_that_is_killed_uses_up_an_attempt_and_mended_settings_give_new_ones(tmp_path):
    def killed(settings):
        raise KeyboardInterrupt

    site = Site(tmp_path, attempts=1)
    site.deliver("2026-06")
    with pytest.raises(KeyboardInterrupt):
        site.rebuild(killed)
    assert site.backlog().notes[0].startswith("2026-06 has failed: The run was stopped before the build ended.")
    assert Site(tmp_path, {"compute": {"workers": 1}}, attempts=1).rebuild() == [("latest", "2026-06.2")]


def test_an_extract_that_changes_during_its_build_is_built_again_before_latest_moves(site):
    def overtaken(settings):
        site.materialize(settings)
        if len(site.asked) == 1:
            site.deliver("2026-06", stays=2)

    site.deliver("2026-06")
    assert site.rebuild(overtaken) == [("retrying", "2026-06"), ("latest", "2026-06")]


def test_a_second_run_waits_for_the_first_and_takes_the_next_extract(site):
    site.deliver("2026-05")
    site.deliver("2026-06")
    with ThreadPoolExecutor(1) as pool:
        with next_rebuild(BuildsFolder.open(site.settings)) as first:
            second = pool.submit(site.rebuild)
            site.materialize(first.settings)
            first.finish()
            assert (second.done(), BuildsFolder.open(site.settings).is_locked()) == (False, True)
        assert second.result() == [("latest", "2026-06")]


def test_an_attempt_waits_for_the_retry_time(tmp_path):
    site = Site(tmp_path, retry_minutes=5)
    cut_short(site.deliver("2026-06"))
    assert site.rebuild() == [("retrying", "2026-06")]
    assert "waits to be tried again" in site.backlog().notes[0]


def test_retention_removes_only_old_builds_own_files_and_only_when_asked(tmp_path):
    site = Site(tmp_path)
    for month in range(1, 6):
        site.deliver(f"2026-0{month}")
    site.rebuild()
    assert len(list(site.folder.glob("2026-*/extract/_manifest.json"))) == 5

    (site.folder / "2026-02" / "extract" / "notes.txt").write_text("mine")
    (site.folder / "2025-12").mkdir()
    site = Site(tmp_path, {"frozen": {"model": site.folder / "2026-03" / "model"}}, keep=1)
    site.deliver("2026-06")
    site.rebuild()
    assert sorted(path.parent.parent.name for path in site.folder.glob("2026-*/extract/_manifest.json")) == [
        "2026-03",
        "2026-05",
        "2026-06",
    ]
    assert sorted(path.name for path in (site.folder / "2026-02").rglob("*")) == [".gitignore", "extract", "notes.txt"]
    assert [(site.folder / name).exists() for name in ("2025-12", "2026-01", "2026-04")] == [True, False, False]
    assert site.rebuild() == []


def test_a_pin_that_would_move_with_latest_is_refused_however_it_leads_there(site, tmp_path):
    site.deliver("2026-06")
    site.rebuild()
    (tmp_path / "approved").symlink_to("builds/latest/model")
    (tmp_path / "scoring").mkdir()
    for pin in (site.folder / "latest" / "model", tmp_path / "approved"):
        with pytest.raises(EhrvecError, match="without anyone's approval"):
            Site(tmp_path / "scoring", {"frozen": {"model": pin}}).rebuild()


def test_folders_and_files_of_the_users_are_not_taken_over(site, tmp_path):
    with pytest.raises(EhrvecError, match="one inside the other"):
        Site(tmp_path, builds=site.inbox / "builds").rebuild()
    site.rebuild()
    site.deliver("2026-06")
    (site.folder / "latest").write_text("mine")
    with pytest.raises(EhrvecError, match="is not a link"):
        site.rebuild()
    (site.folder / "rebuilds.json").unlink()
    with pytest.raises(EhrvecError, match="new or empty folder"):
        site.rebuild()


def test_an_undated_name_or_a_number_like_a_date_does_not_hold_latest(tmp_path):
    site = Site(tmp_path, keep=1)
    for name, stays in [("pilot", 1), ("batch_209901", 1), ("2026-06", 1), ("blue", 1), ("2026-07", 1), ("blue", 2)]:
        time.sleep(0.02)
        site.deliver(name, stays)
        assert [kind for kind, _ in site.rebuild()] == ["latest"], name


def test_an_old_extract_that_is_moved_within_the_inbox_does_not_become_latest(site):
    old = site.deliver("2026-05")
    site.deliver("2026-06")
    site.rebuild()
    (site.inbox / "done").mkdir()
    old.rename(site.inbox / "done" / "2026-05")
    assert site.rebuild() == [("older", "done")]
    assert site.backlog().notes == ["done is built, but counts as older than 2026-06, which stays latest."]


def test_the_marker_of_an_earlier_delivery_does_not_count(tmp_path):
    site = Site(tmp_path, marker="READY")
    (site.deliver("current") / "READY").touch()
    site.rebuild()
    time.sleep(0.02)
    site.deliver("current", stays=2)
    assert site.rebuild() == []
    assert "READY is older" in site.backlog().notes[0]


def test_a_build_restored_from_a_backup_is_not_removed_again(tmp_path):
    site = Site(tmp_path, keep=1)
    for month in range(1, 5):
        site.deliver(f"2026-0{month}")
        site.rebuild()
        if month == 1:
            shutil.copytree(site.folder / "2026-01", tmp_path / "backup")
        if month == 3:
            shutil.copytree(tmp_path / "backup", site.folder / "2026-01")
    assert [(site.folder / name / "extract").exists() for name in ("2026-01", "2026-02")] == [True, False]


def test_renumbered_patients_hold_latest_even_without_a_comparison(site, monkeypatch):
    monkeypatch.setattr(rebuilding, "rebuilt_assets", lambda settings: ["patient_ids"])
    for month, patients in [(5, [1, 2]), (6, [1, 2, 3]), (7, [71, 72, 73])]:
        write_tables(site.inbox / f"2026-0{month}", "mimic3", patients=[(n,) for n in patients])
    assert [kind for kind, _ in site.rebuild()] == ["latest", "latest", "held"]


def test_a_delivery_during_a_build_is_still_awaited(site):
    site.deliver("2026-06")
    delivered_at = time.time()
    assert len(site.rebuild(delivered_at=delivered_at)) == 1
    assert BuildsFolder.open(site.settings).read().delivered_at == delivered_at


def test_one_steps_retries_do_not_erase_anothers_failure(site):
    site.deliver("2026-06")
    with next_rebuild(BuildsFolder.open(site.settings)) as run:
        assert [run.record_attempt(retry, "The reference is broken.") for retry in range(3)] == [True, True, False]
        assert run.record_attempt(0, "A passing fault.")
        run.record_attempt(1)
    assert site.backlog().notes[0].startswith("2026-06 has failed: The reference is broken.")
