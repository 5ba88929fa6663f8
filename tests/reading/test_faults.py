import gzip
import shutil

import pandas as pd
import pytest
from builds import Build
from extracts import write_tables

from ehrvec.pipeline.errors import CheckFailedError, EhrvecError

SECRET = "Confidentialium"


@pytest.fixture
def source(tmp_path):
    orders = [(f"{SECRET} {n}", "2101-01-01", "2101-01-02") for n in range(5000)]
    return write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-02")], prescriptions=orders)


def refusal(built, check):
    with pytest.raises(CheckFailedError) as raised:
        built.make("patients")
    assert raised.value.check == check
    assert SECRET not in str(raised.value)
    assert raised.value.__cause__ is None
    assert not (built.out / "extract").exists()
    return str(raised.value)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "line 5001 has 3 fields where the header has 7"),
        (lambda text: text.replace(b" 77,", b" 77,x,"), "line 79 has 8 fields"),
        (lambda text: text + b'"' + SECRET.encode(), "opens a quote"),
        (lambda text: text.replace(b" 4077,", b"x" * 1_100_000 + b","), "longer than the limit of 1,000,000 bytes"),
        (lambda text: b"", "the file is empty"),
    ],
)
def test_a_damaged_file_is_named_and_never_quoted(source, build_from, damage, message):
    path = source / "prescriptions.csv"
    path.write_bytes(damage(path.read_bytes()))
    said = refusal(build_from(source), "files_are_whole")
    assert said.startswith("prescriptions.csv: ")
    assert message in said


@pytest.mark.parametrize("keep", [0.05, 0.9])
@pytest.mark.parametrize("form", ["csv.gz", "parquet"])
def test_a_truncated_gzip_or_parquet_file_blocks(source, build_from, form, keep):
    plain, packed = source / "prescriptions.csv", source / f"prescriptions.{form}"
    whole = gzip.compress(plain.read_bytes()) if form == "csv.gz" else pd.read_csv(plain).to_parquet()
    packed.write_bytes(whole[: int(len(whole) * keep)])
    plain.unlink()
    assert "cut short" in refusal(build_from(source), "files_are_whole")


def test_duplicate_patients_block_only_if_they_disagree(build):
    assert build(patients=[(1,), (1,)]).row_counts("patients", "patients")["dropped"] == {"listed twice": 1}
    assert "fewer than 11 of the patient ids" in refusal(build(patients=[(1, "F"), (1, "M")]), "patients_are_unique")


@pytest.mark.parametrize("year", [1800, 2020, 50])
def test_ages_that_cannot_be_block(build, year):
    refusal(build("omop", person=[(1, year)], visit_occurrence=[("2011-01-01", "2011-01-02")]), "ages_are_possible")


def test_a_table_of_other_patients_blocks(build):
    assert "admissions.csv" in refusal(build(admissions=[("2101-01-01", "2101-01-02", 7)]), "tables_share_patients")


@pytest.mark.parametrize(
    ("format", "tables"),
    [
        ("mimic3", {"diagnoses_icd": [("4019",), ("389",), ("V4581",)]}),
        ("mimic3", {"procedures_icd": [("9604",), ("66",)]}),
        ("mimic4", {"procedures_icd": [("5A1955Z",), ("210093",)]}),
        ("omop", {"concept": [(1, "Condition", "ICD9CM", "38.9")]}),
    ],
)
def test_codes_stripped_of_leading_zeros_block(build, format, tables):
    assert "leading zero" in refusal(build(format, **tables), "codes_keep_leading_zeros")


def test_a_cpt_code_gets_its_zeros_back_and_an_odd_one_blocks_nothing(build):
    codes = [("1996",), ("01996",), ("100",), ("9929",), ("99291",)]
    built = build(admissions=[("2101-01-01", "2101-01-02")], cptevents=codes)
    assert built.rows("codes", "token") == [f"px/CPT4/{code}" for code in ("00100", "01996", "9929", "99291")]


@pytest.mark.parametrize(
    ("format", "table", "sound", "odd"),
    [
        ("mimic3", "diagnoses_icd", [f"410{n}1" for n in range(10)], ["389", "845"]),
        ("mimic3", "diagnoses_icd", [f"410.{n}0" for n in range(10)], ["38.9", "8.45"]),
        ("mimic4", "procedures_icd", [f"5A1{n}55Z" for n in range(10)], ["210093", "210098"]),
    ],
)
def test_one_odd_code_among_sound_ones_is_no_spreadsheet(build, format, table, sound, odd):
    build(format, **{table: [(code,) for code in sound + odd[:1]]}).make("extract")
    refusal(build(format, **{table: [(code,) for code in sound + odd]}), "codes_keep_leading_zeros")


def test_one_stray_row_of_each_kind_blocks_nothing(build):
    person = [(n,) for n in range(1, 21)] + [(1, 1960), (21, 2020)]
    visits = [("2011-01-01", "2011-01-02", 9201, n, n) for n in range(2, 22)]
    visits += [("2012-01-01", "2012-01-02", 9201, 2, 2), ("soon", None, 9201, 3, 99)]
    built = build("omop", person=person, visit_occurrence=visits, death=[("2013-01-01", 999)])
    assert built.rows("patients", "subject_id") == list(range(2, 22))
    assert built.row_counts("patients", "person")["dropped"] == {"listed with different details": 2}
    assert built.row_counts("visits", "visit_occurrence")["dropped"] == {
        "no start": 1,
        "its id is also on a later visit": 1,
    }


@pytest.mark.parametrize(
    ("format", "table", "column", "none"),
    [
        ("omop", "person", "year_of_birth", None),
        ("omop", "person", "year_of_birth", 0),
        ("mimic3", "patients", "dob", None),
        ("mimic4", "patients", "anchor_age", "NULL"),
    ],
)
def test_patients_without_a_birth_are_dropped_and_counted(build, format, table, column, none):
    ids = "person_id" if format == "omop" else "subject_id"
    built = build(format, **{table: [{ids: n} | ({column: none} if n > 4 else {}) for n in range(1, 8)]})
    assert built.rows("patients", "subject_id") == [1, 2, 3, 4]
    assert built.row_counts("patients", table)["dropped"] == {"no birth": 3}


def test_an_extract_in_which_most_have_no_birth_blocks(build):
    assert "most values are empty" in refusal(build("omop", person=[(1,), (2, None), (3, None)]), "values_are_readable")


def test_codes_cut_to_their_category_are_not_taken_for_stripped(build):
    build(diagnoses_icd=[("401",), ("250",), ("428",)]).make("extract")


@pytest.mark.parametrize(
    "twin", ["PRESCRIPTIONS.csv.gz", "old/prescriptions.csv", "prescriptions (1).csv", "prescriptions/0.csv"]
)
def test_two_candidates_for_a_table_are_both_named(source, build_from, twin):
    (source / twin).parent.mkdir(exist_ok=True)
    shutil.copy(source / "prescriptions.csv", source / twin)
    with pytest.raises(EhrvecError, match="could be the table prescriptions") as raised:
        build_from(source)
    assert twin.removesuffix("0.csv") in str(raised.value)
    assert " prescriptions.csv " in str(raised.value)


def test_an_optional_table_in_a_form_that_cannot_be_read_is_not_passed_over(source, build_from):
    shutil.copy(source / "prescriptions.csv", source / "prescriptions.xlsx")
    build_from(source)
    (source / "prescriptions.csv").unlink()
    with pytest.raises(EhrvecError, match=r"prescriptions\.xlsx: this kind of file cannot be read"):
        build_from(source)


def test_tables_that_are_not_needed_are_never_opened(source, build_from):
    for name in ("CHARTEVENTS.csv.gz", "._patients.csv", "__MACOSX/patients.csv"):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_bytes(b"\0damaged")
    assert build_from(source).rows("patients", "subject_id") == [1]


def test_paths_with_quotes_spaces_and_wildcards_stay_paths(source, tmp_path):
    odd = tmp_path / 'it\'s [a] "b" *?=c $x'
    odd.mkdir()
    built = Build(source.rename(odd / "source"), odd / "out", compute={"buckets": 2})
    assert built.rows("cohort", "index_date") == ["2101-01-02"]


def test_much_dropped_is_a_warning(build):
    built = build("omop", condition_occurrence=[(0, "2011-01-01"), (7, "2011-01-01")])
    assert set(built.quality()["warnings"]) >= {
        "No visit counts as a stay. Compare the report's visits by concept with the inpatient concepts.",
        "Over 5% of condition_occurrence is dropped (mostly: no code).",
    }


def test_dotted_codes_that_went_through_a_spreadsheet_block(build):
    refusal(build(diagnoses_icd=[("401.9",), ("38.9",), ("428",), ("250",), ("414",)]), "codes_keep_leading_zeros")
    refusal(build(diagnoses_icd=[(f"{n}.9",) for n in range(400, 450)]), "codes_keep_leading_zeros")
    build(diagnoses_icd=[("428.0",), *((f"{n}.9",) for n in range(400, 450))]).make("extract")


def test_rows_swallowed_between_two_stray_quotes_block(source, build_from):
    path = source / "prescriptions.csv"
    path.write_text(path.read_text().replace(f"{SECRET} 10,", '"Gauze,').replace(f"{SECRET} 12,", 'Needle 1",'))
    assert "column drug, first in row 11" in refusal(build_from(source), "files_are_whole")


@pytest.mark.parametrize("placeholder", ["1900-01-01", "1970-01-01"])
def test_a_placeholder_date_of_death_blocks(build, placeholder):
    visits = [("2011-01-01", "2011-01-02", 9201, n) for n in (1, 2)]
    built = build("omop", person=[(1,), (2,)], visit_occurrence=visits, death=[(placeholder, 1), (placeholder, 2)])
    assert "placeholder" in refusal(built, "ages_are_possible")


def test_one_visit_id_with_two_starts_is_never_two_stays(build):
    twice = [("2101-01-01", "2101-01-02", 1, 0), ("2101-01-20", "2101-01-21", 1, 0)]
    refusal(build(admissions=twice), "visits_are_unique")
    built = build(admissions=twice + [("2105-01-01", "2105-01-02")] * 100)
    assert built.rows("stays", "start_date") == ["2101-01-20", "2105-01-01"]


def test_a_broken_column_is_a_warning(build):
    built = build(
        "omop",
        person=[{"gender_concept_id": 1}],
        visit_occurrence=[("2011-01-01", None)],
        procedure_occurrence=[(7, "2011-01-01", 99)],
    )
    warned = " ".join(built.quality()["warnings"])
    assert all(
        words in warned for words in ("no sex on record", "no end: ends on its first day", "names an unknown visit")
    )
