import pytest
from extracts import day

STAY = ("start_date", "end_date")


def test_a_birth_moved_300_years_is_age_91_at_the_first_admission(build):
    built = build(
        patients=[{"dob": "1804-03-02"}], admissions=[("2104-03-02", "2104-03-05"), ("2106-04-01", "2106-04-02")]
    )
    assert built.rows("cohort", "age") == [91, 93]


def test_mimic4_age_counts_from_the_anchor(build):
    built = build(
        "mimic4", patients=[{"anchor_age": 60, "anchor_year": 2150}], admissions=[("2155-06-01", "2155-06-02")]
    )
    assert built.rows("cohort", "age") == [65]


def test_omop_births_default_to_july_and_the_first(build):
    person = [(1, 1950, None, None), (2, 1950, 3, None), (3, 1950, 2, 30), (4, 1950, 2, 28)]
    assert build("omop", person=person).rows("patients", "birth_date") == [
        "1950-02-01",
        "1950-02-28",
        "1950-03-01",
        "1950-07-01",
    ]


def test_age_is_in_completed_years_and_newborns_keep_their_contexts(build):
    built = build(
        patients=[(1, "F", "2083-01-06"), (2, "F", "2083-01-05"), (3, "M", "2101-01-01")],
        admissions=[("2101-01-01", "2101-01-05", patient) for patient in (1, 2, 3)],
        prescriptions=[("Erythromycin", "2101-01-01", "2101-01-01", 3, 3)],
    )
    assert built.rows("cohort", "subject_id", "age") == [(2, 18)]
    assert built.rows("daily_contexts", "subject_id") == [3]


def test_death_is_the_earliest_on_record(build):
    admission = {"admittime": "2101-01-01", "dischtime": "2101-01-05", "deathtime": "2101-01-05 10:00:00"}
    assert build(patients=[{"dod": "2101-01-07"}], admissions=[admission]).rows("patients", "death_date") == [
        "2101-01-05"
    ]
    assert build("omop", death=[("2014-02-01",), ("2013-02-01",)]).rows("patients", "death_date") == ["2013-02-01"]


def test_rows_of_unknown_patients_are_dropped_and_counted(build):
    built = build(admissions=[("2101-01-01", "2101-01-05"), ("2101-02-01", "2101-02-05", 2)])
    assert built.rows("stays", "subject_id") == [1]
    assert built.row_counts("visits", "admissions") == {
        "rows": {"read": 2, "kept": 1, "dropped": 1},
        "dropped": {"unknown patient": 1},
    }


def test_a_transfer_is_not_a_readmission_but_a_return_next_day_is(build):
    built = build(admissions=[("2101-01-01", "2101-01-05"), ("2101-01-05", "2101-01-09"), ("2101-01-10", "2101-01-12")])
    assert built.rows("cohort", "index_date", "label") == [("2101-01-09", True), ("2101-01-12", False)]
    assert (built.statistics("stays")["same_day_returns"], built.statistics("stays")["next_day_returns"]) == (1, 1)


def test_an_admission_inside_another_does_not_end_the_stay(build):
    built = build(admissions=[("2101-01-01", "2101-01-20"), ("2101-01-03", "2101-01-04"), ("2101-01-10", "2101-01-22")])
    assert built.rows("stays", *STAY) == [("2101-01-01", "2101-01-22")]


def test_discharge_hours_before_admission_is_a_one_day_stay(build):
    built = build(admissions=[("2101-01-01 18:00:00", "2101-01-01 09:00:00")])
    assert built.rows("cohort", "index_date") == ["2101-01-01"]


@pytest.mark.parametrize("end", [None, "2201-01-22", "2101-01-19", "2102-01-21"])
def test_an_unusable_end_is_an_outcome_but_no_index_date(build, end):
    built = build(admissions=[("2101-01-01", "2101-01-05"), ("2101-01-20", end), ("2101-06-01", "2101-06-03")])
    assert built.rows("cohort", "index_date", "label") == [("2101-01-05", True), ("2101-06-03", False)]
    assert built.row_counts("visits", "admissions")["rows"]["repaired"] == 1


def test_a_visit_of_365_days_is_usable(build):
    assert build(admissions=[("2101-01-20", day("2101-01-20", 365))]).rows("cohort", "index_date") == ["2102-01-20"]


def test_admissions_after_death_are_no_readmissions(build):
    donation = ("2101-01-05 10:01:00", "2101-01-06 02:00:00")
    built = build(
        patients=[{"dod": "2101-01-05"}],
        admissions=[("2101-01-01", "2101-01-05 10:00:00"), donation, ("2101-01-10", "2101-01-11")],
    )
    assert built.rows("stays", *STAY) == [("2101-01-01", "2101-01-06")]
    assert built.rows("cohort") == []


def test_admission_ids_out_of_order_and_the_gap_from_discharge(build):
    built = build(admissions=[("2101-03-25", "2101-03-26"), ("2101-01-01", "2101-03-01")])
    assert built.rows("cohort", "index_date", "label") == [("2101-03-01", True), ("2101-03-26", False)]


def test_which_omop_visits_are_inpatient(build):
    lengths = {9201: [0], 262: [0], 8717: [0], 8920: [0], 38004311: [0], 77: [0], 9202: [5]}
    lengths |= {concept: [1, 2] for concept in (9203, 8870, 581385, 8883)}
    visits = [(concept, nights) for concept, spans in lengths.items() for nights in spans]
    built = build(
        "omop",
        visit_occurrence=[("2011-01-01", day("2011-01-01", nights), concept) for concept, nights in visits],
        concept_ancestor=[(9201, 77), (9202, 9202)],
    )
    inpatient = {
        (concept, end)
        for concept, end, kept in built.rows("visits", "visit_concept_id", "end_date", "inpatient")
        if kept
    }
    assert inpatient == {(concept, "2011-01-01") for concept in (9201, 262, 8717, 8920, 38004311, 77)} | {
        (concept, "2011-01-03") for concept in (9203, 8870, 581385, 8883)
    }


def test_unplanned_stays_in_omop_hold_or_follow_an_emergency_visit(build):
    stays = [(f"2011-0{month}-10", f"2011-0{month}-12") for month in (1, 2, 3, 4)] + [("2011-05-10", "2011-05-12", 262)]
    emergencies = [(on, on, 9203) for on in ("2011-01-09", "2011-02-08", "2011-03-11", "2011-04-13")]
    built = build("omop", visit_occurrence=stays + emergencies)
    assert [unplanned for _, unplanned in built.rows("stays", "start_date", "unplanned")] == [
        True,
        False,
        True,
        False,
        True,
    ]


def test_unplanned_stays_in_mimic_are_emergency_or_urgent(build):
    types = ["EW EMER.", "ELECTIVE", "URGENT", "DIRECT EMER.", "SURGICAL SAME DAY ADMISSION"]
    admissions = [
        {"admittime": day("2101-01-01", 2 * n), "dischtime": day("2101-01-02", 2 * n), "admission_type": kind}
        for n, kind in enumerate(types)
    ]
    built = build("mimic4", admissions=admissions)
    assert [unplanned for _, unplanned in built.rows("stays", "start_date", "unplanned")] == [
        True,
        False,
        True,
        True,
        False,
    ]


def test_periods_that_overlap_or_adjoin_merge_and_a_gap_is_kept(build):
    periods = [
        ("2010-01-01", "2010-06-30"),
        ("2010-02-01", "2010-03-01"),
        ("2010-07-01", "2010-12-30"),
        ("2011-01-01", "2011-02-01"),
    ]
    assert build("omop", observation_period=periods).rows("observation_periods", *STAY) == [
        ("2010-01-01", "2010-12-30"),
        ("2011-01-01", "2011-02-01"),
    ]


def test_negative_64_bit_ids_survive(build):
    patient = -7391666713304457659
    built = build("omop", person=[(patient,)], observation_period=[("2010-01-01", "2012-12-31", patient)])
    assert built.rows("cohort", "subject_id") == [patient]
