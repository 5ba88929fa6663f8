"""Who is on a risk list, and that each of its rows can be explained."""

import json
import shutil

import pandas as pd
import pytest
from builds import SMALL_MODELS, Build
from extracts import write_tables
from product.commands import ehrvec

from ehrvec import assets
from ehrvec.pipeline.cohort.tasks import resolve_task
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries import explain
from ehrvec.pipeline.settings.task import Task
from ehrvec.pipeline.sources.omop import OMOP
from ehrvec.pipeline.training.exported import ModelInfo, read_model_info, write_model_info

END = "2015-12-31"


def known_concept(finished):
    tokens = pd.read_parquet(finished.out / "model" / "vocabulary.parquet")["token"]
    return [(1, "Condition", *tokens[tokens.str.startswith("dx/")].iloc[0].split("/")[1:])]


@pytest.fixture
def listing(finished, tmp_path, build):
    """Scores a tiny extract with a fitted model, as if it were of another task."""

    def scored(task, as_of=None, conditions=(), **tables):
        model = shutil.copytree(finished.out / "model", tmp_path / "model", dirs_exist_ok=True)
        info = read_model_info(model)
        resolved = resolve_task(Task.model_validate(task), OMOP).model_dump()
        write_model_info(model, ModelInfo.model_validate(info.model_dump() | {"task": resolved}))
        ids = [n for n, *_ in tables["person"]]
        tables = {"observation_period": [("2010-01-01", END, n) for n in ids]} | tables
        known = [(0, on, None, 1, n) for n in ids for on in ("2010-06-01", "2015-10-01")]
        return build(
            "omop",
            {"frozen": {"model": model}, "scoring": {"as_of": as_of, "reasons_for": 0}, "task": {"data_end": END}},
            concept=known_concept(finished),
            condition_occurrence=[*known, *conditions],
            **tables,
        )

    return scored


def left_out(built):
    return built.row_counts("scoring_samples", "risk list")["dropped"]


def test_a_list_at_discharge_holds_live_patients_whose_risk_is_not_past(listing):
    still_in = {"visit_start_date": "2015-12-20", "visit_end_date": END, "visit_type_concept_id": 32220}
    built = listing(
        "readmission",
        person=[(n,) for n in range(1, 9)],
        visit_occurrence=[
            ("2015-11-20", "2015-12-02", 9201, 1),
            ("2015-11-20", "2015-12-01", 9201, 2),
            ("2015-12-01", "2015-12-10", 9201, 3),
            ("2015-12-01", "2015-12-10", 9201, 4),
            still_in | {"person_id": 5},
            ("2015-12-01", "2015-12-10", 9201, 6),
            ("2015-12-29", None, 9201, 6),
            ("2015-12-20", END, 9201, 7),
        ],
        death=[("2015-12-20", 3), ("2016-01-15", 4)],
    )
    assert built.rows("risk_list", "subject_id", "risk_until") == [(1, "2016-01-01"), (7, "2016-01-30")]
    assert left_out(built) == {
        "the days of the risk are past": 1,
        "died": 2,
        "still in hospital, or no discharge on record": 2,
        "no stay": 1,
    }


@pytest.mark.parametrize(("task", "listed"), [("hospital_mortality", [1, 2]), ("long_stay", [1])])
def test_a_risk_within_a_stay_is_listed_while_that_stay_lasts(listing, task, listed):
    starts = {1: "2015-12-29", 2: "2015-12-20", 3: END}
    still_in = {"visit_end_date": END, "visit_type_concept_id": 32220}
    built = listing(
        task,
        person=[(n,) for n in range(1, 5)],
        visit_occurrence=[
            *(still_in | {"visit_start_date": start, "person_id": n} for n, start in starts.items()),
            *(("2015-12-01", "2015-12-10", 9201, n) for n in (3, 4)),
        ],
    )
    assert built.rows("risk_list", "subject_id") == listed
    assert left_out(built)["the index stay is over"] == 2


def test_criteria_hold_for_a_stay_that_has_no_end_yet(listing):
    task = {"name": "long_stay", "exclude": [{"admission_types": [9201]}]}
    visits = [("2015-12-28", None, 9201, 1), ("2015-12-28", None, 262, 2)]
    assert listing(task, person=[(1,), (2,)], visit_occurrence=visits).rows("risk_list", "subject_id") == [2]


def test_those_whose_outcome_has_come_since_their_index_are_not_listed(listing):
    task = {"name": "mine", "index_codes": ["dx/OMOP/7"], "outcome": "stay", "horizon_days": 730}
    built = listing(
        task,
        person=[(1,), (2,)],
        conditions=[(7, "2015-01-01", None, 0, n) for n in (1, 2)],
        visit_occurrence=[("2014-03-01", "2014-03-05", 9201, 1), ("2015-03-01", "2015-03-05", 9201, 2)],
    )
    assert built.rows("scoring_samples", "subject_id") == [1]


def test_a_cohort_that_is_selected_in_hindsight_is_not_scored(listing):
    task = {"name": "long_stay", "include": [{"codes": ["dx/OMOP/1"], "within": "index_stay", "hindsight": True}]}
    with pytest.raises(EhrvecError, match="This model cannot score"):
        listing(task, person=[(1,)]).make("risk_list")


def test_a_period_that_ends_at_a_recent_last_record_is_still_open(listing):
    ends = {1: END, 2: "2015-10-01", 3: "2015-11-30", 4: END, 5: END}
    periods = [("2010-01-01", end, n) for n, end in ends.items()]
    still_in = {"visit_start_date": "2015-12-20", "visit_end_date": END, "visit_type_concept_id": 32220, "person_id": 4}
    built = listing(
        "hospitalization", person=[(n,) for n in ends], observation_period=periods, visit_occurrence=[still_in]
    )
    assert built.rows("risk_list", "subject_id", "in_hospital") == [(1, False), (2, False), (4, True), (5, False)]
    assert left_out(built) == {"not under observation": 1}


def test_a_record_is_recent_for_a_year(listing):
    visits = {1: "2014-01-01", 2: "2014-01-02", 3: "2015-01-01"}
    built = listing(
        "hospitalization",
        as_of="2015-01-01",
        person=[(n,) for n in visits],
        observation_period=[("2010-01-01", on, n) for n, on in visits.items()],
        visit_occurrence=[(on, on, 9202, n) for n, on in visits.items()],
        conditions=[(0, "2015-01-01", None, 1, 3)],
    )
    assert built.rows("scores", "subject_id") == [2, 3]


@pytest.mark.parametrize(("prior_outcome", "listed"), [("exclude", [2]), ("keep", [1, 2])])
def test_those_who_have_had_a_new_outcome_are_not_listed(listing, prior_outcome, listed):
    task = {"name": "new", "index": "periodic", "horizon_days": 365, "outcome_codes": ["dx/OMOP/319835"]}
    built = listing(task | {"prior_outcome": prior_outcome}, person=[(1,), (2,)], conditions=[(319835, "2011-01-01")])
    assert built.rows("risk_list", "subject_id") == listed


def test_explain_gives_each_row_of_the_list_its_risk(finished, tmp_path):
    pinned = Build(
        finished.source,
        tmp_path / "pinned",
        reuse=finished.out,
        frozen={"model": finished.out / "model"},
        scoring={"as_of": "2017-03-01", "reasons_for": 0},
    )
    for out, listed in [
        (finished.out, assets.predict(finished.out, finished.source)),
        (pinned.out, pinned.table("risk_list").to_pandas()),
    ]:
        for row in listed.iloc[[0, len(listed) // 2, -1]].itertuples():
            found = explain(out, row.subject_id).attrs
            assert (found["risk"], found["index_date"]) == (pytest.approx(row.risk, abs=1e-5), str(row.index_date))
    found = assets.explain(finished.out / "model", finished.source, row.subject_id, as_of="2017-03-01")
    assert found.attrs["risk"] == pytest.approx(row.risk, abs=1e-5)


def test_a_patient_who_is_not_listed_is_explained_at_their_latest_sample_with_the_reason(finished):
    dead = {patient for patient, died in finished.rows("patients", "subject_id", "death_date") if died}
    patient, latest = max(row for row in finished.rows("cohort", "subject_id", "index_date") if row[0] in dead)
    found = explain(finished.out, patient).attrs
    assert (found["index_date"], found["not_listed"]) == (latest, "died")


def test_the_commands_take_and_show_text_ids(finished, tmp_path):
    ids = ["P/1", "P-2"]
    source = write_tables(
        tmp_path / "source",
        "omop",
        person=[(n,) for n in ids],
        observation_period=[("2010-01-01", END, n) for n in ids],
        concept=known_concept(finished),
        condition_occurrence=[(0, "2015-10-01", None, 1, n) for n in ids],
    )
    listed = assets.predict(finished.out / "model", source).set_index("subject_id")
    assert sorted(listed.index) == sorted(ids)
    page = tmp_path / "page.html"
    result = ehrvec("explain", finished.out / "model", source, "--patient", "P/1", "--page", page, "--json")
    assert json.loads(result.stdout)["risk"] == pytest.approx(listed["risk"]["P/1"], abs=1e-5)
    assert "Patient P/1 on 2015-12-31" in page.read_text()
    assert page.stat().st_mode & 0o077 == 0


def test_on_mimic_the_list_is_of_everyone_with_no_death_on_record(open_data, tmp_path):
    built = Build(open_data / "mimic4-demo", tmp_path / "out", **SMALL_MODELS | {"models": {"fit": ["lr"]}})
    listed = assets.predict(built.make("evaluation").out, built.source)
    alive = [patient for patient, died in built.rows("patients", "subject_id", "death_date") if not died]
    assert sorted(listed["subject_id"]) == alive
    assert explain(built.out, listed["subject_id"][0]).attrs["risk"] == pytest.approx(listed["risk"][0], abs=1e-5)
    with pytest.raises(EhrvecError, match="Left out: died, 100"):
        assets.predict(built.out, open_data / "mimic3-demo")
