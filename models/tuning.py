"""Random search over a model's settings."""

from dataclasses import fields
from itertools import product

import numpy as np

from ehrvec.models.estimator import RiskModel


def trial_settings(model_class: type[RiskModel], trial: int, random_state: int) -> dict[str, float]:
    """Constructor keywords from the class's `search_space`. Trial 0 has none, and so tries the defaults.

    No combination comes twice until all have come, and a longer search begins with the trials of a shorter one.
    """
    if trial < 0:
        raise ValueError(f"Trials count from 0, not {trial}.")
    space = model_class.search_space
    defaults = {field.name: field.default for field in fields(model_class) if field.name in space}
    grid = [dict(zip(space, values, strict=True)) for values in product(*space.values())]
    candidates = [settings for settings in grid if settings != defaults]
    if trial == 0 or not candidates:
        return {}
    order = np.random.default_rng(random_state).permutation(len(candidates))
    return candidates[int(order[(trial - 1) % len(candidates)])]
