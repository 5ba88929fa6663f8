import pytest
from extracts import write_tables

from ehrvec.pipeline.errors import CheckFailedError


def starts(build, dates, **settings):
    return build(settings=settings, admissions=[(on, on) for on in dates]).rows("visits", "start_date")


def test_unambiguous_spellings_give_the_date_as_written(build):
    spellings = [
        *("2108-01-31", "2108-1-31", "21080131", "21080131.0", "21080131235959", "2108/01/31 08:00", "2108.01.31"),
        *("31-JAN-2108", "31jan2108:23:59:00", "31 January 2108", "Jan 31, 2108", "January 31 2108 11:59 PM"),
        *("2108-01-31T23:59:00-08:00", "2108-01-31 00:01:00+14", "2108-01-31T00:00:00Z", " 2108-01-31 "),
    ]
    assert starts(build, spellings) == ["2108-01-31"] * len(spellings)


def test_one_day_above_12_settles_a_column(build):
    assert starts(build, ["03/04/2108", "13/04/2108"]) == ["2108-04-03", "2108-04-13"]
    assert starts(build, ["03/04/2108", "4/13/2108"]) == ["2108-03-04", "2108-04-13"]


def test_one_date_in_the_other_order_among_many_is_unreadable(build):
    assert starts(build, ["13/04/2108"] * 20 + ["04/13/2108", "03/04/2108"]) == ["2108-04-03"] + ["2108-04-13"] * 20


def test_an_ambiguous_column_asks_for_the_setting(build):
    with pytest.raises(CheckFailedError, match=r"admissions\.csv: column admittime .* Set reading\.date_order"):
        starts(build, ["03/04/2108"])
    assert starts(build, ["03/04/2108"], reading={"date_order": "day_first"}) == ["2108-04-03"]
    assert starts(build, ["03/04/2108"], reading={"date_order": "month_first"}) == ["2108-03-04"]


@pytest.mark.parametrize(
    ("dates", "order", "message"),
    [
        (["13/04/2108", "04/13/2108"], None, "both day-first and month-first"),
        (["13/04/2108"], "month_first", "cannot be"),
    ],
)
def test_orders_that_contradict_each_other_are_refused(build, dates, order, message):
    with pytest.raises(CheckFailedError, match=message):
        starts(build, dates, reading={"date_order": order})


@pytest.mark.parametrize("unreadable", ["01-02-03", "31-JAN-08", "39478", "2108-02-30", "2108-01", "soon", None])
def test_over_one_percent_of_a_key_column_unreadable_blocks_without_quoting_it(build, unreadable):
    with pytest.raises(CheckFailedError) as refusal:
        starts(build, ["2108-01-31"] * 98 + [unreadable] * 2)
    assert str(refusal.value).startswith(
        "admissions.csv: column admittime, first in row 99 below the header: fewer than 11 of 100 values are empty "
        "or not dates."
    )


def test_up_to_one_percent_is_dropped_and_counted(build):
    built = build(admissions=[("2108-01-31",)] * 99 + [("soon",)])
    assert built.statistics("extract")["tables"]["admissions"]["unreadable"] == {"admittime": 1}
    assert built.row_counts("visits", "admissions")["dropped"] == {"no start": 1}


def test_a_sparse_column_is_judged_by_its_filled_values(build):
    with pytest.raises(CheckFailedError, match=r"column dod.* fewer than 11 of fewer than 11 values"):
        build(patients=[{"subject_id": n, "dod": None if n else "31-JAN-08"} for n in range(200)]).make("extract")


@pytest.mark.parametrize(
    "id", ["1.74135E+18", "1.5", "1741351032930224900.0", "17413510329302200000", "1,234", "#####"]
)
def test_ids_that_have_lost_digits_are_not_guessed(build, id):
    with pytest.raises(CheckFailedError, match="not whole numbers"):
        build(patients=[(id,)]).make("extract")


def test_codes_saved_as_floats_keep_their_spelling(build):
    built = build(
        admissions=[("2101-01-01", "2101-01-02")], procedures_icd=[("9604.0",), ("96.04",)], cptevents=[("99291.0",)]
    )
    assert built.rows("codes", "token") == ["px/CPT4/99291", "px/ICD9Proc/9604"]


def test_leading_zeros_survive_past_the_rows_that_duckdb_would_sample(build):
    built = build(admissions=[("2101-01-01", "2101-01-02")], procedures_icd=[("9604",)] * 25_000 + [("0331",)])
    assert built.rows("codes", "token") == ["px/ICD9Proc/0331", "px/ICD9Proc/9604"]


def test_athenas_unquoted_tabs_lose_no_row(build_from, tmp_path):
    source = write_tables(tmp_path / "source", "omop", condition_occurrence=[(n, "2011-01-01") for n in (1, 2, 3)])
    rows = [
        "concept_id\tconcept_name\tdomain_id\tvocabulary_id\tconcept_code",
        '1\t"Open wound',
        '2\tNail, 5"',
        '3\t"Flu" shot',
    ]
    (source / "CONCEPT.csv").write_text("\n".join([rows[0], *(f"{row}\tCondition\tSNOMED\t7" for row in rows[1:])]))
    assert build_from(source).rows("codes", "name") == ['"Flu" shot', '"Open wound', 'Nail, 5"']


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read_by_the_setting(build_from, tmp_path, encoding):
    source = write_tables(tmp_path / "source", "mimic3", prescriptions=[("Crème™", "2101-01-01")])
    for path in source.iterdir():
        path.write_bytes(path.read_text("utf-8").encode(encoding))
    with pytest.raises(CheckFailedError, match=r"reading\.encoding"):
        build_from(source).make("extract")
    assert build_from(source, reading={"encoding": encoding}).rows("events", "token") == ["rx/name/crème™"]


@pytest.mark.parametrize("windows", ["", "table_", "groups_"])
def test_the_extract_and_each_own_table_have_their_own_encoding(build_from, tmp_path, windows):
    tables = {"admissions": [("2101-01-01", "2101-01-02")], "prescriptions": [("Crème", "2101-01-01")]}
    source = write_tables(tmp_path / "source", "mimic3", **tables)
    (tmp_path / "reference").mkdir()
    files = {
        "": source / "prescriptions.csv",
        "table_": tmp_path / "own.csv",
        "groups_": tmp_path / "reference/groups.csv",
    }
    files["table_"].write_text("subject_id,index_date,label\n1,2101-01-02,1\né,,\n" + "1,2101-01-02,1\n" * 10, "utf-8")
    files["groups_"].write_text("token,group\nrx/name/crème,Émollients\n", "utf-8")
    files[windows].write_bytes(files[windows].read_text("utf-8").encode("cp1252"))
    settings = {"task": {"table": files["table_"]}, "reference": tmp_path / "reference"}

    with pytest.raises(CheckFailedError, match=rf"{files[windows].name}: .* set reading\.{windows}encoding,"):
        build_from(source, **settings).make("cohort")
    built = build_from(source, **settings, reading={f"{windows}encoding": "cp1252"})
    assert built.rows("codes", "token", "group_name") == [("rx/name/crème", "Émollients")]
    assert built.rows("cohort", "label") == [True]


def test_the_own_table_does_not_take_the_extracts_date_order(build, tmp_path):
    (tmp_path / "own.csv").write_text("subject_id,index_date,label\n1,05/06/2108,1\n")

    def built(**reading):
        settings = {"task": {"table": tmp_path / "own.csv"}, "reading": {"date_order": "day_first"} | reading}
        return build(settings=settings, admissions=[("03/04/2108", "03/04/2108")])

    with pytest.raises(CheckFailedError, match=r"own\.csv: .* Set reading\.table_date_order"):
        built().make("cohort")
    both = built(table_date_order="month_first")
    assert (both.rows("visits", "start_date"), both.rows("cohort", "index_date")) == (["2108-04-03"], ["2108-05-06"])
