"""Nothing after an index date reaches its sample, and nothing of a test patient reaches what is fitted."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from builds import SMALL_MODELS, Build
from extracts import day
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

START = "2010-01-01"
PATIENTS = range(12)
OMOP_TASKS = [{"name": name, "data_end": "2020-01-01"} for name in ("readmission", "hospitalization")]
STUDIES = [*(("omop", task) for task in OMOP_TASKS), ("mimic3", "readmission"), ("mimic4", "unplanned_readmission")]
MIMIC_CODES = ["4280", "4019", "25000", "5849", "486"], ["3893", "9604", "9671"]

# Most days are drawn close to day 360, where both kinds of task have an index date to get wrong.
days = st.one_of(st.integers(350, 370), st.integers(0, 800))
visits = st.lists(st.tuples(days, st.integers(-1, 12), st.sampled_from([9201, 9202, 8870])), min_size=1, max_size=4)
codes = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), days, st.integers(0, 4)), min_size=1, max_size=15)


def for_each_patient(strategy):
    return st.lists(strategy, min_size=len(PATIENTS), max_size=len(PATIENTS))


def omop_tables(records):
    names = ("condition_occurrence", "procedure_occurrence", "drug_exposure")
    tables = {name: [] for name in ("visit_occurrence", "death", *names)}
    for patient, (visits, codes, death) in enumerate(records):
        for visit, (start, length, concept) in enumerate(visits):
            tables["visit_occurrence"].append((day(START, start), day(START, start + length), concept, patient, visit))
        for kind, concept, on, visit in codes:
            dates = (day(START, on), day(START, on + 40)) if kind == 2 else (day(START, on),)
            tables[names[kind]].append((1 + concept % 10, *dates, visit, 0, patient))
        tables["death"] += [(day(START, death), patient)] if death else []
    return tables | {
        "person": [(n,) for n in PATIENTS],
        "observation_period": [(START, "2012-06-01", n) for n in PATIENTS],
    }


def mimic_tables(records, format):
    """Every visit is an admission. A billing code has no date, but only an admission."""
    names, version = ("diagnoses_icd", "procedures_icd"), (9,) if format == "mimic4" else ()
    born = {"anchor_year": 2010} if format == "mimic4" else {"dob": "1950-01-01"}
    tables = {name: [] for name in ("patients", "admissions", "prescriptions", *names)}
    for patient, (visits, codes, death) in enumerate(records):
        tables["patients"].append({"subject_id": patient, "dod": death and day(START, death)} | born)
        for visit, (start, length, _) in enumerate(visits):
            kind = "URGENT" if visit % 2 else "ELECTIVE"
            ids = patient, 100 * patient + visit
            tables["admissions"].append((day(START, start), day(START, start + length), *ids, None, kind))
        for kind, code, on, visit in codes:
            ids = 100 * patient + visit, patient
            if kind == 2:
                tables["prescriptions"].append((f"drug {code % 10}", day(START, on), day(START, on + 40), *ids))
            else:
                tables[names[kind]].append((MIMIC_CODES[kind][code % len(MIMIC_CODES[kind])], *version, *ids))
    return tables


def seen_by_models(built, first_index):
    """All that is known of each patient's first sample, but its label."""
    cohort = built.table("cohort").to_pandas()
    first = cohort[
        [first_index.get(row.subject_id) == (row.index_date - day(START)).days for row in cohort.itertuples()]
    ]
    described = first[["sample_id", "split", "age", "sex", "prior_stay"]].to_dict("records") if len(first) else []
    ids = {row["sample_id"] for row in described}
    tables = (built.table(name).to_pylist() for name in ("visit_windows", "care_counts"))
    return described, *([row for row in rows if row["sample_id"] in ids] for rows in tables)


@pytest.mark.parametrize(("format", "task"), STUDIES, ids=str)
# Each example is two builds, so shrinking one that fails would take many minutes.
@settings(max_examples=3, phases=[Phase.generate])
@given(
    records=for_each_patient(st.tuples(visits, codes)),
    later=for_each_patient(st.tuples(visits, codes, st.integers(0, 40))),
)
def test_later_codes_visits_and_deaths_change_nothing_that_a_model_sees(build, format, task, records, later):
    def built(records):
        return build(
            format, {"task": task}, **omop_tables(records) if format == "omop" else mimic_tables(records, format)
        )

    before, first_index = built([(*record, None) for record in records]), {}
    for patient, index in before.rows("cohort", "subject_id", "index_date"):
        first_index.setdefault(patient, (day(index) - day(START)).days)

    def grown(patient):
        (visits, codes), (more_visits, more_codes, days_to_death) = records[patient], later[patient]
        index = first_index.get(patient, 0)
        visits = visits + [(index + 1 + start % 3, length, concept) for start, length, concept in more_visits]
        # Dated later, or dated as drawn but naming a visit that starts later. A billing code goes by its visit alone.
        added = []
        for kind, code, on, visit in more_codes:
            visit = len(visits) - 1 if format != "omop" and kind < 2 else visit
            announces = visit < len(visits) and visits[visit][0] > index
            added.append((kind, code, on if announces else index + 1 + on % 3, visit))
        # A code that names no visit yet would be dated by a new one of that number.
        renamed = [(*code[:3], code[3] if code[3] < len(records[patient][0]) else 99) for code in codes]
        # A death comes after every visit's start. An admission after it would be dropped as an error of the record.
        return (
            visits,
            renamed + added,
            max(index, *(visit[0] for visit in visits)) + days_to_death if days_to_death else None,
        )

    after = built([grown(patient) for patient in PATIENTS])
    assert after.rows("visits") != before.rows("visits")
    assert seen_by_models(after, first_index) == seen_by_models(before, first_index)


FITTED = ["visit_embeddings", "treatment_embeddings", "bundle", "patient2vec", "lr", "ensemble"]
FIXED = SMALL_MODELS | {"task": {"data_end": "2030-01-01"}}
_numbers = itertools.count()


def fitted_files(built):
    built.make(*FITTED)
    return {
        path.relative_to(built.out): path.read_bytes()
        for name in FITTED
        for path in (built.out / name).iterdir()
        # The risks are of every sample, and so of test patients too.
        if not path.name.startswith(("_manifest", "risks"))
    }


@pytest.fixture(scope="module")
def original(synthetic_source, tmp_path_factory):
    return Build(synthetic_source, tmp_path_factory.mktemp("original") / "out", **FIXED)


def rewritten(original, folder, side, seed):
    """The extract with some patients of one side given other codes, ages, sexes and stays."""
    generator = np.random.default_rng(seed)
    patients = [str(patient) for patient, split in original.rows("splits", "subject_id", "split") if split == side]
    chosen = generator.choice(patients, len(patients) // 2, replace=False)
    shutil.copytree(original.source, folder)
    changes = {
        "person": {"year_of_birth": ["1931"], "gender_concept_id": ["0", "8507"]},
        "visit_occurrence": {"visit_concept_id": ["9201", "9202"]},
        "condition_occurrence": {"condition_concept_id": ["11", "12", "0"]},
        "drug_exposure": {"drug_concept_id": ["21", "22"]},
    }
    for table, columns in changes.items():
        path = folder / f"{table}.csv.gz"
        rows = pd.read_csv(path, dtype=str)
        theirs = rows["person_id"].isin(chosen)
        for column, values in columns.items():
            rows.loc[theirs, column] = generator.choice(values, theirs.sum())
        rows.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1})
    return Build(folder, folder.with_name(f"{folder.name}-out"), **FIXED)


@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_test_patients_change_no_vocabulary_embedding_scaling_weight_or_threshold(original, tmp_path, seed):
    changed = rewritten(original, tmp_path / f"source{next(_numbers)}", "test", seed)
    assert changed.rows("visit_windows") != original.rows("visit_windows")
    assert fitted_files(changed) == fitted_files(original)


def test_the_same_change_to_training_patients_changes_every_fitted_file(original, tmp_path):
    changed, unchanged = fitted_files(rewritten(original, tmp_path / "source", "train", 0)), fitted_files(original)
    assert [name for name in unchanged if changed[name] == unchanged[name]] == []
