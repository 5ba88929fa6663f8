import numpy as np
import pytest
from models.planted import fitted, labelled, make

from ehrvec.models.ensemble import Ensemble
from ehrvec.models.loading import load_model


def test_a_misleading_member_is_neither_scored_nor_saved(tmp_path):
    samples, labels = labelled(1000, 3)
    members = {"contrary": make("lr").fit(samples, ~labels), "a.b": fitted("lr"), "trees": fitted("boosting")}
    # The training labels favour the contrary member, and must not count.
    model = Ensemble(members).fit(samples, ~labels, validation=labelled(1000, 4))
    assert set(model.weights_) == {"a.b", "trees"}
    del members["contrary"].coefficients_
    expected = sum(weight * members[name].decision_function(samples) for name, weight in model.weights_.items())
    np.testing.assert_allclose(model.decision_function(samples), expected, atol=1e-12)
    model.save(tmp_path / "model")
    assert set(load_model(tmp_path / "model").members) == {"a.b", "trees"}


@pytest.mark.parametrize("size", [0, 12])
def test_too_little_validation_gives_equal_weights(size):
    model = Ensemble({name: fitted(name) for name in ("lr", "mlp")}).fit(*labelled(50, 0), labelled(size, 1))
    assert model.weights_ == {"lr": 0.5, "mlp": 0.5}


def test_one_seed_gives_one_set_of_weights():
    members, data = {name: fitted(name) for name in ("lr", "mlp", "boosting")}, (*labelled(50, 0), labelled(200, 7))
    first, again, other = (Ensemble(members, random_state=seed).fit(*data).weights_ for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("members", "message"), [({}, "at least one"), ({"lr": make("lr")}, "not fitted")])
def test_members_must_be_fitted(members, message):
    with pytest.raises(ValueError, match=message):
        Ensemble(members).fit(*labelled(50, 0))
