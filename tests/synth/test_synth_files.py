import gzip
import os
from pathlib import Path

import pytest

from ehrvec.pipeline.synth import load_catalogue

TRAPS = [
    # format, table, condition, least and greatest share of the table's rows
    ("mimic3", "patients", "year(dob::DATE) < 1900", 0.005, 0.06),
    ("mimic3", "admissions", "admission_type = 'NEWBORN'", 0.1, 0.16),
    ("mimic3", "admissions", "dischtime IS NULL", 0, 0.003),
    ("mimic3", "admissions", "dischtime::DATE - admittime::DATE > 36000", 0, 0.003),
    ("mimic3", "cptevents", "chartdate IS NULL", 0.8, 0.84),
    ("mimic3", "diagnoses_icd", "icd9_code IS NULL", 0, 0.002),
    ("mimic3", "diagnoses_icd", "icd9_code NOT IN (SELECT icd9_code FROM d_icd_diagnoses)", 0, 0.01),
    ("mimic3", "prescriptions", "enddate < startdate", 0.005, 0.02),
    ("mimic3", "prescriptions", "enddate IS NULL", 0, 0.01),
    ("mimic3", "prescriptions", "startdate IS NULL", 0, 0.002),
    ("mimic3", "prescriptions", "ndc = '0'", 0.05, 0.25),
    ("mimic3", "prescriptions", "drug = 'OxycODONE'", 0, 0.01),
    ("mimic4", "patients", "anchor_age = '91'", 0, 0.04),
    ("mimic4", "admissions", "dischtime < admittime", 0, 0.01),
    ("mimic4", "diagnoses_icd", "icd_code LIKE '% '", 0.01, 0.03),
    ("mimic4", "diagnoses_icd", "icd_version = '10'", 0.3, 0.7),
    ("omop", "person", "person_id::BIGINT < -pow(2, 32)", 0.01, 0.03),
    ("omop", "person", "month_of_birth IS NULL", 0, 0.01),
    ("omop", "observation_period", "observation_period_end_date = '2099-12-31'", 0, 0.0001),
    ("omop", "visit_occurrence", "visit_concept_id = '8870' AND visit_end_date > visit_start_date", 0, 0.01),
    ("omop", "visit_occurrence", "visit_concept_id = '8870' AND visit_end_date = visit_start_date", 0, 0.03),
    ("omop", "condition_occurrence", "condition_source_concept_id = '0'", 0, 0.02),
    ("omop", "condition_occurrence", "visit_occurrence_id IS NULL", 0.01, 0.03),
    ("omop", "drug_exposure", "visit_occurrence_id NOT IN (SELECT visit_occurrence_id FROM visit_occurrence)", 0, 0.01),
    ("omop", "drug_exposure", "drug_concept_id = '0'", 0, 0.02),
    ("omop", "drug_exposure", "drug_exposure_end_date IS NULL AND days_supply IS NOT NULL", 0.01, 0.04),
    ("omop", "drug_exposure", "drug_exposure_end_date > '2060'", 0, 0.001),
]


@pytest.mark.parametrize(("format", "table", "condition", "least", "most"), TRAPS)
def test_a_trap_occurs_at_its_rate(synthetic, format, table, condition, least, most):
    assert least < synthetic(format).value(f"SELECT avg(coalesce({condition}, false)::INT) FROM {table}") < most


def test_some_admissions_are_nested_and_ids_are_out_of_time_order(synthetic):
    pairs = (
        "SELECT count(*) FROM admissions a JOIN admissions b USING (subject_id) WHERE a.admittime < b.admittime AND "
    )
    mimic = synthetic("mimic4")
    assert mimic.value(pairs + "b.dischtime < a.dischtime AND a.dischtime::DATE - a.admittime::DATE < 365") > 10
    assert mimic.value(pairs + "b.admittime::TIMESTAMP = a.deathtime::TIMESTAMP + INTERVAL 1 MINUTE") > 0
    assert mimic.value(pairs + "b.hadm_id < a.hadm_id") > 1000


def test_periods_overlap_or_adjoin_and_leave_no_gap(synthetic):
    gaps = synthetic("omop").frame("""
        SELECT DISTINCT b.observation_period_start_date::DATE - a.observation_period_end_date::DATE AS gap
        FROM observation_period a JOIN observation_period b USING (person_id)
        WHERE a.observation_period_start_date < b.observation_period_start_date
    """)
    assert set(gaps.gap) == {1, -29}


@pytest.mark.parametrize(
    ("format", "table", "key"),
    [
        ("mimic3", "admissions", "hadm_id"),
        ("mimic3", "prescriptions", "row_id"),
        ("mimic4", "admissions", "hadm_id"),
        ("omop", "visit_occurrence", "visit_occurrence_id"),
        ("omop", "procedure_occurrence", "procedure_occurrence_id"),
        ("omop", "concept", "concept_id"),
        ("omop", "concept", "(vocabulary_id, concept_code)"),
    ],
)
def test_keys_are_distinct_across_chunks(synthetic, format, table, key):
    assert synthetic(format).value(f"SELECT count(*) - count(DISTINCT {key}) FROM {table}") == 0


def test_every_patient_has_an_id_a_birth_and_the_marker(each_synthetic):
    people = each_synthetic.frame("FROM people")
    assert people.subject_id.nunique() == people.birth.count() == len(people) == each_synthetic.patients
    table = each_synthetic.frame("FROM person" if each_synthetic.format == "omop" else "FROM patients")
    assert table.columns[-1].lower() == "ehrvec_synthetic"
    assert set(table.iloc[:, -1]) == {"1"}


@pytest.mark.parametrize(
    ("format", "patients", "rows"),
    [
        ("mimic3", 46_520, (58_976, 4_156_450, 651_047, 240_095)),
        ("mimic4", 364_627, (546_028, 20_292_611, 6_364_488, 859_655)),
    ],
)
def test_rows_a_patient_are_near_the_full_release(synthetic, format, patients, rows):
    mimic = synthetic(format)
    tables = ("admissions", "prescriptions", "diagnoses_icd", "procedures_icd")
    written = [mimic.value(f"SELECT count(*) FROM {table}") / mimic.patients for table in tables]
    assert written == pytest.approx([count / patients for count in rows], rel=0.08)


def test_rare_codes_make_a_long_tail(each_synthetic):
    assert each_synthetic.value("SELECT count(DISTINCT code) FROM diagnoses") > 4000


def test_a_planted_drug_goes_with_its_diagnosis(synthetic):
    gout = load_catalogue().condition("gout")
    share = synthetic("mimic3").value(
        """
        SELECT avg((hadm_id IN (SELECT hadm_id FROM prescriptions WHERE lower(drug) = lower($1)))::INT)
        FROM diagnoses_icd WHERE icd9_code = $2
        """,
        gout.drugs[0],
        gout.diagnoses[0].icd9,
    )
    assert share == pytest.approx(0.85, abs=0.05)


def test_omop_concepts_are_local_and_their_codes_dotted(synthetic):
    concepts = synthetic("omop").frame("FROM concept WHERE concept_id <> '0'")
    assert concepts.concept_id.astype(int).between(2_000_000_000, 2**31 - 1).all()
    assert concepts.standard_concept.isna().all()
    assert set(zip(concepts.vocabulary_id, concepts.concept_code, strict=True)) > {
        ("ICD9CM", "401.9"),
        ("ICD9CM", "E888.9"),
        ("ICD9CM", "486"),
        ("ICD10CM", "E11.9"),
        ("ICD9Proc", "00.66"),
        ("ICD10PCS", "5A1D70Z"),
    }


def header(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return file.readline().strip().replace('"', "").lower().removesuffix(",ehrvec_synthetic").split(",")


@pytest.mark.skipif("EHRVEC_OPEN_DATA" not in os.environ, reason="EHRVEC_OPEN_DATA is not set")
def test_columns_are_those_of_the_open_extracts(each_synthetic):
    name = {"mimic3": "mimic3-demo", "mimic4": "mimic4-demo", "omop": "synthea1k-omop"}[each_synthetic.format]
    open_data = Path(os.environ["EHRVEC_OPEN_DATA"])
    real = {path.name.split(".")[0].lower(): path for path in (open_data / name).rglob("*.csv*")}
    real["death"] = open_data / "mimic4-demo-omop" / "death.csv.gz"
    tables = list(each_synthetic.folder.rglob("*.csv.gz"))
    assert len(tables) >= 8
    for path in tables:
        assert header(path) == header(real[path.name.split(".")[0].lower()])
