import json

import pytest
from models.planted import FITTED_ALONE, make

from ehrvec.models.ensemble import Ensemble
from ehrvec.models.tuning import trial_settings


@pytest.mark.parametrize("name", FITTED_ALONE)
def test_trials_differ_repeat_and_leave_the_published_form_alone(name):
    model_class = type(make(name))
    trials = [trial_settings(model_class, trial, random_state=1) for trial in range(20)]
    assert trials[0] == {}
    assert len({json.dumps(trial) for trial in trials}) == 20
    assert trials[1:] == [trial_settings(model_class, trial, 1) for trial in range(1, 20)]
    assert trials[1:] != [trial_settings(model_class, trial, 2) for trial in range(1, 20)]
    assert not {"cell", "optimiser", "penalty", "hidden_size", "hops"} & set(trials[1])
    assert vars(make(name, **trials[1])).items() >= trials[1].items()


def test_a_model_with_nothing_to_search_keeps_its_defaults():
    assert trial_settings(Ensemble, 3, 0) == {}
