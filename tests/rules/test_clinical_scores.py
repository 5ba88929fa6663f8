"""Charlson and Elixhauser against the package pycomorb, and LACE against rows that can be checked by hand."""

from datetime import timedelta

import pandas as pd
import pytest
from extracts import day
from pycomorb import comorbidity


def read(extract, table):
    [path] = [path for path in extract.rglob("*.csv*") if path.name.lower().startswith(f"{table}.")]
    rows = pd.read_csv(path, dtype={"icd_code": str, "icd9_code": str}).rename(columns=str.lower)
    return rows.rename(columns={"icd9_code": "icd_code"}).assign(icd_version=rows.get("icd_version", 9))


def independent_scores(diagnoses, key):
    """With an age of 18, which adds nothing to Charlson's score."""
    rows = diagnoses[[key, "icd_code"]].assign(age=18, version="ICD-" + diagnoses["icd_version"].astype(str))
    options = {"id_col": key, "code_col": "icd_code", "icd_version": "icd9_10", "icd_version_col": "version"}
    charlson, elixhauser = (
        comorbidity(score, rows, implementation="quan", weights=weights, **options).set_index(key).iloc[:, -1]
        for score, weights in [("charlson", "charlson"), ("elixhauser", "van_walraven")]
    )
    return {one: (charlson[one], elixhauser[one]) for one in charlson.index}


def built_scores(built, key):
    rows = built.table("cohort").to_pandas().merge(built.table("clinical_scores").to_pandas(), on="sample_id")
    return {row[key]: (row["charlson"], row["elixhauser"]) for row in rows.to_dict("records")}


@pytest.mark.parametrize("extract", ["mimic3-demo", "mimic4-demo"])
def test_the_scores_of_the_demos_are_those_of_pycomorb(open_data, build_from, extract):
    built, admissions = build_from(open_data / extract), read(open_data / extract, "admissions")
    admissions["day"] = pd.to_datetime(admissions["admittime"]).dt.date
    billed = read(open_data / extract, "diagnoses_icd").merge(admissions[["hadm_id", "day"]])
    in_stays = billed.merge(built.table("stays").to_pandas(), on="subject_id").query("start_date <= day <= end_date")
    pairs = in_stays.merge(built.table("cohort").to_pandas(), on="subject_id")
    known = pairs[(pairs["index_date"] - pairs["end_date"]).between(timedelta(0), timedelta(364))]
    assert built_scores(built, "sample_id") == independent_scores(known, "sample_id")


def test_each_code_of_the_dictionary_scores_as_in_pycomorb(open_data, build):
    """One patient a code. No list of Quan et al. goes by more than four characters of ICD-10."""
    codes = read(open_data / "mimic4-demo", "d_icd_diagnoses")[["icd_code", "icd_version"]]
    codes.loc[codes["icd_version"] == 10, "icd_code"] = codes["icd_code"].str[:4]
    codes = codes.drop_duplicates().reset_index(names="subject_id")
    built = build(
        "mimic4",
        patients=[(patient,) for patient in codes["subject_id"]],
        admissions=[("2101-01-01", "2101-01-02", patient, patient) for patient in codes["subject_id"]],
        diagnoses_icd=[(code, version, patient, patient) for patient, code, version in codes.itertuples(index=False)],
    )
    found, expected = built_scores(built, "subject_id"), independent_scores(codes, "subject_id")
    assert [code for patient, code, _ in codes.itertuples(index=False) if found[patient] != expected[patient]] == []


# Nights, admission type, diagnoses, days before it of earlier emergencies, and the points for L, A, C and E.
LACE = [
    (0, "ELECTIVE", [], [], (0, 0, 0, 0)),
    (1, "EMERGENCY", ["4019"], [], (1, 3, 0, 0)),
    (2, "ELECTIVE", ["412"], [], (2, 0, 1, 0)),  # An old infarction
    (3, "ELECTIVE", ["4280", "42822"], [], (3, 0, 2, 0)),  # Heart failure, once
    (4, "ELECTIVE", ["2900"], [], (4, 0, 3, 0)),  # Dementia
    (6, "ELECTIVE", ["4280", "496"], [], (4, 0, 5, 0)),  # Heart failure and COPD make 4
    (7, "ELECTIVE", ["25000", "25040"], [], (5, 0, 2, 0)),  # Diabetes, with complications
    (13, "ELECTIVE", ["5859", "5319", "3429"], [], (5, 0, 0, 0)),  # Kidney disease, an ulcer and hemiplegia
    (14, "URGENT", [], [10], (7, 3, 0, 1)),
    (1, "ELECTIVE", [], [10, 180, 181], (1, 0, 0, 2)),
    (30, "EMERGENCY", ["1970"], [10, 20, 30, 40, 50], (7, 3, 5, 4)),  # Metastases
]


def test_lace_adds_length_acuity_comorbidity_and_emergencies(build):
    start, admissions, diagnoses = "2101-12-01", [], []
    for patient, (nights, kind, codes, earlier, _) in enumerate(LACE):
        admissions.append((start, day(start, nights), patient, patient, None, kind))
        diagnoses += [(code, patient, patient) for code in codes]
        for days in earlier:
            on = day(start, -days)
            admissions.append((on, on, patient, 1000 * days + patient, None, "EMERGENCY"))
    built = build(patients=[(patient,) for patient in range(len(LACE))], admissions=admissions, diagnoses_icd=diagnoses)
    lace = dict(built.rows("clinical_scores", "sample_id", "lace"))
    samples = built.rows("cohort", "subject_id", "index_date", "sample_id")
    assert [lace[sample] for _, index, sample in samples if index >= start] == [sum(row[-1]) for row in LACE]
