"""Nothing after an index date reaches its sample, and nothing of a test patient reaches what is fitted."""

import itertools
import shutil
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest
from builds import SMALL_MODELS, Build
from extracts import day
from hypothesis import given, settings
from hypothesis import strategies as st

from ehrvec.pipeline.features.features import Features

START = "2010-01-01"
PATIENTS = range(6)
TASKS = [{"name": name, "data_end": "2020-01-01"} for name in ("readmission", "hospitalization")]

# Most days are drawn close to day 360, where both tasks have an index date to get wrong.
days = st.one_of(st.integers(350, 370), st.integers(0, 800))
visits = st.lists(st.tuples(days, st.integers(-1, 12), st.sampled_from([9201, 9202, 8870])), min_size=1, max_size=4)
codes = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), days, st.integers(0, 4)), min_size=1, max_size=15)
records = st.lists(st.tuples(visits, codes), min_size=len(PATIENTS), max_size=len(PATIENTS))


def tables_of(records, concepts):
    tables = {
        name: [] for name in ("visit_occurrence", "condition_occurrence", "procedure_occurrence", "drug_exposure")
    }
    for patient, (visits, codes) in enumerate(records):
        for visit, (start, length, concept) in enumerate(visits):
            tables["visit_occurrence"].append((day(START, start), day(START, start + length), concept, patient, visit))
        for kind, concept, on, visit in codes:
            dates = (day(START, on), day(START, on + 40)) if kind == 2 else (day(START, on),)
            row = (concepts[kind][concept % len(concepts[kind])], *dates, visit, 0, patient)
            tables[("condition_occurrence", "procedure_occurrence", "drug_exposure")[kind]].append(row)
    return tables | {
        "person": [(n,) for n in PATIENTS],
        "observation_period": [(START, "2012-06-01", n) for n in PATIENTS],
    }


@pytest.fixture(scope="module")
def bundle(finished):
    """A fitted bundle, with its commonest tokens renamed to the concepts that the records below use."""
    fitted = Features.load(finished.out / "bundle")
    tokens = [f"{kind}/OMOP/{concept}" for kind in ("dx", "px", "rx") for concept in range(1, 11)]
    return Features(fitted.vocabulary.slice(0, 30).set_column(0, "token", [tokens]), fitted.scaling)


@settings(max_examples=10)
@given(
    records=records, later=st.lists(codes, min_size=len(PATIENTS), max_size=len(PATIENTS)), task=st.sampled_from(TASKS)
)
def test_codes_after_the_index_date_change_neither_windows_nor_features(build, bundle, records, later, task):
    concepts = [range(1, 11)] * 3
    before = build("omop", {"task": task}, **tables_of(records, concepts))
    first_index = {}
    for patient, index in before.rows("cohort", "subject_id", "index_date"):
        first_index.setdefault(patient, (day(index) - day(START)).days)

    def after_index(patient, kind, concept, on, visit):
        """Dated later, or dated as drawn but naming a visit that starts later."""
        index, visits = first_index.get(patient, 0), records[patient][0]
        announces = visit < len(visits) and visits[visit][0] > index
        return kind, concept, on if announces else index + 1 + on % 3, visit

    grown = [
        (visits, codes + [after_index(n, *code) for code in later[n]]) for n, (visits, codes) in enumerate(records)
    ]
    after = build("omop", {"task": task}, **tables_of(grown, concepts))
    assert len(after.table("events")) > len(before.table("events"))

    def earliest_samples(built):
        cohort, windows = built.table("cohort"), built.table("visit_windows")
        dates = {(patient, day(START) + timedelta(index)) for patient, index in first_index.items()}
        cohort = cohort.filter(
            np.array([(row["subject_id"], row["index_date"]) in dates for row in cohort.to_pylist()], bool)
        )
        windows = windows.filter(pc.is_in(windows["sample_id"], cohort["sample_id"]))
        encoded = bundle.transform(cohort, windows, built.table("care_counts"), 4)
        return (
            windows.to_pylist(),
            encoded.windows.toarray().tolist(),
            encoded.static.tolist(),
            encoded.utilisation.tolist(),
        )

    assert earliest_samples(after) == earliest_samples(before)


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
