import pytest
from extracts import day

from ehrvec.pipeline.errors import CheckFailedError

MARCH = [("2101-03-10", "2101-03-16")]


@pytest.mark.parametrize("end", ["2101-03-11", None])
def test_an_order_with_no_usable_end_is_active_on_its_first_day(build, end):
    built = build(admissions=MARCH, prescriptions=[("Heparin", "2101-03-12", end)])
    assert built.rows("daily_contexts", "day") == ["2101-03-12"]
    assert built.row_counts("events", "prescriptions")["rows"]["repaired"] == 1


def test_an_order_listed_twice_is_one_token_a_day(build):
    built = build(admissions=MARCH, prescriptions=[("Heparin", "2101-03-12", "2101-03-15")] * 2)
    assert built.rows("daily_contexts", "day", "drugs") == [
        (f"2101-03-{n}", ["rx/name/heparin"]) for n in range(12, 16)
    ]


def test_drugs_go_by_name_in_any_case_and_not_by_ndc(build):
    names = ["OxycoDONE", "oxycodone ", "Sodium  Chloride\t0.9%"]
    built = build(admissions=MARCH, prescriptions=[(name, "2101-03-12") for name in names])
    assert built.rows("daily_contexts", "drugs") == [["rx/name/oxycodone", "rx/name/sodium chloride 0.9%"]]


def test_codes_that_look_alike_are_different_tokens(build):
    built = build(
        admissions=MARCH,
        diagnoses_icd=[("9604",)],
        procedures_icd=[("0744",), ("744",), ("9604",)],
        cptevents=[("99291",), ("G0272",)],
    )
    assert built.rows("visit_contexts", "codes") == [
        ["dx/ICD9CM/9604", "px/CPT4/99291", "px/HCPCS/G0272", "px/ICD9Proc/0744", "px/ICD9Proc/744", "px/ICD9Proc/9604"]
    ]


def test_padded_codes_of_both_versions_and_their_categories(build):
    diagnoses = [("E8497  ", 9), ("V4581", 9), ("401.9", 9), ("e119 ", 10)]
    built = build("mimic4", admissions=MARCH, diagnoses_icd=diagnoses, prescriptions=[("Insulin", "2101-03-10")])
    assert built.rows("events", "token")[:4] == [
        "dx/ICD10CM/E119",
        "dx/ICD9CM/4019",
        "dx/ICD9CM/E8497",
        "dx/ICD9CM/V4581",
    ]
    assert built.rows("daily_contexts", "diagnoses") == [
        ["dx/ICD10CM/E11", "dx/ICD9CM/401", "dx/ICD9CM/E849", "dx/ICD9CM/V45"]
    ]


def test_a_code_missing_from_the_dictionary_is_shown_by_its_code(build):
    built = build(
        admissions=MARCH, diagnoses_icd=[("4019",), ("2767",)], d_icd_diagnoses=[("4019", "Hypertension NOS")]
    )
    assert built.rows("codes", "token", "name") == [("dx/ICD9CM/2767", "2767"), ("dx/ICD9CM/4019", "Hypertension NOS")]


def test_billing_codes_are_dated_at_the_stays_last_day(build):
    built = build(
        admissions=[("2101-03-10", "2101-03-16"), ("2101-03-16", "2101-03-20")],
        diagnoses_icd=[("4019", 1), (None, 1), ("2767", 99)],
        cptevents=[("99291", 1)],
    )
    assert built.rows("events", "token", "known_on") == [
        ("dx/ICD9CM/4019", "2101-03-20"),
        ("px/CPT4/99291", "2101-03-20"),
    ]
    assert built.row_counts("events", "diagnoses_icd")["dropped"] == {
        "no code": 1,
        "its admission is unknown or dropped": 1,
    }


def test_a_drug_without_a_start_is_dropped(build):
    built = build(admissions=MARCH, prescriptions=[("Heparin", None, "2101-03-12")])
    assert built.row_counts("events", "prescriptions")["dropped"] == {"no date": 1}


def test_a_code_is_never_dated_before_its_own_visit(build):
    built = build(
        "omop",
        visit_occurrence=[("2011-06-01", "2011-06-05"), ("2011-09-01", "2011-09-01", 9202)],
        procedure_occurrence=[
            (1, "2011-01-01", 1),
            (2, "2011-01-01", 2),
            (3, "2011-01-01", None),
            (4, "2011-01-01", 99),
        ],
        drug_exposure=[(5, "2011-05-20", "2011-05-25", 1)],
    )
    assert built.rows("events", "token", "known_on", "active_until") == [
        ("px/OMOP/1", "2011-06-05", None),
        ("px/OMOP/2", "2011-09-01", None),
        ("px/OMOP/3", "2011-01-01", None),
        ("px/OMOP/4", "2011-01-01", None),
        ("rx/OMOP/5", "2011-06-01", "2011-06-01"),
    ]


def test_another_patients_visit_does_not_date_a_code(build):
    built = build(
        "omop",
        person=[(1,), (2,)],
        visit_occurrence=[("2011-06-01", "2011-06-05", 9201, 2)],
        condition_occurrence=[(7, "2011-01-01", 1)],
    )
    assert built.rows("events", "known_on") == ["2011-01-01"]


def test_concept_0_is_never_a_token_and_a_source_concept_stands_in_only_in_its_domain(build):
    built = build(
        "omop",
        concept=[(0, "Condition", "None", "none"), (50, "Condition", "ICD9CM", "401.9")],
        condition_occurrence=[(0, "2011-01-01", None, 50), (0, "2011-01-01", None, 0), (0, "2011-01-01", None, 51)],
        drug_exposure=[(0, "2011-01-01", None, None, 50)],
    )
    assert built.rows("events", "token") == ["dx/ICD9CM/4019"]
    assert built.row_counts("events", "drug_exposure")["dropped"] == {"no code": 1}


def test_days_supply_gives_a_missing_end(build):
    exposure = {"drug_concept_id": 5, "drug_exposure_start_date": "2011-01-01"}
    built = build("omop", drug_exposure=[exposure | {"days_supply": supply} for supply in (30, 0, None)])
    assert built.rows("events", "active_until") == ["2011-01-01", "2011-01-01", "2011-01-30"]


def test_an_exposure_of_50_years_has_contexts_on_stay_days_and_start_days_alone(build):
    built = build(
        "omop",
        visit_occurrence=[("2011-06-01", "2011-06-02")],
        drug_exposure=[(5, "1970-01-01", "2020-01-01"), (6, "2012-01-01", "2012-01-10")],
        condition_occurrence=[(7, "2011-06-01"), (8, "2012-01-01"), (9, "2012-01-02")],
    )
    assert built.rows("daily_contexts", "day", "drugs", "diagnoses") == [
        ("1970-01-01", ["rx/OMOP/5"], []),
        ("2011-06-01", ["rx/OMOP/5"], ["dx/OMOP/7"]),
        ("2011-06-02", ["rx/OMOP/5"], ["dx/OMOP/7"]),
        ("2012-01-01", ["rx/OMOP/5", "rx/OMOP/6"], ["dx/OMOP/8"]),
    ]
    assert built.rows("visit_contexts", "codes") == [
        ["dx/OMOP/7"],
        ["dx/OMOP/8", "rx/OMOP/6"],
        ["dx/OMOP/9"],
        ["rx/OMOP/5"],
    ]


def test_windows_count_back_from_the_index_date_and_count_days(build):
    index = "2011-06-05"
    back = [(1, -1), (2, 0), (2, 0), (2, 89), (3, 90), (4, 359), (5, 360)]
    built = build(
        "omop",
        {"task": {"name": "readmission", "data_end": "2015-12-31"}},
        visit_occurrence=[(index, index)],
        condition_occurrence=[(concept, day(index, -days)) for concept, days in back],
    )
    assert built.rows("visit_windows", "window_index", "codes", "counts") == [
        (0, ["dx/OMOP/4"], [1]),
        (2, ["dx/OMOP/3"], [1]),
        (3, ["dx/OMOP/2"], [2]),
    ]


def test_a_context_past_the_limit_is_refused(build):
    built = build("omop", condition_occurrence=[(concept, "2011-01-01") for concept in range(1, 5002)])
    with pytest.raises(CheckFailedError, match="over 5,000 distinct codes"):
        built.make("visit_contexts")
    assert not (built.out / "visit_contexts").exists()
