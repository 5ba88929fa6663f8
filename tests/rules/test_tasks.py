import hashlib

import pytest
from extracts import day

from ehrvec.pipeline.errors import EhrvecError

END = {"data_end": "2015-12-31"}
FIRST_INDEX = "2010-12-26"


def patients_with_stays_at(offsets, concept=9201):
    """Patient n has one stay, offsets[n] days after their first index date."""
    ids = range(len(offsets))
    return {
        "person": [(n,) for n in ids],
        "observation_period": [("2010-01-01", "2011-06-30", n) for n in ids],
        "visit_occurrence": [(day(FIRST_INDEX, o), day(FIRST_INDEX, o), concept, n) for n, o in enumerate(offsets)],
    }


def labels(built):
    return [label for _, _, label in built.rows("cohort", "subject_id", "index_date", "label")]


def test_hospitalization_is_indexed_on_days_360_and_720_while_the_horizon_fits(build):
    built = build("omop", observation_period=[("2010-01-01", day("2010-01-01", 719 + 545))])
    assert built.rows("cohort", "index_date") == [FIRST_INDEX, "2011-12-21"]
    built = build("omop", observation_period=[("2010-01-01", day("2010-01-01", 719 + 544))])
    assert built.rows("cohort", "index_date") == [FIRST_INDEX]


def test_the_label_covers_the_horizon_and_not_the_hold_off(build):
    assert labels(build("omop", {"task": END}, **patients_with_stays_at([180, 181, 545, 546]))) == [
        False,
        True,
        True,
        False,
    ]


def test_an_outcome_in_the_hold_off_does_not_hide_a_later_one(build):
    tables = patients_with_stays_at([100])
    tables["visit_occurrence"].append((day(FIRST_INDEX, 200), day(FIRST_INDEX, 200), 9201, 0))
    assert labels(build("omop", {"task": END}, **tables)) == [True]


def test_readmission_covers_30_days(build):
    admissions = [("2101-01-01", "2101-01-01"), ("2101-01-31", "2101-01-31"), ("2101-03-03", "2101-03-03")]
    assert labels(build(admissions=admissions)) == [True, False, False]


def test_mortality_needs_a_patient_alive_on_the_index_date(build):
    deaths = [day("2101-01-05", days) for days in (0, 1, 365, 366)]
    built = build(
        settings={"task": "mortality"},
        patients=[{"subject_id": n, "dod": dod} for n, dod in enumerate(deaths)],
        admissions=[("2101-01-01", "2101-01-05", n) for n in range(4)],
    )
    assert built.rows("cohort", "subject_id", "label") == [(1, True), (2, True), (3, False)]


def test_mortality_is_refused_without_death_records(build):
    with pytest.raises(EhrvecError, match="no death records"):
        build("omop", {"task": "mortality"}).make("cohort")


def test_prior_stay_ends_within_the_windows_and_before_the_index_date(build):
    built = build("omop", {"task": END}, **patients_with_stays_at([0, -1, -359, -360]))
    assert [prior for _, prior in built.rows("cohort", "subject_id", "prior_stay")] == [False, True, True, False]


@pytest.mark.parametrize("end", ["2099-12-31", "9999-12-31", None])
def test_an_open_period_makes_no_unobserved_negatives(build, end):
    built = build(
        "omop", observation_period=[("2010-01-01", end)], visit_occurrence=[("2013-01-01", "2013-01-01", 9202)]
    )
    assert built.statistics("data_end")["data_end"] == "2013-01-01"
    assert built.rows("cohort", "index_date") == [FIRST_INDEX]


@pytest.mark.parametrize(("usual", "end"), [(998, "2013-01-01"), (999, "2012-01-01")])
def test_the_data_end_passes_over_one_visit_in_a_thousand(build, usual, end):
    visits = [("2012-01-01", "2012-01-01", 9202)] * usual + [("2013-01-01", "2013-01-01", 9202)]
    built = build("omop", observation_period=[("2010-01-01", "2099-12-31")], visit_occurrence=visits)
    assert built.statistics("data_end")["data_end"] == end


def test_those_who_die_or_leave_early_stay_in_and_are_counted(build):
    built = build(
        "omop",
        {"task": {"data_end": "2012-12-31"}},
        person=[(1,), (2,), (3,)],
        observation_period=[
            ("2010-01-01", "2011-03-01", 1),
            ("2010-01-01", "2012-12-31", 2),
            ("2010-01-01", "2012-12-31", 3),
        ],
        death=[("2011-03-01", 2)],
    )
    assert built.rows("cohort", "subject_id", "follow_up_ends_early") == [(1, True), (2, True), (3, False)]
    assert built.quality()["cohort"]["sides"]["all"]["negative_ending_early"] == 2


def test_the_cap_keeps_so_many_samples_a_patient(build):
    admissions = [(f"2101-0{month}-01", f"2101-0{month}-02") for month in range(1, 7)]
    built = build(settings={"task": {"max_samples_per_patient": 2}}, admissions=admissions)
    assert len(built.rows("cohort")) == 2
    assert built.quality()["cohort"]["left_out"] == [
        {"reason": "past the cap on samples a patient", "samples": 4, "patients": 0}
    ]


def test_near_term_counts_unplanned_stays_within_90_days(build):
    task = {"task": {"name": "near_term", **END}}
    assert labels(build("omop", task, **patients_with_stays_at([0, 1, 90, 91], 262))) == [False, True, True, False]
    assert labels(build("omop", task, **patients_with_stays_at([1]))) == [False]


def test_an_outcome_of_codes_with_own_windows_and_age(build):
    task = {
        "name": "heart failure",
        "index": "stay_end",
        "horizon_days": 60,
        "minimum_age": 40,
        "window_days": 7,
        "window_count": 2,
        "prior_outcome": "keep",
    }
    built = build(
        settings={"task": task | {"outcome_codes": ["dx/ICD9CM/428.*", "dx/ICD9CM/999"]}},
        patients=[(1,), (2, "F", "2070-01-01")],
        admissions=[("2101-01-01", "2101-01-02"), ("2101-01-09", "2101-01-10"), ("2101-01-09", "2101-01-10", 2)],
        diagnoses_icd=[("4019", 1), ("42822", 2)],
    )
    assert labels(built) == [True, False]
    assert built.rows("visit_windows", "window_index", "codes") == [
        (0, ["dx/ICD9CM/4019"]),
        (1, ["dx/ICD9CM/4019"]),
        (1, ["dx/ICD9CM/42822"]),
    ]
    assert "No code of this extract matches dx/ICD9CM/999 in task.outcome_codes." in built.quality()["warnings"]


def test_an_own_table_of_samples(build, tmp_path):
    rows = [
        "1,2011-01-01,1",
        "1,2011-01-01,TRUE",
        "1,2012-01-01,no",
        "1,2013-01-01,0",
        "1,2013-01-01,1",
        "2,2011-01-01,1",
    ]
    (tmp_path / "own.csv").write_text("\n".join(["Subject_ID,index_date,label", *rows]))
    built = build("omop", {"task": {"table": tmp_path / "own.csv"}}, condition_occurrence=[(7, "2010-12-01")])
    assert built.rows("cohort", "index_date", "label") == [("2011-01-01", True), ("2012-01-01", False)]
    assert built.row_counts("cohort", "cohort")["dropped"] == {
        "listed twice": 1,
        "listed with both labels": 2,
        "unknown patient": 1,
    }
    assert built.rows("visit_windows", "codes") == [["dx/OMOP/7"]]


def test_the_paper_task(build):
    everyone = range(60)
    built = build(
        "omop",
        {"task": {"name": "paper", **END}},
        person=[(n,) for n in everyone],
        observation_period=[
            ("2010-01-01", day("2010-01-01", 538 if n == 0 else 539 if n == 1 else 2000), n) for n in everyone
        ],
        visit_occurrence=[("2015-01-01", "2015-01-02", 9201, 2)],
        condition_occurrence=[(7, "2010-05-01", None, 0, n) for n in everyone] + [(8, "2010-05-02", None, 0, 3)],
    )
    cohort = built.rows("cohort", "subject_id", "index_date", "label")
    assert cohort[:3] == [(1, FIRST_INDEX, False), (2, FIRST_INDEX, True), (4, FIRST_INDEX, False)]
    assert len(cohort) == 58


@pytest.mark.parametrize(
    ("format", "settings", "message"),
    [
        ("mimic4", {"task": "paper"}, "next to no negatives. Use `hospitalization`"),
        ("mimic3", {"task": "readmision"}, "no built-in task 'readmision'"),
        ("mimic3", {"task": {"index": "periodic"}}, "needs observation periods"),
        ("omop", {"task": {"outcome": "codes"}}, "set both or neither"),
        ("omop", {"task": {"outcome_codes": ["4280"]}}, "not a token"),
        ("omop", {"task": {"name": "mortality", "outcome": "stay"}}, "its own name"),
        ("mimic4", {"task": {"name": "mortality", "horizon_days": 366}}, "for 365 days"),
        ("mimic3", {"split": {"test_from": "2010-01-01"}}, "needs real time"),
        ("mimic4", {"split": {"test_from": "2014-06-01"}}, "only to the year"),
    ],
)
def test_unsound_designs_are_refused_before_anything_is_written(build, tmp_path, format, settings, message):
    with pytest.raises(EhrvecError, match=message):
        build(format, settings)
    assert not (tmp_path / "out0").exists()


def side_of(key, seed=0):
    draw = int(hashlib.md5(f"split {seed}:{key}".encode()).hexdigest()[:15], 16) % 100
    return "train" if draw < 70 else "validation" if draw < 80 else "test"


def test_the_split_is_the_documented_hash_for_every_patient(build):
    built = build("omop", {"split": {"seed": 3}}, person=[(n,) for n in range(-100, 100)])
    assert built.rows("splits", "subject_id", "split") == [(n, side_of(n, 3)) for n in range(-100, 100)]


def test_a_split_by_the_sources_key_survives_renumbering(build):
    person = [{"person_id": n + 1, "person_source_value": f"MRN{39 - n}"} for n in range(40)]
    built = build("omop", {"split": {"key": "source_key"}}, person=person)
    assert built.rows("splits", "subject_id", "split") == [(n + 1, side_of(f"MRN{39 - n}")) for n in range(40)]
    with pytest.raises(EhrvecError, match="person_source_value"):
        build("omop", {"split": {"key": "source_key"}}).make("splits")


def test_a_split_by_time_learns_nothing_from_after_the_cut(build):
    cut, everyone = "2013-01-01", range(40)
    built = build(
        "omop",
        {"split": {"test_from": cut}, "task": END, "visit_embeddings": {"dimensions": 2}},
        person=[(n,) for n in everyone],
        observation_period=[("2010-01-01", "2015-12-31", n) for n in everyone],
        # The stay runs across the cut, so what is billed for it is not known before.
        visit_occurrence=[("2012-12-30", "2013-01-02", 9201, n) for n in everyone],
        condition_occurrence=[
            (concept, on, None, 0, n)
            for n in everyone
            for concept, on in [(1, "2010-12-01"), (2, "2010-12-01"), (3, "2012-12-30"), (4, cut)]
        ],
    )
    by_side = {(split == "test", index) for split, index in built.rows("cohort", "split", "index_date")}
    assert by_side == {(False, FIRST_INDEX), (True, "2013-12-10")}
    assert set(built.rows("cohort", "subject_id", "split")) == {(n, side_of(n)) for n in everyone}
    assert built.rows("visit_embeddings", "token") == ["dx/OMOP/1", "dx/OMOP/2"]


def test_a_split_by_time_in_mimic4_holds_for_any_year_of_the_group(build):
    early, late = [n for n in range(20) if side_of(n) == "train"][:2]
    held_out = next(n for n in range(20) if side_of(n) == "test")
    groups = {early: "2011 - 2013", held_out: "2011 - 2013", late: "2017 - 2019"}
    built = build(
        "mimic4",
        {"split": {"test_from": "2017-01-01"}},
        patients=[{"subject_id": n, "anchor_year_group": group} for n, group in groups.items()],
        admissions=[(f"{year}-06-01", f"{year}-06-02", n) for n in groups for year in (2101, 2104, 2105, 2106, 2107)],
    )
    years = {
        n: [
            (int(on[:4]), side)
            for who, on, side in built.rows("cohort", "subject_id", "index_date", "split")
            if who == n
        ]
        for n in groups
    }
    assert years[early] == [(2101, "train"), (2104, "train")]
    assert years[held_out] == [(2107, "test")]
    assert years[late] == [(year, "test") for year in (2101, 2104, 2105, 2106, 2107)]


def test_icd_outcome_codes_are_refused_where_diagnoses_are_standard_concepts(build):
    tables = {
        "concept": [(50, "Condition", "ICD9CM", "428.0")],
        "condition_occurrence": [(319835, "2011-08-01", None, 50), (0, "2013-01-01", None, 50)],
    }
    with pytest.raises(EhrvecError, match="outcomes would be missed"):
        build("omop", {"task": {"outcome_codes": ["dx/ICD9CM/428*"]}}, **tables).make("cohort")
    built = build("omop", {"task": {"outcome_codes": ["dx/omop/319835", "dx/icd9cm/428*"]}}, **tables)
    assert (built.builder.settings.task.name, labels(built)) == ("codes", [True])


def test_a_degenerate_cohort_is_a_warning_and_shared_keys_are_refused(build):
    assert "No sample is in the validation or test split." in " ".join(build("omop").quality()["warnings"])
    person = [{"person_id": n, "person_source_value": "REDACTED"} for n in (1, 2)]
    with pytest.raises(EhrvecError, match="many share one"):
        build("omop", {"split": {"key": "source_key"}}, person=person).make("splits")
