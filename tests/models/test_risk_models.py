from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from scipy.special import expit, logit

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import cross_entropy
from ehrvec.models.logistic import GroupLogisticRegression
from ehrvec.models.metrics import auroc
from ehrvec.models.patient2vec import Patient2Vec
from ehrvec.models.samples import Samples

CODES, WINDOWS = 40, 4
GROUPS = np.arange(CODES) // 4
VECTORS = np.random.default_rng(0).normal(size=(CODES, 16)).astype(np.float32) * 0.3
VECTORS += np.random.default_rng(1).normal(size=(10, 16))[GROUPS]


def simulate(count, seed, density=0.08, by_window=(1, 1, 1, 1)):
    """Samples, labels and true risks. Risk rises with the first static feature and with codes of group 0."""
    rng = np.random.default_rng(seed)
    held = rng.random((count, WINDOWS, CODES)) < density
    static = rng.normal(size=(count, 3))
    risks = expit(-2.2 + 0.7 * static[:, 0] + 0.8 * held[:, :, GROUPS == 0].sum(axis=2) @ by_window)
    return Samples(csr_array(held.reshape(-1, CODES)), static, WINDOWS), rng.random(count) < risks, risks


def labelled(count, seed, **settings):
    return simulate(count, seed, **settings)[:2]


def small_patient2vec(**settings):
    return Patient2Vec(VECTORS, **{"hidden_size": 16, "batch_size": 64} | settings)


def logistic(**settings):
    return GroupLogisticRegression(GROUPS, **settings)


def risks_of(model, samples):
    return model.predict_proba(samples)[:, 1]


either_model = pytest.mark.parametrize("make", [small_patient2vec, logistic])


@either_model
def test_risks_come_near_the_truth(make):
    model = make().fit(*labelled(3000, 0), validation=labelled(1000, 1))
    samples, labels, truth = simulate(4000, 2)
    chances = model.predict_proba(samples)
    assert auroc(labels, chances[:, 1]) > auroc(labels, truth) - 0.025
    assert chances[:, 1].mean() == pytest.approx(truth.mean(), rel=0.1)
    assert np.polyfit(logit(chances[:, 1]), logit(truth), 1)[0] == pytest.approx(1, abs=0.2)
    assert chances.sum(axis=1) == pytest.approx(1)


def test_patient2vec_sees_when_a_code_came():
    timing = {"by_window": (-2, 0, 0, 2)}
    data = *labelled(3000, 0, **timing), labelled(1000, 1, **timing)
    samples, labels = labelled(3000, 2, **timing)
    ours, baseline = (auroc(labels, risks_of(make().fit(*data), samples)) for make in (small_patient2vec, logistic))
    assert ours > baseline + 0.08


@pytest.mark.parametrize("model", [small_patient2vec(learning_rate=0.03, dropout=0, patience=2), logistic()])
def test_the_best_candidate_is_kept(model):
    samples, labels = labelled(300, 1)
    model.fit(*labelled(60, 0), validation=(samples, labels))
    losses = [record["validation_loss"] for record in model.history_]
    assert min(losses) < losses[-1] - 1e-3
    assert cross_entropy(logit(risks_of(model, samples)), labels) == pytest.approx(min(losses))


def test_training_stops_when_patience_runs_out():
    model = small_patient2vec(learning_rate=0.03, patience=2).fit(*labelled(60, 0), validation=labelled(300, 1))
    best = min(model.history_, key=lambda record: record["validation_loss"])
    assert model.history_[-1]["epoch"] == best["epoch"] + 2 < model.max_epochs


@either_model
def test_a_saved_model_is_the_same_model(make, tmp_path):
    samples, labels = labelled(200, 0)
    model = make(random_state=np.int64(3)).fit(samples, labels, validation=labelled(100, 1))
    model.save(tmp_path / "first.safetensors")
    loaded = type(model).load(tmp_path / "first.safetensors")
    assert np.array_equal(loaded.predict_proba(samples), model.predict_proba(samples))
    assert (loaded.random_state, loaded.history_) == (3, model.history_)
    loaded.save(tmp_path / "second.safetensors")
    assert (tmp_path / "first.safetensors").read_bytes() == (tmp_path / "second.safetensors").read_bytes()


def test_another_kind_of_file_is_refused(tmp_path):
    logistic().fit(*labelled(50, 0)).save(tmp_path / "lr")
    (tmp_path / "text").write_text("not a model")
    for name in ("lr", "text"):
        with pytest.raises(ValueError, match="not a saved Patient2Vec"):
            Patient2Vec.load(tmp_path / name)


def test_one_seed_gives_one_result_and_leaves_torchs_generator_alone():
    samples, labels = labelled(200, 0)
    before = torch.get_rng_state()
    first, again, other = (risks_of(small_patient2vec(random_state=s).fit(samples, labels), samples) for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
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


@pytest.mark.parametrize("make", [lambda: Patient2Vec(VECTORS), logistic], ids=["patient2vec", "logistic"])
@pytest.mark.parametrize("validation_size", [0, 5], ids=["no validation", "one class"])
def test_twenty_samples_give_cautious_risks(make, validation_size):
    samples, labels = labelled(20, 0)
    model = make().fit(
        samples, labels, validation=(labelled(5, 1)[0].take(range(validation_size)), [0] * validation_size)
    )
    risks = risks_of(model, labelled(500, 2)[0])
    assert risks.mean() == pytest.approx(labels.mean(), abs=0.1)
    assert np.quantile(np.abs(logit(risks)), 0.9) < 3
    assert np.array_equal(risks_of(make().fit(samples, labels), samples), risks_of(model, samples))


@either_model
@pytest.mark.parametrize("density", [0, 0.0005])
def test_static_features_carry_a_model_whose_windows_are_empty(make, density):
    model = make().fit(*labelled(1000, 0, density=density), validation=labelled(300, 1, density=density))
    samples, _, truth = simulate(1000, 2, density=density)
    assert np.abs(risks_of(model, samples) - truth).mean() < 0.03


@pytest.mark.parametrize(
    "model", [Patient2Vec(VECTORS[:0], hidden_size=4), GroupLogisticRegression(GROUPS[:0])], ids=["patient2vec", "lr"]
)
def test_an_empty_vocabulary_is_fitted(model):
    samples, labels = labelled(300, 0, density=0)
    samples = replace(samples, windows=samples.windows[:, :0])
    assert auroc(labels, risks_of(model.fit(samples, labels), samples)) > 0.6


@either_model
def test_static_features_are_optional(make):
    samples, labels = labelled(1000, 0)
    samples = replace(samples, static=samples.static[:, :0])
    assert auroc(labels, risks_of(make().fit(samples, labels), samples)) > 0.65


@either_model
def test_progress_ends_at_its_total(make):
    calls = []
    make().fit(*labelled(60, 0), validation=labelled(60, 1), progress=lambda *call: calls.append(call))
    done, totals = zip(*calls, strict=True)
    assert list(done) == sorted(set(done))
    assert set(totals) == {done[-1]}


@pytest.mark.parametrize("model", [small_patient2vec(learning_rate=1e30), Patient2Vec(VECTORS * np.nan)])
def test_a_loss_that_is_not_finite_stops_the_fit(model):
    with pytest.raises(FitError, match="loss is not finite"):
        model.fit(*labelled(200, 0))


@either_model
def test_unusable_input_is_refused_with_a_reason(make):
    samples, labels = labelled(30, 0)
    with pytest.raises(ValueError, match="not fitted"):
        make().predict_proba(samples)
    with pytest.raises(FitError, match="some with the outcome and some without"):
        make().fit(samples, np.zeros(30))
    with pytest.raises(FitError, match="features are not finite"):
        make().fit(replace(samples, static=samples.static * np.nan), labels)
    with pytest.raises(ValueError, match="Expected 30 labels"):
        make().fit(samples, labels[1:])
    fewer_codes = replace(samples, windows=samples.windows[:, 1:])
    with pytest.raises(ValueError, match="for each of 39 codes"):
        make().fit(fewer_codes, labels)
    with pytest.raises(ValueError, match="the model was fitted to"):
        make().fit(samples, labels).predict_proba(fewer_codes)
