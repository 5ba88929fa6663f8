import shutil

import pytest
from builds import Build
from operation.sites import QUICK, Site, rewritten
from sklearn.metrics import roc_auc_score

from ehrvec.pipeline.analysis.comparison import alarms
from ehrvec.pipeline.engine.output import out_of_date
from ehrvec.pipeline.operation import rebuild as rebuilding


def renumbered(table, row):
    return row | {"person_id": int(row["person_id"]) + 1} if "person_id" in row else row


def test_an_ordinary_month_raises_nothing_and_outlives_the_previous_folder(last_month, synthetic_source, tmp_path):
    previous = shutil.copytree(last_month.out, tmp_path / "previous")
    build = Build(synthetic_source, tmp_path / "out", reuse=previous, **QUICK)
    found, shared = build.metrics()["comparison"], build.metrics("report")["comparison"]
    added = 400 - len(last_month.table("patients"))
    assert found["warnings"] == {}
    assert [found["identities"][name] for name in ("in_both", "new", "gone", "changed")] == [400 - added, added, 0, 0]
    assert shared["now"]["samples"] == 5 * round(len(build.table("cohort")) / 5)
    for moved in found["moved_codes"]:
        assert abs(round(400 * moved["now"]) - round((400 - added) * moved["before"])) >= 11
    assert len(found["moved_codes"]) < 10
    assert found["previous_model"]["models"]["now"]["auroc"] == found["now"]["auroc"]
    assert "The previous model on this build" in (build.out / "report" / "index.html").read_text()

    shutil.rmtree(previous)
    assert out_of_date(build.out) == []
    again = Build(synthetic_source, build.out, **QUICK)
    assert again.metrics()["comparison"] == found
    assert again.built["report"].status == "up to date"


def test_the_previous_model_reads_its_own_windows_and_only_patients_that_it_has_not_seen(last_month, tmp_path):
    source = rewritten(last_month.source, tmp_path / "source", lambda table, row: row)
    changed = {"task": {"window_days": 30, "window_count": 2}, "split": {"seed": 1}, "models": {"fit": []}}
    build = Build(source, tmp_path / "out", reuse=last_month.out, **QUICK | changed)
    found = build.statistics("comparison")["previous_model"]
    testing = {patient for patient, side in build.rows("splits", "subject_id", "split") if side == "test"}
    stored = last_month.table("predictions").to_pandas().query("split == 'test'")
    stored = stored[stored.subject_id.isin(testing)]
    assert found["test"]["samples"] == len(stored)
    risks = stored.predicted_boolean_probability
    assert found["models"]["before"]["mean_predicted"]["value"] == pytest.approx(risks.mean())
    assert found["models"]["before"]["auroc"]["value"] == pytest.approx(roc_auc_score(stored.boolean_value, risks))


def test_a_lost_table_is_a_large_shift(last_month, tmp_path):
    source = rewritten(last_month.source, tmp_path / "source", lambda table, row: table != "drug_exposure" and row)
    build = Build(source, tmp_path / "out", reuse=last_month.out, **QUICK | {"models": {"fit": []}})
    ((check, message),) = build.statistics("comparison")["warnings"].items()
    assert (check, "drugs for each patient fell" in message) == ("no_large_shift", True)


def test_renumbering_holds_latest_until_someone_moves_it_or_the_site_splits_by_key(last_month, tmp_path, monkeypatch):
    monkeypatch.setattr(rebuilding, "rebuilt_assets", lambda settings: ["comparison"])
    settings = QUICK | {"reuse": last_month.out, "models": {"fit": []}}
    site = Site(tmp_path, settings)
    source = rewritten(last_month.source, site.inbox / "2026-07", renumbered)
    assert (site.rebuild(), site.latest()) == ([("held", "2026-07")], None)
    assert site.backlog().notes == ["2026-07 is built, and held back from latest."]
    (site.folder / "latest").symlink_to("2026-07")
    assert site.backlog().notes == []

    by_key = Build(source, tmp_path / "by_key", **settings | {"split": {"key": "source_key"}}).statistics("comparison")
    assert (by_key["warnings"], by_key["identities"]["moved"]) == ({}, by_key["now"]["patients"])


def test_there_is_no_comparison_with_the_same_extract_or_another_task(last_month, synthetic_source, tmp_path):
    def skipped(source, name, **settings):
        build = Build(source, tmp_path / name, reuse=last_month.out, **QUICK | settings)
        return build.make("comparison").built["comparison"].output.skipped

    assert "same extract" in skipped(last_month.source, "same")
    assert "this task" in skipped(last_month.source, "other", task={"name": "readmission"}, models={"fit": []})


def figures(now=None, ids=None, mix=None):
    auroc = {"value": 0.8, "high": 0.82}
    before = {"patients": 1000, "samples": 1000, "outcomes": 200, "outcome_rate": 0.2, "auroc": auroc}
    return {
        "before": before,
        "now": before | (now or {}),
        "known_by": "subject_id",
        "identities": {"in_both": 1000, "changed": 10, "keys_in_both": 1000, "moved": 10} | (ids or {}),
        "kinds": {"dx": {"before": 10.0, "now": 11.0, "distance": 0.05} | (mix or {})},
        "previous_model": None,
    }


@pytest.mark.parametrize(
    ("found", "sign"),
    [
        (figures(), None),
        (figures(ids={"in_both": 50, "changed": 0}), "next to no ids in common"),
        (figures(ids={"changed": 60}), "another birth date or sex"),
        (figures(ids={"moved": 60}), "have another id"),
        (figures({"patients": 850}), "number of patients fell"),
        (figures({"outcomes": 300, "outcome_rate": 0.3}), "outcome rate rose"),
        (figures({"samples": 20, "outcomes": 6, "outcome_rate": 0.3}), None),
        (figures(mix={"distance": 0.3}), "mix of diagnoses changed"),
        (figures({"auroc": {"value": 0.7, "high": 0.73}}), "AUROC fell"),
        (figures({"auroc": {"value": 0.7, "high": 0.85}}), None),
    ],
)
def test_what_raises_an_alarm(found, sign):
    raised = alarms.renumbering(found["identities"], 1000, by_key=False) or alarms.shift(found)
    assert sign in raised if sign else raised is None
