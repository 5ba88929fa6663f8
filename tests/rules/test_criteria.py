"""Indexes, criteria and code patterns, on a few rows each."""

from datetime import date, datetime, time

import duckdb
import pytest

from ehrvec.pipeline.cohort.own_sql import OwnQuery
from ehrvec.pipeline.cohort.tasks import resolve_task
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings import parse_settings
from ehrvec.pipeline.sources.registry import sources
from ehrvec.sql import Sql

OWN = {"name": "mine", "index": "stay_end", "outcome": "stay", "horizon_days": 30}


def flow(built):
    return [(line["reason"], line["samples"], line["patients"]) for line in built.quality()["cohort"]["left_out"]]


def test_each_criterion_is_a_line_of_the_flow_in_samples_and_patients(build, tmp_path):
    (tmp_path / "second.sql").write_text(
        "SELECT sample_id FROM samples JOIN stays USING (subject_id) GROUP BY ALL HAVING count(*) = 2;"
    )
    task = OWN | {
        "include": [{"name": "heart failure", "codes": ["Congestive heart failure; nonhypertensive"]}],
        "exclude": [{"admission_types": ["urgent"]}, {"sql": tmp_path / "second.sql"}, {"codes": ["dx/CCS/98"]}],
    }
    stays = [(f"2101-0{month}-01", f"2101-0{month}-03", patient) for patient in (1, 2) for month in (1, 3, 5)]
    built = build(
        settings={"task": task},
        patients=[(1,), (2,), (3,)],
        admissions=[*stays, ("2101-01-01", "2101-01-03", 3, 7, None, "URGENT")],
        diagnoses_icd=[("4280", 2, 1), ("4019", 4, 2), ("4280", 7, 3)],
    )
    assert built.rows("cohort", "subject_id", "index_date") == [(1, "2101-05-03")]
    assert flow(built) == [
        ("without heart failure", 4, 1),
        ("with an admission of the type URGENT in the index stay", 1, 1),
        ("with a match in the query second.sql", 1, 0),
        ("with dx/CCS/98 at any time up to the index", 0, 0),
    ]
    assert built.quality()["task"]["criteria"][0] == (
        "Samples without heart failure (Congestive heart failure; nonhypertensive at any time up to the index) are "
        "left out."
    )


def test_new_users_are_found_by_descendants_and_need_the_washout(build):
    task = OWN | {"index": "first_code", "index_codes": ["rx/omop/10+"], "washout_days": 365}
    drugs = {1: (11, "2011-01-01"), 2: (11, "2010-12-31"), 3: (10, "2012-01-01"), 4: (99, "2012-01-01")}
    built = build(
        "omop",
        {"task": task},
        person=[(n,) for n in range(1, 6)],
        observation_period=[("2010-01-01", "2015-12-31", n) for n in drugs]
        + [("2010-01-01", "2011-06-30", 5), ("2011-08-01", "2015-12-31", 5)],
        drug_exposure=[(*drug, None, None, 0, n) for n, drug in [*drugs.items(), (1, (10, "2013-01-01"))]]
        + [(11, "2012-01-01", None, None, 0, 5)],
        concept_ancestor=[(10, 11)],
    )
    assert built.rows("cohort", "subject_id", "index_date") == [(1, "2011-01-01"), (3, "2012-01-01")]
    assert flow(built) == [("observed for less than the washout", 2, 2)]


def test_atlas_cohorts_give_the_index_and_a_new_outcome(build, build_from, tmp_path):
    source = build("omop", person=[(1,), (2,), (3,)]).source
    entries = ["1,1,2011-01-01", "1,2,2011-01-01", "1,3,2011-01-01", "2,1,2011-01-31", "2,2,2011-02-01"]
    header = "COHORT_DEFINITION_ID,SUBJECT_ID,COHORT_START_DATE\n"
    (source / "cohort.csv").write_text(header + "\n".join(entries[:3]))
    (tmp_path / "outcome.csv").write_text(header + "\n".join([*entries[3:], "2,3,2011-01-01"]))
    task = {"index_cohort": {"id": 1}, "outcome_cohort": {"id": 2, "table": tmp_path / "outcome.csv"}}
    task |= {"name": "mine", "horizon_days": 30}
    assert build_from(source, task=task).rows("cohort", "subject_id", "label") == [(1, True), (2, False)]
    with pytest.raises(EhrvecError, match=r"no patient of this extract in cohort 7\. It has: 1\."):
        build_from(source, task=task | {"index_cohort": {"id": 7}}).make("cohort")


def test_an_icu_index_counts_from_each_icu_stay_and_a_death_later_that_day_is_an_outcome(build, build_from):
    task = OWN | {"index": "icu_start", "index_after_hours": 6, "outcome": "death"}
    source = build(admissions=[("2101-01-01 08:00:00", "2101-01-05 20:00:00", 1, 1, "2101-01-05 20:00:00")]).source
    with pytest.raises(EhrvecError, match="needs the table icustays"):
        build_from(source, task=task).make("cohort")
    (source / "ICUSTAYS.csv").write_text("subject_id,intime\n1,2101-01-05 09:30\n1,2101-01-05 15:00\n")
    assert build_from(source, task=task).rows("cohort", "index_time", "label") == [("2101-01-05T15:30:00", True)]


def test_an_outcome_among_the_index_stays_codes_is_not_judged_by_the_day_of_discharge(build, build_from):
    task = {"name": "mine", "outcome_codes": ["dx/ICD9CM/584*"], "horizon_days": 7}
    built = build(
        settings={"task": task | {"index": "stay_start", "index_after_hours": 24}},
        patients=[(1,), (2,), (3,)],
        admissions=[("2101-01-01", end, n) for n, end in [(1, "2101-01-05"), (2, "2101-01-25"), (3, "2101-01-25")]],
        diagnoses_icd=[("5849", 1, 1), ("5849", 2, 2), ("4019", 3, 3)],
        prescriptions=[("Heparin", "2101-01-02", None, n, n) for n in (1, 2, 3)],
    )
    assert built.rows("cohort", "subject_id", "label") == [(1, True), (2, True), (3, False)]
    task |= {"index_codes": ["rx/name/heparin"]}
    assert build_from(built.source, reuse=built.out, task=task).rows("cohort", "subject_id") == [3]
    task |= {"exclude": [{"codes": ["Essential hypertension"], "within": "index_stay"}]}
    with pytest.raises(EhrvecError, match="cannot be judged at the index"):
        build_from(built.source, reuse=built.out, task=task).make("cohort")


def test_a_task_of_ones_own_takes_no_hold_off_from_the_usual_one():
    tasks = [{"index": "stay_end", "horizon_days": 30}, {"outcome": "death", "horizon_days": 30}, {"horizon_days": 30}]
    resolved = [resolve_task(parse_settings({"task": task}).task, sources()["omop"]) for task in tasks]
    assert [task.hold_off_days for task in resolved] == [0, 0, 180]


def test_omop_times_count_unless_they_are_midnight(build):
    def visit(patient, start):
        return {"person_id": patient, "visit_start_date": "2012-01-01", "visit_end_date": "2012-01-20"} | {
            "visit_start_datetime": f"2012-01-01 {start}"
        }

    def drug(concept, start):
        return {"drug_concept_id": concept, "drug_exposure_start_date": "2012-01-02"} | {
            "drug_exposure_start_datetime": f"2012-01-02 {start}"
        }

    built = build(
        "omop",
        {"task": {"name": "long_stay", "data_end": "2015-12-31"}},
        person=[(1,), (2,)],
        visit_occurrence=[visit(1, "10:00:00"), visit(2, "00:00:00")],
        drug_exposure=[drug(1, "10:00:00"), drug(2, "10:00:01"), drug(3, "00:00:00")],
    )
    assert built.rows("cohort", "index_time") == ["2012-01-02T10:00:00", "2012-01-02T23:59:59.999999"]
    assert built.rows("visit_windows", "codes") == [["rx/OMOP/1"]]


def test_a_table_whose_times_are_all_midnight_holds_days(build, tmp_path):
    (tmp_path / "mine.csv").write_text("subject_id,index_time,label,Notes $1\n1,2101-01-05 00:00:00,1,a\n")
    built = build(
        settings={"task": {"table": tmp_path / "mine.csv"}},
        admissions=[("2101-01-01 08:00:00", "2101-01-05 12:00:00")],
        diagnoses_icd=[("4019",)],
    )
    assert built.table("cohort")["index_time"].to_pylist() == [datetime.combine(date(2101, 1, 5), time.max)]
    assert built.rows("visit_windows", "codes") == [["dx/ICD9CM/4019"]]
    assert "No model reads notes $1 in task.table." in built.quality()["warnings"][0]


def test_times_as_people_write_them():
    written = {
        "2101-01-05 13:45:10": "13:45:10",
        "2101-01-05T13:45:10.5+02:00": "13:45:10.5",
        "1/5/2101 1:45 PM": "13:45:00",
        "1/5/2101 12:05:00\N{NARROW NO-BREAK SPACE}am": "00:05:00",
        "05.01.2101 9:05": "09:05:00",
        "05JAN2101:13:45:10": "13:45:10",
        "21010105134510": "13:45:10",
        "2101-01-05": None,
        "2101-01-05 25:00:00": None,
        "45:10.0": None,
    }
    with duckdb.connect() as connection:
        connection.execute(Sql("macros").text + Sql("sources/values").text)
        read = {text: connection.execute("SELECT as_time(?)::VARCHAR", [text]).fetchone()[0] for text in written}
    assert read == written


def test_patterns_that_would_select_nobody_or_miss_some_are_refused(build, build_from, tmp_path):
    (tmp_path / "ids.sql").write_text("SELECT subject_id AS sample_id FROM samples")
    patients = range(1, 13)
    built = build(
        "mimic4",
        patients=[(n,) for n in patients],
        admissions=[("2101-01-01", "2101-01-03", n, n) for n in patients],
        diagnoses_icd=[(*code, n, n) for n in patients for code in [("I509", 10), ("4019", 9)]] + [("I519", 10, 1, 1)],
    ).make("cohort")

    def selected(**criterion):
        return len(build_from(built.source, reuse=built.out, task=OWN | {"include": [criterion]}).table("cohort"))

    for criterion, message in [
        ({"codes": ["dx/ICD10CM/I590", "dx/ICD9CM/4019"]}, r"matches dx/ICD10CM/I590 in task.include.0.codes"),
        ({"codes": ["dx/ICD10CM/I5190", "dx/ICD9CM/4019"]}, r"^(?!.*I519 )"),
        ({"codes": ["Essential hypertention"]}, r"Did you mean dx/CCS/98 \(Essential hypertension\)"),
        ({"codes": ["dx/ICD10CM/I50", "dx/ICD9CM/4019"]}, r"Did you mean dx/ICD10CM/I50\*"),
        ({"sql": tmp_path / "ids.sql"}, "a sample_id that is not in `samples`"),
        ({"codes": ["dx/ICD10CM/I50*"]}, "names no dx/ICD9CM code"),
        ({"codes": ["dx/OMOP/1+"]}, "need the table concept_ancestor"),
        ({"admission_types": ["EMERGENCY"]}, "The common ones are: ELECTIVE"),
    ]:
        with pytest.raises(EhrvecError, match=message):
            selected(**criterion)
    assert selected(codes=["dx/ICD10CM/I51.9", "dx/ICD9CM/none", "dx/OMOP/1"]) == 1


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"include": [{"code": ["dx/ICD9CM/428*"]}]}, "task.include.0.code is not a setting. Did you mean codes?"),
        ({"include": [{"codes": ["dx/ICD9CM/428+"]}]}, r"Use \* for any ending"),
        ({"include": [{"codes": ["dx/ICD9CM/428*"], "within": "30 days"}]}, "Expected index_stay, ever, or a whole"),
        ({"include": [{"codes": ["dx/ICD9CM/428*"], "admission_types": ["URGENT"]}]}, "write two criteria"),
        ({"exclude": [{"admission_types": ["URGENT"]}] * 2}, "the same line in the flow"),
        ({"index_cohort": {"id": 1, "file": "a.csv"}}, "task.index_cohort.file is not a setting"),
        ({"name": "mine", "index": "stay_end", "outcome": "death"}, "needs task.horizon_days too"),
        ({"name": "long_stay", "index_after_hours": 168}, "every stay would be long"),
        ({"name": "hospital_mortality", "horizon_days": 30}, "is of the index stay"),
        ({"name": "hospital_mortality", "index": "stay_end", "index_after_hours": 0}, "predicted during a stay"),
        ({"index_after_hours": 24}, "counts from the index stay_start"),
        ({"washout_days": 365}, "needs observation periods"),
        ({"covariates": ["lace"]}, "are about task.table"),
        ({"table": "mine.csv", "covariates": ["Label"]}, "label cannot be a covariate"),
        ({"window_days": 30, "window_hours": 12}, "and not both"),
    ],
)
def test_a_task_that_cannot_mean_anything_is_refused_at_once(task, message):
    with pytest.raises(EhrvecError, match=message):
        resolve_task(parse_settings({"task": task}).task, sources()["mimic4"])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1 AS sample_id; DROP TABLE samples", "one SELECT of sample_id"),
        ("SELEC sample_id", "syntax error"),
        ("SELECT subject_id FROM samples", "gives no column sample_id"),
        ("SELECT sample_id FROM labels", "It can read samples, patients"),
        ("SELECT 1 AS sample_id FROM read_csv('mine.csv')", "disabled"),
        ("SELECT 'a patient'::INTEGER AS sample_id", "message is withheld"),
    ],
)
def test_a_query_that_is_no_criterion_is_refused(tmp_path, query, message):
    (tmp_path / "mine.sql").write_text(query)
    with pytest.raises(EhrvecError, match=message), OwnQuery.connect() as own:
        OwnQuery.of(0, tmp_path / "mine.sql").sample_ids(own.execute("CREATE TABLE samples AS SELECT 1 AS subject_id"))
