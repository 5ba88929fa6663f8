"""No label is false for want of data."""

import pytest
from extracts import day

from ehrvec.pipeline.errors import CheckFailedError, EhrvecError

EVERYONE = range(100)
FIRST, LAST = "2015-01-01", "2018-12-31"
INDEX_DATES = ["2015-12-26", "2016-12-20"]
HEART_FAILURE = {"name": "heart failure", "index": "stay_end", "horizon_days": 365}


def spread(every, first=0, last=1460):
    """A patient and a day for each of everyone's visits, which come `every` so many days."""
    return [(n, day(FIRST, on)) for n in EVERYONE for on in range(first + 7 * n % every, last + 1, every)]


def clinic(**changes):
    """100 patients who are observed from 2015 to 2018, with a coded visit every 50 days."""
    return {
        "person": [(n,) for n in EVERYONE],
        "observation_period": [(FIRST, LAST, n) for n in EVERYONE],
        "visit_occurrence": [(on, on, 9202, n) for n, on in spread(50)],
        "condition_occurrence": [(7, on, None, 0, n) for n, on in spread(50)],
    } | changes


def more(tables, **rows):
    return tables | {name: [*tables.get(name, ()), *added] for name, added in rows.items()}


def dates(built):
    found = built.statistics("data_end")
    return found["data_start"], found["data_end"]


def left_out(built):
    return built.row_counts("cohort", "cohort").get("dropped", {})


@pytest.mark.parametrize(
    ("admission_type", "unplanned"),
    [
        *((name, False) for name in ("ELECTIVE", "SURGICAL SAME DAY ADMISSION", "ambulatory observation", "NEWBORN")),
        *((name, True) for name in ("EW EMER.", "URGENT", "OBSERVATION ADMIT", "EU OBSERVATION", "DIRECT OBSERVATION")),
    ],
)
def test_a_stay_is_unplanned_unless_it_is_of_a_planned_type(build, admission_type, unplanned):
    admissions = [("2101-01-01", "2101-01-02"), ("2101-01-09", "2101-01-10", 1, 2, None, admission_type)]
    built = build("mimic4", {"task": "unplanned_readmission"}, admissions=admissions)
    assert built.rows("cohort", "index_date", "label") == [("2101-01-02", unplanned), ("2101-01-10", False)]


def test_every_admission_of_a_planned_stay_is_planned_and_the_types_are_a_setting(build):
    admissions = [("2101-01-01", "2101-01-02"), ("2101-01-02", "2101-01-03", 1, 2, None, "EU OBSERVATION")]
    assert build("mimic4", admissions=admissions).rows("stays", "unplanned") == [True]
    planned = {"stays": {"planned_admission_types": ["elective", "EU observation"]}}
    assert build("mimic4", planned, admissions=admissions).rows("stays", "unplanned") == [False]


def test_unplanned_stays_need_a_way_to_tell_them(build):
    with pytest.raises(EhrvecError, match="no admission_type"):
        build(settings={"task": "near_term"}, admissions=[("2101-01-01", "2101-01-02", 1, 1, None, None)]).make(
            "cohort"
        )
    tables = more(clinic(), visit_occurrence=[(on, on, 9201, n) for n, on in spread(700)])
    with pytest.raises(EhrvecError, match="no stay of this extract is marked as an emergency"):
        build("omop", {"task": "near_term"}, **tables).make("cohort")


def three_stays_with(*diagnoses):
    admissions = [(f"2101-0{month}-01", f"2101-0{month}-02") for month in (1, 3, 5)]
    return {"admissions": admissions, "diagnoses_icd": diagnoses}


def test_an_outcome_of_codes_is_a_new_one_unless_earlier_ones_are_kept(build):
    task, tables = HEART_FAILURE | {"outcome_codes": ["dx/ICD9CM/428*"]}, three_stays_with(("4280", 2), ("4281", 3))
    built = build(settings={"task": task}, **tables)
    assert built.rows("cohort", "index_date", "label") == [("2101-01-02", True)]
    assert left_out(built) == {"has had the outcome already": 2}
    kept = build(settings={"task": task | {"prior_outcome": "keep"}}, **tables)
    assert [row[1:] for row in kept.rows("cohort", "index_date", "label", "prior_outcome")] == [
        (True, False),
        (True, True),
        (False, True),
    ]


def test_kept_outcomes_are_reported_with_and_without(finished, build_from):
    commonest = max(row for row in finished.rows("codes", "patients", "token") if row[1].startswith("dx/"))[1]
    vocabularies = {token.rpartition("/")[0] for token in finished.rows("codes", "token") if token.startswith("dx/")}
    codes = [commonest, *(f"{vocabulary}/000" for vocabulary in vocabularies)]
    task = {"name": "again", "index": "periodic", "horizon_days": 365, "outcome_codes": codes, "prior_outcome": "keep"}
    found = build_from(finished.source, task=task, models={"fit": ["lr"]}).metrics()
    groups = {one["level"]: one for one in found["evaluation"]["subgroups"] if one["attribute"] == "prior_outcome"}
    assert groups["yes"]["samples"] + groups["no"]["samples"] == found["evaluation"]["test"]["samples"]
    assert "already had the outcome are kept" in " ".join(found["limits"])


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        (["dx/ICD10CM/I50*"], "names no dx/ICD9CM code"),
        (["dx/ICD10CM/I5O*", "dx/ICD9CM/482*"], "Every label would be false"),
        (["dx/ICD10CM/I50*", "dx/ICD9CM/428*", "px/ICD10PCS/02HA0QZ"], "records no procedures"),
    ],
)
def test_outcome_codes_that_would_miss_outcomes_are_refused(build, codes, message):
    tables = three_stays_with(("4280", 9, 1), ("I509", 10, 2))
    with pytest.raises(EhrvecError, match=message):
        build("mimic4", {"task": HEART_FAILURE | {"outcome_codes": codes}}, **tables).make("cohort")


@pytest.mark.parametrize("strays", [[], ["1900-01-01"] * 10, ["1985-06-01", "2003-02-01", "2011-05-05"]])
@pytest.mark.parametrize("placeholder", ["1900-01-01", "2005-01-01"])
def test_a_placeholder_start_makes_no_index_dates_before_the_records(build, placeholder, strays):
    periods = [(FIRST if n % 10 else placeholder, LAST, n) for n in EVERYONE]
    old = [(7, on, None, 0, 10 * n) for n, on in enumerate(strays)]
    built = build("omop", **more(clinic(observation_period=periods), condition_occurrence=old))
    assert dates(built) == (FIRST, LAST)
    assert built.rows("cohort", "index_date") == sorted(INDEX_DATES * 100)


def test_periods_from_birth_start_with_the_records(build):
    built = build("omop", **clinic(observation_period=[("1950-01-01", LAST, n) for n in EVERYONE]))
    assert built.rows("cohort", "index_date") == sorted(INDEX_DATES * 100)


@pytest.mark.parametrize(
    "booked",
    [
        [(n, day("2029-06-01")) for n in range(20)],
        [(n, day(LAST, 180 * n + 180)) for n in range(20)],
        [(n, day(LAST, 18 * n + 18)) for n in range(20)],
        [(n, day(LAST, 3 * n + 1)) for n in EVERYONE],
    ],
    ids=["far ahead", "over ten years", "over a year", "everyone"],
)
@pytest.mark.parametrize("open_ended", [True, False])
def test_booked_visits_do_not_move_the_data_end(build, booked, open_ended):
    ends = {n: "2099-12-31" if open_ended else dict(booked).get(n, LAST) for n in EVERYONE}
    tables = clinic(observation_period=[(FIRST, end, n) for n, end in ends.items()])
    built = build("omop", **more(tables, visit_occurrence=[(on, on, 9202, n) for n, on in booked]))
    assert "2018-12-24" <= dates(built)[1] <= LAST
    assert built.rows("cohort", "index_date") == sorted(INDEX_DATES * 100)


def test_a_booked_stay_is_no_outcome_of_a_horizon_without_an_end(build):
    built = build("omop", {"task": "paper"}, **more(clinic(), visit_occurrence=[("2029-06-01", "2029-06-03", 9201, 1)]))
    assert set(built.rows("cohort", "label")) == {False}


@pytest.mark.parametrize(
    ("period", "thin", "setting", "given"),
    [
        (("1990-01-01", LAST), range(-2000, 0, 9), "data_start", FIRST),
        ((FIRST, "2099-12-31"), range(1461, 2500, 9), "data_end", LAST),
    ],
)
def test_records_that_fade_in_or_out_need_the_date(build, period, thin, setting, given):
    visits = [(day(FIRST, on), day(FIRST, on), 9202, on % 100) for on in thin]
    tables = more(
        clinic(observation_period=[(*period, n) for n in EVERYONE]),
        visit_occurrence=visits,
        condition_occurrence=[(7, on, None, 0, n) for on, _, _, n in visits],
    )
    with pytest.raises(EhrvecError, match=f"cannot be settled. Set task.{setting}"):
        build("omop", **tables).make("cohort")
    assert build("omop", {"task": {setting: given}}, **tables).rows("cohort", "index_date") == sorted(INDEX_DATES * 100)


def test_an_index_date_before_the_data_start_is_left_out(build):
    stays = [("1990-03-01", "1990-03-05", 9201, 1), ("2016-03-01", "2016-03-05", 9201, 1)]
    built = build("omop", {"task": "readmission"}, **more(clinic(), visit_occurrence=stays))
    assert (built.rows("cohort", "index_date"), left_out(built)) == (["2016-03-05"], {"before the data start": 1})


def test_without_observation_periods_the_data_end_is_asked_for(build):
    tables = {"observation_period": [], "visit_occurrence": [("2016-03-01", "2016-03-05"), ("2018-12-20", LAST)]}
    with pytest.raises(EhrvecError, match=r"observation_period has no usable row.*task\.data_end"):
        build("omop", {"task": "readmission"}, **tables).make("cohort")
    built = build("omop", {"task": {"name": "readmission", "data_end": LAST}}, **tables)
    assert built.rows("cohort", "index_date") == ["2016-03-05"]
    with pytest.raises(EhrvecError, match="takes its index dates from observation_period"):
        build("omop", {"task": {"data_end": LAST}}, **tables).make("cohort")


@pytest.mark.parametrize(
    ("recorded", "index_dates"),
    [
        ([(0, 1460)], ["2015-12-26", "2016-12-20", "2017-12-15"]),
        ([(0, 1000)], ["2015-12-26", "2016-12-20"]),
        ([(600, 1460)], ["2016-12-20", "2017-12-15"]),
        ([(0, 600), (900, 1460)], ["2015-12-26", "2017-12-15"]),
    ],
    ids=["throughout", "stops early", "starts late", "a gap"],
)
def test_no_horizon_reaches_a_time_in_which_the_outcome_is_not_recorded(build, recorded, index_dates):
    stays = [(on, on, 262, n) for stretch in recorded for n, on in spread(300, *stretch)]
    built = build("omop", {"task": "near_term"}, **more(clinic(), visit_occurrence=stays))
    assert sorted(set(built.rows("cohort", "index_date"))) == index_dates


def test_deaths_that_lag_behind_the_other_tables(build):
    dead = range(100, 300)
    tables = more(
        clinic(),
        person=[(n,) for n in dead],
        death=[(day(FIRST, 4 * (n - 100)), n) for n in dead],
        visit_occurrence=[("2015-06-01", "2015-06-03", 9201, 1), ("2017-06-01", "2017-06-03", 9201, 2)],
    )
    built = build("omop", {"task": "mortality"}, **tables)
    assert built.rows("cohort", "subject_id") == [1]
    assert left_out(built) == {"the horizon reaches a gap in the records of the outcome": 1}


def test_a_dozen_missing_deaths_are_a_gap(build):
    dead = range(100, 135)
    tables = more(
        clinic(),
        person=[(n,) for n in dead],
        death=[(day(FIRST, 26 * (n - 100)), n) for n in dead],
        visit_occurrence=[("2015-06-01", "2015-06-03", 9201, 1), ("2017-06-01", "2017-06-03", 9201, 2)],
    )
    assert build("omop", {"task": "mortality"}, **tables).rows("cohort", "subject_id") == [1]


def test_a_year_that_keeps_one_stay_in_fifteen_is_a_gap(build):
    lost = range(730, 1095)
    stays = [
        (day(FIRST, on), day(FIRST, on + 1), 9201, on % 100) for on in range(1450) if on not in lost or not on % 15
    ]
    gaps = build("omop", **more(clinic(), visit_occurrence=stays)).statistics("data_end")["gaps"]["stay"]
    assert [(first[:7], last[:7]) for first, last in gaps] == [("2016-12", "2017-12")]


def test_stays_without_diagnoses_cannot_tell_of_a_diagnosis(build):
    tables = {
        "patients": [(n,) for n in EVERYONE],
        "admissions": [("2101-01-01", "2101-01-05", n, n) for n in EVERYONE],
        "diagnoses_icd": [{"subject_id": n, "hadm_id": n, "icd9_code": "4280"} for n in range(50)],
    }
    with pytest.raises(EhrvecError, match="over 5% of stays have none"):
        build(settings={"task": HEART_FAILURE | {"outcome_codes": ["dx/ICD9CM/428*"]}}, **tables).make("cohort")


def test_a_visit_of_an_unknown_concept_with_no_end_may_be_a_stay(build):
    with pytest.raises(CheckFailedError, match="with no end"):
        build("omop", visit_occurrence=[("2012-03-01", "2012-03-05"), ("2012-03-20", None, 2000000001)]).make("stays")


STAY = {"visit_start_date": "2012-03-01", "visit_end_date": "2012-03-05"}


@pytest.mark.parametrize(
    ("format", "tables"),
    [
        ("omop", {"person": [{"death_datetime": "2012-03-05 04:00:00"}], "visit_occurrence": [STAY]}),
        ("omop", {"visit_occurrence": [STAY | {"discharged_to_concept_id": 4216643}]}),
        ("omop", {"visit_occurrence": [STAY | {"discharge_to_concept_id": 4216643}]}),
        ("mimic4", {"admissions": [{"admittime": "2101-03-01", "dischtime": "2101-03-05", "hospital_expire_flag": 1}]}),
    ],
)
def test_a_death_counts_wherever_it_is_kept(build, format, tables):
    built = build(format, {"task": "readmission"}, **tables)
    assert left_out(built) == {"died on or before the index date": 1}


def test_a_patient_who_died_on_an_unknown_day_is_dropped(build):
    built = build(
        "omop",
        person=[(1,), (2,)],
        visit_occurrence=[{"visit_start_date": "2012-03-01", "discharged_to_concept_id": 4216643}],
    )
    assert built.rows("patients", "subject_id") == [2]


def test_mortality_needs_deaths_outside_hospital_and_real_ones(build):
    admissions = [("2101-01-01", "2101-01-05", n, n, "2101-01-05") for n in range(10)]
    with pytest.raises(EhrvecError, match="hardly any but those in hospital"):
        build(settings={"task": "mortality"}, patients=[(n,) for n in range(10)], admissions=admissions).make("cohort")
    with pytest.raises(EhrvecError, match="no death records"):
        build(settings={"task": "mortality"}, patients=[{"dod": "9999-12-31"}]).make("cohort")


@pytest.mark.parametrize("concept", [0, None, 2000000001])
def test_long_visits_of_an_unknown_concept_must_be_classified(build, concept):
    visits = [("2012-03-01", "2012-03-05"), ("2012-03-20", "2012-03-25", concept), ("2013-03-01", "2013-03-09", 8863)]

    def labels(**stays):
        built = build(
            "omop", {"task": {"name": "readmission", "data_end": "2015-12-31"}, "stays": stays}, visit_occurrence=visits
        )
        return [label for _, label in built.rows("cohort", "index_date", "label")]

    with pytest.raises(CheckFailedError, match=rf"\({concept or 0}\). Put each in stays.inpatient_concepts"):
        labels()
    assert labels(inpatient_concepts=[concept or 0]) == [True, False]
    assert labels(other_concepts=[concept or 0]) == [False]


def test_a_rare_long_visit_of_an_unknown_concept_leaves_the_label_open(build):
    stays = [("2016-03-01", "2016-03-05", 9201, n) for n in EVERYONE] + [("2016-03-20", "2016-03-25", 0, 1)]
    built = build("omop", {"task": "readmission"}, **more(clinic(), visit_occurrence=stays))
    assert left_out(built) == {"a visit of unknown kind may be the outcome": 1}


def test_a_patient_who_is_still_in_hospital_has_not_been_discharged(build):
    built = build(
        "omop",
        {"task": {"name": "readmission", "data_end": "2015-12-31"}},
        visit_occurrence=[("2012-02-01", "2012-02-20"), STAY | {"visit_type_concept_id": 32220}],
    )
    assert built.rows("cohort", "index_date", "label") == [("2012-02-20", True)]


def test_an_interim_claim_and_the_final_one_are_one_stay(build):
    visits = [STAY | {"visit_type_concept_id": 32220}, ("2012-03-06", "2012-03-20")]
    assert build("omop", visit_occurrence=visits).rows("stays", "start_date", "end_date", "end_usable") == [
        ("2012-03-01", "2012-03-20", True)
    ]
