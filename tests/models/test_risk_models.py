from dataclasses import replace

import numpy as np
import pytest
import torch
from models.planted import (
    EVERY_MODEL,
    FITTED_ALONE,
    NETWORKS,
    READING_CODES,
    RECURRENT,
    VECTORS,
    fitted,
    labelled,
    make,
    risks_of,
    simulate,
)
from scipy.special import logit
from sklearn import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score as auroc

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import cross_entropy
from ehrvec.models.loading import load_model
from ehrvec.models.patient2vec import Patient2Vec
from ehrvec.models.samples import Samples
from ehrvec.models.saving import SavedModel
from ehrvec.models.skipgram import SkipGram
from ehrvec.models.word2vec import GensimSkipGram

each_model = pytest.mark.parametrize("name", FITTED_ALONE)


def expected_auroc(truth, risks):
    """Over all the labels that the true risks could give, so that no draw of test labels decides a test."""
    return auroc(np.repeat([1, 0], len(truth)), np.tile(risks, 2), sample_weight=np.append(truth, 1 - truth))


def plain_auroc(training, samples, truth):
    """The bound for every model: logistic regression with a free weight for each code in each window.

    The true risk has that form, so it falls short only by the noise of estimating so many weights. A model that does no
    better has gained nothing from groups, vectors or regularisation.
    """

    def flat(samples):
        return np.hstack([samples.windows.toarray().reshape(len(samples), -1), samples.static])

    model = LogisticRegression(max_iter=1000).fit(flat(training[0]), training[1])
    return expected_auroc(truth, model.decision_function(flat(samples)))


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_risks_come_near_the_truth(name):
    samples, _, truth = simulate(4000, 2)
    chances = fitted(name).predict_proba(samples)
    assert expected_auroc(truth, chances[:, 1]) > plain_auroc(labelled(3000, 0), samples, truth)
    assert chances[:, 1].mean() == pytest.approx(truth.mean(), rel=0.1)
    assert np.polyfit(logit(chances[:, 1]), logit(truth), 1)[0] == pytest.approx(1, abs=0.25)
    assert chances.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", [*RECURRENT, "boosting", "utilisation"])
def test_a_model_of_windows_sees_when_a_code_came(name):
    timing = (-2, 0, 0, 2)
    samples, labels = labelled(3000, 2, by_window=timing)
    ours, timeless = (auroc(labels, risks_of(fitted(model, timing), samples)) for model in (name, "lr"))
    assert ours > timeless + 0.08


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {"cell": "lstm", "optimiser": "sgd"}) for name in ("retain", "birnn_mge", "frnn_mve")]
    + [
        ("patient2vec", {"cell": "lstm"}),
        ("patient2vec", {"optimiser": "sgd", "penalty": 1}),
        ("mlp", {"optimiser": "sgd"}),
    ],
    ids=str,
)
def test_lstm_and_sgd_learn(name, settings):
    model = make(name, **settings).fit(*labelled(2000, 0), validation=labelled(500, 1))
    samples, _, truth = simulate(3000, 2)
    assert expected_auroc(truth, risks_of(model, samples)) > plain_auroc(labelled(2000, 0), samples, truth)


@pytest.mark.parametrize("setting", ["cell", "optimiser", "device"])
def test_an_unknown_choice_is_refused(setting):
    with pytest.raises(ValueError, match=f"{setting} must be one of"):
        make("retain", **{setting: "other"}).fit(*labelled(50, 0))


@pytest.mark.parametrize(
    "model",
    [
        make("patient2vec", learning_rate=0.01, dropout=0),
        make("lr"),
        make("boosting", learning_rate=0.5, min_samples_leaf=2),
    ],
)
def test_the_best_candidate_is_kept(model, monkeypatch):
    # Boosting's losses are those of its leaves before they are rounded.
    monkeypatch.setattr("ehrvec.models.trees.Trees.rounded", lambda trees: trees)
    samples, labels = labelled(300, 1)
    model.fit(*labelled(60, 0), validation=(samples, labels))
    losses = [record["validation_loss"] for record in model.history_]
    assert min(losses) < losses[-1] - 1e-3
    assert cross_entropy(logit(risks_of(model, samples)), labels) == pytest.approx(min(losses))


@each_model
def test_working_in_batches_changes_no_fit(name, monkeypatch):
    def risks():
        model = make(name, **({"max_epochs": 1} if name in NETWORKS else {}))
        return risks_of(model.fit(*labelled(300, 0), validation=labelled(100, 1)), labelled(100, 2)[0])

    whole = risks()
    monkeypatch.setattr(Samples.batches, "__defaults__", (70,))
    monkeypatch.setattr("ehrvec.models.inputs.groups._ENTRIES_AT_ONCE", 100)
    np.testing.assert_allclose(risks(), whole, atol=1e-5)


def test_a_long_epoch_is_validated_in_parts(monkeypatch):
    monkeypatch.setattr("ehrvec.models.networks.training._MOST_SAMPLES_A_ROUND", 100)
    monkeypatch.setattr("ehrvec.models.networks.training._MOST_VALIDATED", 150)
    samples, labels = labelled(299, 1)
    model = make("mlp", max_epochs=2, patience=9).fit(*labelled(400, 0), validation=(samples, labels))
    assert [record["epoch"] for record in model.history_] == [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
    kept = cross_entropy(model.decision_function(samples)[::2], labels[::2].astype(bool))
    assert kept == pytest.approx(min(record["validation_loss"] for record in model.history_))


def test_training_stops_when_patience_runs_out():
    model = make("patient2vec", learning_rate=0.01, patience=2).fit(*labelled(60, 0), validation=labelled(300, 1))
    best = min(model.history_, key=lambda record: record["validation_loss"])
    assert model.history_[-1]["epoch"] == best["epoch"] + 2 < model.max_epochs


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_saved_model_is_the_same_model(name, tmp_path):
    model, samples = fitted(name), labelled(200, 3)[0]
    model.save(tmp_path / "first")
    for loaded in (type(model).load(tmp_path / "first"), load_model(tmp_path / "first")):
        assert np.array_equal(loaded.predict_proba(samples), model.predict_proba(samples))
        assert (type(loaded), loaded.history_) == (type(model), model.history_)
        loaded.save(tmp_path / "second")
        assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert model.predict_proba(samples.take([])).shape == (0, 2)


def test_another_kind_of_file_is_refused(tmp_path):
    fitted("lr").save(tmp_path / "lr")
    (tmp_path / "text").write_text("not a model")
    SavedModel("Samples", {}, {}).write(tmp_path / "unlisted")
    for name in ("lr", "text"):
        with pytest.raises(ValueError, match="not a saved Patient2Vec"):
            Patient2Vec.load(tmp_path / name)
    for name in ("unlisted", "text"):
        with pytest.raises(ValueError, match="not a saved ehrvec model"):
            load_model(tmp_path / name)


@pytest.mark.parametrize("name", [*NETWORKS, "boosting"])
def test_one_seed_gives_one_result_and_leaves_torchs_generator_alone(name, tmp_path):
    samples, labels = labelled(200, 0)
    before = torch.get_rng_state()
    first, again, other = (make(name, random_state=np.int64(seed)).fit(samples, labels) for seed in (1, 1, 2))
    assert np.array_equal(risks_of(first, samples), risks_of(again, samples))
    assert not np.array_equal(risks_of(first, samples), risks_of(other, samples))
    other.save(tmp_path / "other")
    assert load_model(tmp_path / "other").random_state == 2
    assert torch.equal(torch.get_rng_state(), before)


def test_patient_vectors_have_the_published_size_and_do_not_depend_on_the_batch():
    model = Patient2Vec(VECTORS).fit(*labelled(50, 0))
    samples, _ = labelled(600, 1)
    with torch.autocast("cpu"):
        patients = model.transform(samples)
    assert (patients.shape, patients.dtype) == ((600, 1539), np.float32)
    np.testing.assert_allclose(model.transform(samples.take([599, 3])), patients[[599, 3]], atol=1e-5)
    assert np.array_equal(patients[:, -3:], samples.static)
    assert model.transform(samples.take([])).shape == (0, 1539)


def test_crowded_windows_do_not_saturate_the_gru():
    samples, labels = labelled(100, 0, density=0.9)[0], np.arange(100) % 2
    patients = Patient2Vec(np.abs(VECTORS) * 10, max_epochs=1).fit(samples, labels).transform(samples)
    assert np.abs(patients[:, :-3]).max() < 0.9


@each_model
@pytest.mark.parametrize("validation_size", [0, 5], ids=["no validation", "one class"])
def test_twenty_samples_give_cautious_risks(name, validation_size):
    samples, labels = labelled(20, 0)
    model = make(name, small=False).fit(
        samples, labels, validation=(labelled(5, 1)[0].take(range(validation_size)), [0] * validation_size)
    )
    risks = risks_of(model, labelled(500, 2)[0])
    assert risks.mean() == pytest.approx(labels.mean(), abs=0.1)
    assert np.quantile(np.abs(logit(risks)), 0.9) < 3
    assert np.array_equal(risks_of(make(name, small=False).fit(samples, labels), samples), risks_of(model, samples))


@each_model
@pytest.mark.parametrize("density", [0, 0.0005])
def test_static_features_carry_a_model_whose_windows_are_empty(name, density):
    model = make(name).fit(*labelled(1000, 0, density=density), validation=labelled(300, 1, density=density))
    samples, _, truth = simulate(1000, 2, density=density)
    assert np.abs(risks_of(model, samples) - truth).mean() < (0.045 if name == "boosting" else 0.03)


@each_model
def test_an_empty_vocabulary_is_fitted(name):
    model = make(name, codes=0)
    samples, labels = labelled(300, 0, density=0)
    samples = replace(samples, windows=samples.windows[:, :0])
    assert auroc(labels, risks_of(model.fit(samples, labels), samples)) > 0.6


@each_model
def test_static_features_are_optional(name):
    def without_static(samples):
        return replace(samples, static=samples.static[:, :0])

    (training, labels), (samples, _, truth) = labelled(1500, 0), simulate(3000, 2)
    training, samples = without_static(training), without_static(samples)
    validation, held_out = labelled(500, 1)
    risks = risks_of(make(name).fit(training, labels, (without_static(validation), held_out)), samples)
    assert expected_auroc(truth, risks) > plain_auroc((training, labels), samples, truth)


@each_model
def test_progress_ends_at_its_total(name):
    calls = []
    make(name).fit(*labelled(60, 0), validation=labelled(60, 1), progress=lambda *call: calls.append(call))
    done, totals = zip(*calls, strict=True)
    assert list(done) == sorted(set(done))
    assert set(totals) == {done[-1]}


@pytest.mark.parametrize("model", [make("patient2vec", learning_rate=1e30), Patient2Vec(VECTORS * np.nan)])
def test_a_loss_that_is_not_finite_stops_the_fit(model):
    with pytest.raises(FitError, match="loss is not finite"):
        model.fit(*labelled(200, 0))


@pytest.mark.parametrize("name", READING_CODES)
def test_unusable_input_is_refused_with_a_reason(name):
    samples, labels = labelled(30, 0)
    with pytest.raises(ValueError, match="not fitted"):
        make(name).predict_proba(samples)
    with pytest.raises(FitError, match="some with the outcome and some without"):
        make(name).fit(samples, np.zeros(30))
    with pytest.raises(FitError, match="features are not finite"):
        make(name).fit(replace(samples, static=samples.static * np.nan), labels)
    with pytest.raises(ValueError, match="Expected 30 labels"):
        make(name).fit(samples, labels[1:])
    fewer_codes = replace(samples, windows=samples.windows[:, 1:])
    with pytest.raises(ValueError, match="for each of 39 codes"):
        make(name).fit(fewer_codes, labels)
    with pytest.raises(ValueError, match="the model was fitted to"):
        make(name).fit(samples, labels).predict_proba(fewer_codes)


@pytest.mark.parametrize(
    ("counts", "message"),
    [(None, "needs Samples.utilisation"), (np.ones((30, 3)), "4 counts"), (-np.ones((30, 4)), "negative")],
)
def test_the_utilisation_model_needs_its_counts(counts, message):
    samples, labels = labelled(30, 0)
    with pytest.raises((ValueError, FitError), match=message):
        make("utilisation").fit(replace(samples, utilisation=counts), labels)


def test_the_utilisation_model_follows_a_risk_that_bends_with_age():
    samples, _ = labelled(3000, 0)
    labels = np.random.default_rng(0).random(3000) < np.abs(samples.static[:, 0]) / 3
    model = make("utilisation").fit(samples, labels, validation=(samples, labels))
    assert auroc(labels, risks_of(model, samples)) > 0.72


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_clone_is_unfitted_and_has_the_same_settings(name):
    model, samples = fitted(name), labelled(200, 3)[0]
    copy = clone(model)
    assert (type(copy), hasattr(copy, "history_")) == (type(model), False)
    copy.fit(*labelled(3000, 0), validation=labelled(1000, 1))
    assert np.array_equal(risks_of(copy, samples), risks_of(model, samples))
    assert copy.set_params(random_state=7).random_state == 7
    with pytest.raises(ValueError, match="no setting"):
        copy.set_params(trees=1)


def test_the_skip_gram_trainers_can_be_cloned():
    assert clone(SkipGram(dimensions=7)).dimensions == clone(GensimSkipGram(dimensions=7)).dimensions == 7
