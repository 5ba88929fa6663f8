import hashlib
import json
import re

import numpy as np
import pandas as pd
import pytest
from builds import SMALL_MODELS
from extracts import write_tables
from sklearn.metrics import fbeta_score, recall_score, roc_auc_score

from ehrvec.models.statistics.thresholds import f2_threshold, youden_threshold
from ehrvec.pipeline.training.embeddings import minimum_patients


def test_tables_open_in_pandas_with_the_public_columns(finished):
    public = {
        "daily_contexts": "subject_id day drugs diagnoses",
        "cohort": "sample_id subject_id index_date label split age sex prior_stay",
        "visit_windows": "sample_id window_index codes counts",
        "predictions": "model repeat split subject_id prediction_time boolean_value predicted_boolean_value "
        "predicted_boolean_probability",
    }
    for name, columns in public.items():
        assert set(columns.split()) <= set(pd.read_parquet(finished.out / name))
    assert {path.suffix for path in finished.out.glob("[a-z]*/*") if path.is_file()} <= {
        *(".parquet", ".json", ".safetensors", ".txt", ".html", ".svg", ".csv", ".npy", ".md")
    }


@pytest.mark.parametrize("name", ["treatment_embeddings", "visit_embeddings"])
def test_gensim_loads_the_vectors(finished, name):
    from gensim.models import KeyedVectors

    loaded, table = (
        KeyedVectors.load_word2vec_format(finished.out / name / "vectors.txt"),
        finished.table(name).to_pandas(),
    )
    assert loaded.index_to_key == table["token"].str.replace(" ", "_").tolist()
    assert np.array_equal(loaded.vectors, np.stack(table["vector"]))


def test_gensim_is_the_other_trainer(finished, build_from):
    built = build_from(finished.source, reuse=finished.out, visit_embeddings={"dimensions": 16, "trainer": "gensim"})
    assert built.rows("visit_embeddings", "token") == finished.rows("visit_embeddings", "token")
    assert built.rows("visit_embeddings", "vector") != finished.rows("visit_embeddings", "vector")


def test_a_code_needs_enough_training_patients(finished):
    assert [minimum_patients(n) for n in (70, 600, 601, 9_999, 10_000, 10**6)] == [3, 3, 4, 50, 50, 50]
    events = finished.table("events").to_pandas().merge(finished.table("splits").to_pandas().query("split == 'train'"))
    patients = events.groupby("token")["subject_id"].nunique()
    assert finished.rows("visit_embeddings", "token", "patients") == list(patients[patients >= 3].items())


def test_the_reports_figures_are_those_of_the_predictions(finished):
    predictions = finished.table("predictions").to_pandas().query("split == 'test'")
    for model, estimates in finished.metrics()["evaluation"]["models"].items():
        reported = {name: estimate["value"] for name, estimate in estimates.items()}
        rows = predictions[predictions["model"] == model]
        labels, flagged = rows["boolean_value"], rows["predicted_boolean_value"]
        assert reported["auroc"] == pytest.approx(roc_auc_score(labels, rows["predicted_boolean_probability"]))
        assert reported["sensitivity"] == pytest.approx(recall_score(labels, flagged))
        assert reported["specificity"] == pytest.approx(recall_score(~labels, ~flagged))
        assert reported["f2"] == pytest.approx(fbeta_score(labels, flagged, beta=2))


def leaves(tree, path=()):
    if isinstance(tree, dict | list):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, (*path, key))
    else:
        yield path, tree


def test_the_shared_report_has_no_small_or_exact_count_and_no_path(finished):
    shared, private = (dict(leaves(finished.metrics(copy))) for copy in ("report", "private"))
    not_counts = {"provenance", "index", "minimum_patients", "bootstrap_draws", "repeats", "table", "published_rank"}
    counts = [
        {path: value for path, value in copy.items() if type(value) is int and not not_counts & set(path)}
        for copy in (private, shared)
    ]
    assert any(0 < value < 11 for value in counts[0].values())
    assert all(value >= 15 and value % 5 == 0 for value in counts[1].values())
    # Lists lose their small rows, so only named counts have the same place in both.
    for path in (path for path in counts[0].keys() & shared.keys() if not any(type(step) is int for step in path)):
        value = private[path]
        assert shared[path] in (["<11"] if value < 11 else [max(5 * round(value / 5), 15), "withheld"]), path
    ids = {str(patient) for patient in finished.rows("patients", "subject_id") if abs(patient) > 10**6}
    for file in (finished.out / "report").rglob("*.*"):
        assert str(finished.source.parent) not in file.read_text()
        assert not ids & set(re.findall(r"-?\d+", file.read_text()))


def test_a_synthetic_build_says_so_and_that_it_is_too_small(finished):
    page = (finished.out / "report" / "index.html").read_text()
    assert "Synthetic data." in page
    assert "These figures cannot rank models:" in page
    assert "Private copy" not in page


def test_with_one_class_the_models_are_skipped_and_the_other_branch_completes(build):
    everyone = range(30)
    built = build(
        settings=SMALL_MODELS,
        patients=[(n,) for n in everyone],
        admissions=[("2101-01-01", "2101-01-02", n, n, None, "<script>alert(1)</script>") for n in everyone],
        prescriptions=[(drug, "2101-01-01", None, n, n) for n in everyone for drug in ("Heparin", "Insulin")],
    )
    assert built.metrics()["skipped"] == {"Risk models": "no training sample has the outcome"}
    assert built.rows("treatment_embeddings", "name") == ["heparin", "insulin"]
    assert json.loads((built.out / "predictions" / "_manifest.json").read_text())["skipped"]
    page = (built.out / "report" / "index.html").read_text()
    assert "&lt;script&gt;alert" in page
    assert "<script" not in page


def test_no_file_name_and_no_hash_of_a_few_patients_is_shared(build_from, tmp_path):
    source = write_tables(
        tmp_path / "source",
        "omop",
        person=[(n,) for n in range(987_650, 987_680)],
        observation_period=[("2010-01-01", "2015-12-31", 987_654)],
    )
    (source / "death" / "person_id=987654").mkdir(parents=True)
    dead = source / "death" / "person_id=987654" / "part-0.csv"
    dead.write_text("person_id,death_date\n987654,2012-03-04\n")
    built = build_from(source)
    hashed = hashlib.sha256(dead.read_bytes()).hexdigest()
    assert hashed in [file["sha256"] for file in built.metrics()["provenance"]["files"]]
    shared = "".join(file.read_text() for file in (built.out / "report").rglob("*.*"))
    assert "987654" not in shared
    assert hashed not in shared
    assert hashlib.sha256((source / "person.csv").read_bytes()).hexdigest() in shared


@pytest.mark.parametrize(
    ("format", "words"),
    [
        ("mimic3", ["return to intensive care", "90 days", "stopped in 2012"]),
        ("mimic4", ["Collection stopped in 2019"]),
    ],
)
def test_the_limits_say_what_mimic_cannot_see(build, format, words):
    limits = " ".join(build(format).metrics("report")["limits"])
    assert all(part in limits for part in [*words, "records no deaths"])


def test_the_threshold_is_youdens_and_under_the_papers_preset_f2s(finished, build_from):
    papers = build_from(finished.source, preset="papers", task="hospitalization", models={"fit": ["lr"], "repeats": 1})
    for built, best in [(finished, youden_threshold), (papers, f2_threshold)]:
        rows = built.table("predictions").to_pandas().query("split == 'validation' and model == 'lr'")
        risks = rows["predicted_boolean_probability"]
        assert (rows["predicted_boolean_value"] == (risks >= best(rows["boolean_value"], risks))).all()
