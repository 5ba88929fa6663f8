"""Cross-validation: nothing of a held-out patient reaches what is fitted in their fold, and each is tested once."""

import random
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import pytest
from builds import SMALL_MODELS, Build
from extracts import day, write_tables
from sklearn.metrics import roc_auc_score

import ehrvec

FOLDS, REPEATS, HELD_OUT = 2, 2, 1
MODELS = ["patient2vec", "lr", "charlson", "ensemble"]
FITTED = ["visit_embeddings", "bundle", *MODELS]
DIAGNOSES = ["4280", "4019", "25000", "5849", "486", "496", "1970", "5859", "311", "2724"]
PRODUCTS = """\
PRODUCTNDC\tPROPRIETARYNAME\tSUBSTANCENAME\tPHARM_CLASSES\tMARKETINGCATEGORYNAME
11111-0001\tOne\tMETOPROLOL\tbeta-Adrenergic Blocker [EPC]\tANDA
11111-0002\tTwo\tFUROSEMIDE\tLoop Diuretic [EPC]\tANDA
"""


def study(folder, reuse, changed=()):
    """Changed patients have other ages, sexes, stays, labels and codes, and give each drug another commonest NDC."""
    tables = defaultdict(list)
    for patient in range(200):
        other = patient in changed
        draw, start = random.Random(patient + 1000 * other), day("2101-01-01")
        born = f"{draw.randint(2020, 2040) + 40 * other}-01-01"
        tables["patients"].append((patient, draw.choice("FM"), born))
        for visit in range(10 * patient, 10 * patient + draw.randint(1, 4)):
            end, codes = day(str(start), draw.randint(1, 5)), draw.sample(DIAGNOSES + ["042"] * other, 3)
            tables["admissions"].append((start, end, patient, visit))
            tables["diagnoses_icd"] += [(code, visit, patient) for code in codes]
            order = f"drug {draw.randint(1, 4)}", start, end, visit, patient, f"11111000{1 + other}01"
            tables["prescriptions"] += [order] * (10 if other else 1)
            start = day(str(end), draw.choice([10, 10, 10, 60] if "4280" in codes else [10, 60, 60]))
    (folder / "reference").mkdir()
    (folder / "reference" / "product.txt").write_text(PRODUCTS)
    settings = SMALL_MODELS | {"split": {"folds": FOLDS}, "models": {"fit": MODELS, "repeats": REPEATS}}
    source = write_tables(folder / "source", "mimic3", **tables)
    return Build(source, folder / "out", reference=folder / "reference", reuse=reuse, **settings)


@pytest.fixture(scope="module")
def original(tmp_path_factory, reused_build):
    return study(tmp_path_factory.mktemp("original"), reused_build)


@pytest.fixture(scope="module")
def changed(original, tmp_path_factory):
    held_out = {patient for patient, fold in original.rows("splits", "subject_id", "fold") if fold == HELD_OUT}
    return study(tmp_path_factory.mktemp("changed"), original.out, held_out)


@pytest.fixture(scope="module")
def opened(original):
    return ehrvec.open(original.make("evaluation").out)


def fitted_files(built, fold):
    return {
        f"{name}/{path.name}": path.read_bytes()
        for name in FITTED
        for path in (built.make(name).out / name / f"_fold-{fold}").iterdir()
        # The risks are of every sample, and so of held-out patients too.
        if not path.name.startswith("risks")
    }


def test_held_out_patients_change_nothing_that_is_fitted_in_their_fold(original, changed):
    assert changed.rows("cohort", "subject_id", "label") != original.rows("cohort", "subject_id", "label")
    before, after = fitted_files(original, HELD_OUT), fitted_files(changed, HELD_OUT)
    assert {f"{model}/repeat-0.json" for model in MODELS} < before.keys() == after.keys()
    assert [name for name in before if after[name] != before[name]] == []


def test_they_change_every_fitted_file_of_the_other_fold(original, changed):
    before, after = fitted_files(original, 1 - HELD_OUT), fitted_files(changed, 1 - HELD_OUT)
    assert [name for name in before if after[name] == before[name]] == []


def test_their_packages_change_a_drugs_class_in_the_other_fold_alone(changed):
    def drug_classes(fold):
        codes = pq.read_table(sorted((changed.make("bundle").out / "bundle" / f"_fold-{fold}").glob("*.parquet")))
        return {row["group_name"] for row in codes.to_pylist() if row["token"].startswith("rx/")}

    assert drug_classes(HELD_OUT) == {"beta-Adrenergic Blocker"}
    assert drug_classes(1 - HELD_OUT) == {"Loop Diuretic"}


def test_each_sample_is_tested_once_by_the_fold_of_its_patient(opened):
    cohort, predictions = opened.cohort, opened.predictions
    assert set(cohort["fold"]) == set(range(FOLDS))
    assert cohort.groupby("subject_id")["fold"].nunique().max() == 1
    tested = predictions.query("split == 'test'")[["model", "repeat", "sample_id", "fold"]]
    assert sorted(tested.itertuples(index=False, name=None)) == sorted(
        (model, repeat, sample.sample_id, sample.fold)
        for model in MODELS
        for repeat in range(REPEATS)
        for sample in cohort.itertuples()
    )
    assert predictions.groupby(["fold", "subject_id"])["split"].nunique().max() == 1


@pytest.mark.parametrize("model", MODELS)
def test_the_auroc_within_folds_weighs_each_fold_by_its_pairs(opened, model):
    repeats = []
    for _, tested in opened.predictions.query("model == @model and split == 'test'").groupby("repeat"):
        folds = [(rows["boolean_value"], rows["predicted_boolean_probability"]) for _, rows in tested.groupby("fold")]
        pairs = [labels.sum() * (~labels).sum() for labels, _ in folds]
        repeats.append(np.average([roc_auc_score(*fold) for fold in folds], weights=pairs))
    found = opened.metrics.set_index(["model", "metric"]).loc[(model, "auroc_within_folds"), "value"]
    assert found == pytest.approx(np.mean(repeats))
