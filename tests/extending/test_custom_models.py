"""Users' own models, from a settings file or as objects."""

import json
from importlib import import_module, reload

import numpy as np
import pandas as pd
import pytest
from builds import SMALL_MODELS, Build
from product.commands import ehrvec as command
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

import ehrvec
from ehrvec.assets import build_definitions
from ehrvec.models.loading import load_model
from ehrvec.models.patient2vec import Patient2Vec
from ehrvec.models.spec import ModelSpec
from ehrvec.pipeline.engine.output import read_outputs
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.settings import load_settings
from ehrvec.pipeline.training.custom import adapt
from ehrvec.pipeline.training.exported import read_model_info

NETWORK = """
from torch import nn

class Newest(nn.Module):
    def __init__(self, window_size, static_size, scale):
        super().__init__()
        self.scale, self.codes, self.static = scale, nn.Linear(window_size, 1), nn.Linear(static_size, 1)

    def forward(self, windows, static):
        return self.scale * self.codes(windows[:, -1]) + self.static(static)
"""


class TwoOutputs(nn.Module):
    def __init__(self, window_size, static_size):
        super().__init__()
        self.static = nn.Linear(static_size, 2)

    def forward(self, windows, static):
        return self.static(static)


class Indiscreet(GaussianNB):
    def fit(self, X, y):
        if len(X) != 200:
            raise ValueError(f"patient {X[0]} is confidential")
        return super().fit(X, y)


class Overconfident(GaussianNB):
    def predict_proba(self, X):
        return 7 * super().predict_proba(X)


def settings(finished, **custom):
    return SMALL_MODELS | {
        "reuse": finished.out,
        "models": {"fit": ["patient2vec", "lr", "ensemble"], "custom": custom},
    }


@pytest.fixture(scope="module")
def cohort(finished):
    return ehrvec.open(finished.out).cohort


@pytest.fixture(scope="module")
def study(finished, cohort, tmp_path_factory):
    custom = {
        "forest": RandomForestClassifier(20, min_samples_leaf=5),
        "svm": make_pipeline(StandardScaler(), LinearSVC(C=0.001)),
        "wide": {"estimator": Patient2Vec, "options": {"hidden_size": 4, "hops": 5}},
        "vendor": 0.25 + 0.5 * cohort.set_index("sample_id")["label"],
    }
    return ehrvec.run(
        finished.source, tmp_path_factory.mktemp("custom") / "out", progress=False, **settings(finished, **custom)
    )


def test_each_stands_in_every_table_curve_and_paired_interval(study):
    found = json.loads((study.folder / "private" / "metrics.json").read_text())["evaluation"]
    own = {"forest", "svm", "wide", "vendor"}
    for part in (
        found["models"],
        found["curves"],
        found["gaps_to_patient2vec"],
        found["subgroups"][0]["models"],
        found["decision_curve"][0]["models"],
    ):
        assert own <= part.keys()
    for table in ("discrimination", "at_threshold", "calibration", "top_risk", "table_one", "subgroups_by_model"):
        assert own <= set(pd.read_csv(study.folder / "private" / "tables" / f"{table}.csv")["Model"]), table
    assert all(name in (study.folder / "private" / "figures" / "roc.svg").read_text() for name in own)
    tested = study.predictions.query("model == 'forest' and split == 'test'")
    assert found["models"]["forest"]["auroc"]["value"] == pytest.approx(
        roc_auc_score(tested.boolean_value, tested.predicted_boolean_probability)
    )
    assert (found["verdict"]["best"], found["models"]["vendor"]["auroc"]["value"]) == ("vendor", 1)


def test_what_needs_a_pickle_is_refused_for_export_and_the_best_other_is_exported(study, tmp_path):
    with pytest.raises(EhrvecError, match=r"forest is evaluated, but cannot be exported.*pickle"):
        study.export(tmp_path / "forest", "forest")
    with pytest.raises(EhrvecError, match="table of predictions"):
        study.explain(study.cohort["subject_id"][0], model="vendor")
    assert read_model_info(study.folder / "model").model in {"patient2vec", "lr", "ensemble", "wide"}
    assert load_model(study.export(tmp_path / "wide", "wide", keep_rare=True) / "weights.safetensors").hops == 5
    page = (study.folder / "report" / "index.html").read_text()
    assert "had seen these test patients" in page
    assert (
        "min_samples_leaf" in page,
        "min_samples_leaf" in (study.folder / "private" / "index.html").read_text(),
    ) == (False, True)


def test_an_object_is_fitted_again_only_if_it_changes(study, finished, tmp_path):
    def status(trees):
        given = settings(finished, forest=RandomForestClassifier(trees, min_samples_leaf=5)) | {"reuse": study.folder}
        return Build(finished.source, tmp_path / str(trees), **given).make("forest").built["forest"].status

    assert (status(20), status(21)) == ("reused", "built")


def test_a_settings_file_names_a_class_a_file_of_code_and_a_file_of_predictions(finished, cohort, tmp_path):
    (tmp_path / "networks.py").write_text(NETWORK)
    tested = cohort.query("split == 'test'")
    tested[["subject_id", "index_date"]].assign(risk=tested["age"] / 200).to_csv(
        tmp_path / "age.csv", sep=";", decimal=",", index=False
    )
    (tmp_path / "study.yaml").write_text(f"""
reuse: {finished.out}
visit_embeddings: {{dimensions: 16}}
models:
  fit: [bayes]
  custom:
    bayes: {{estimator: sklearn.naive_bayes.GaussianNB, options: {{var_smoothing: 1e-3}}}}
    newest: {{file: networks.py, estimator: Newest, options: {{scale: 0.50}}}}
    age: {{predictions: age.csv}}
""")
    result = command(
        "run", finished.source, "--out", tmp_path / "out", "--config", tmp_path / "study.yaml", "--select", "model"
    )
    assert "none of the models can be saved" in result.stderr
    aurocs = ehrvec.open(tmp_path / "out").metrics.query("metric == 'auroc'").set_index("model")["value"]
    assert set(aurocs.index) == {"bayes", "newest", "age"}
    assert aurocs["age"] == pytest.approx(roc_auc_score(tested["label"], tested["age"]))
    study = ehrvec.run(
        finished.source, tmp_path / "out", config=tmp_path / "study.yaml", select="report", progress=False
    )
    assert all(f"{name}: test AUROC" in repr(study) for name in aurocs.index)
    table = pd.read_csv(study.folder / "private" / "tables" / "discrimination.csv")
    assert table["Lead of " + study.leads["best"][0]].notna().sum() == len(study.leads) == 1
    assets = build_definitions(load_settings(tmp_path / "study.yaml")).resolve_asset_graph().get_all_asset_keys()
    assert set(aurocs.index) <= {key.path[0] for key in assets}


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"custom": {"mine": "sklearn.nowhere.Forest"}}, "Model mine: sklearn.nowhere.Forest cannot be used"),
        (
            {"custom": {"mine": {"estimator": "sklearn.svm.SVC", "options": {"trees": 1}}}},
            "unexpected keyword argument 'trees'",
        ),
        ({"custom": {"mine": "sklearn.linear_model.LinearRegression"}}, "neither a scikit-learn classifier"),
        (
            {"custom": {"mine": {"estimator": TwoOutputs, "options": {"depth": 1}}}},
            "unexpected keyword argument 'depth'",
        ),
        ({"custom": {"mine": {"estimator": "Net", "file": "nowhere.py"}}}, "No such file"),
        ({"custom": {"mine": {"predictions": "nowhere.csv"}}}, "is not a file"),
        ({"custom": {"mine": "nowhere.parquet"}}, "is not a file"),
        ({"custom": {"mine": np.array([0.123])}}, r"an ehrvec risk model\.$"),
        ({"custom": {"mine": {}}}, "either estimator or predictions"),
        ({"custom": {"mine": {"estimater": "a.B"}}}, "Did you mean estimator"),
        ({"custom": {"lr": GaussianNB()}}, "name of a registered model"),
        ({"custom": {"cohort": GaussianNB()}}, "ehrvec uses that name"),
        ({"custom": {"../up": GaussianNB()}}, "cannot name an asset"),
        ({"fit": ["forest"]}, "there is no model 'forest'"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_before_any_work(finished, tmp_path, models, message):
    with pytest.raises(EhrvecError, match=message):
        ehrvec.run(finished.source, tmp_path / "out", models=models, progress=False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (RandomForestClassifier(-1), "mine failed with InvalidParameterError.*'n_estimators' parameter"),
        (TwoOutputs, "one log odds a sample"),
        (Overconfident(), "not from 0 to 1"),
        (Indiscreet(), "message is withheld"),
    ],
)
def test_a_fit_that_fails_says_why_quotes_no_data_and_loses_nothing(finished, tmp_path, estimator, message):
    built = Build(finished.source, tmp_path / "out", **settings(finished, mine=estimator)).make("lr")
    with pytest.raises(EhrvecError, match=message) as raised:
        built.make("mine")
    assert "confidential" not in str(raised.value)
    assert read_outputs(built.out, "lr")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda rows: rows.drop(rows.query("split == 'test'").index[:1]),
            "miss fewer than 11 of the samples in the test",
        ),
        (
            lambda rows: rows.drop(rows.query("split == 'train'").index[:20]),
            "miss 20 of the samples in the train split",
        ),
        (
            lambda rows: pd.concat([rows, rows[:15].assign(sample_id=range(15))])[["sample_id", "risk"]],
            "hold 15 samples that are not in the table",
        ),
        (lambda rows: rows.assign(sample_id=rows["sample_id"].to_numpy()[::-1]), "have a sample_id in"),
        (lambda rows: pd.concat([rows, rows[:1]]), "repeat a sample"),
        (lambda rows: rows.assign(risk=35), "no risk from 0 to 1"),
        (lambda rows: rows.assign(risk=np.nan), "no risk from 0 to 1"),
        (lambda rows: rows[["subject_id", "risk"]], "name no sample"),
    ],
)
def test_predictions_that_do_not_match_the_samples_are_refused(finished, cohort, tmp_path, spoil, message):
    given = settings(finished, vendor=spoil(cohort.assign(risk=0.5)))
    with pytest.raises(EhrvecError, match=f"The predictions of vendor {message}" if message[:2] != "no" else message):
        Build(finished.source, tmp_path / "out", **given).make("vendor")


def test_an_edit_to_a_class_within_a_pipeline_changes_the_key_with_or_without_a_reload(tmp_path, monkeypatch):
    def identity():
        return adapt(ModelSpec("mine", "", "", make_pipeline(StandardScaler(), module.Mine()))).identity

    def write(smoothing):
        code = f"class Mine(GaussianNB):\n    def smoothing(self):\n        return {smoothing}\n"
        (tmp_path / "edited_model.py").write_text(f"from sklearn.naive_bayes import GaussianNB\n{code}")

    write(1)
    monkeypatch.syspath_prepend(tmp_path)
    module = import_module("edited_model")
    first = identity()
    assert identity() == first
    write(0.001)
    stale = identity()
    reload(module)
    assert first != stale != identity() != first
