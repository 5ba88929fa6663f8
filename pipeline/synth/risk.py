"""The risk score: a function of age, sex and what the record shows in the 360 days up to an index date."""

import numpy as np

from ehrvec.pipeline.synth.catalogue import load_catalogue
from ehrvec.pipeline.synth.days import completed_years
from ehrvec.pipeline.synth.draws import Array
from ehrvec.pipeline.synth.encounters import Care, chronic_flags, in_group
from ehrvec.pipeline.synth.population import NEVER, Population

LOOKBACK_DAYS = 360
HALF_LIFE_DAYS = 120
AGE_CAP = 90
"""MIMIC hides ages over 89, so no model could use them."""

A_DECADE = 0.15
MALE = 0.1
BURDEN, BURDEN_CAP = 0.8, 3.0
EPISODES, EPISODES_CAP = 0.9, 1.5
STAYS, STAYS_CAP = 0.4, 2.0
FAILURE_AFTER_INFECTION = 0.9


def risk_score(people: Population, history: Array, patients: Array, index: Array) -> Array:
    """Log odds, minus an intercept, for distinct `patients` on their `index` days. Later encounters are ignored."""
    catalogue = load_catalogue()
    size = len(patients)
    index_of, row_of = np.full(len(people), NEVER), np.zeros(len(people), dtype=np.int64)
    index_of[patients], row_of[patients] = index, np.arange(size)

    days_ago = index_of[history["patient"]] - history["end"]
    in_lookback = (days_ago >= 0) & (days_ago < LOOKBACK_DAYS)
    seen, days_ago = history[in_lookback], days_ago[in_lookback]
    rows = row_of[seen["patient"]]

    bits = np.zeros(size, dtype=np.int64)
    np.bitwise_or.at(bits, rows, seen["chronic"])
    burden = (chronic_flags(bits) * [condition.risk for condition in catalogue.chronic]).sum(axis=1)

    fading = 0.5 ** (days_ago / HALF_LIFE_DAYS)
    weights = np.array([episode.risk for episode in catalogue.acute] + [0.0])  # the last is for NO_EPISODE
    episodes = np.bincount(rows, fading * weights[seen["episode"]], size)
    stays = np.bincount(rows, fading * (seen["care"] == Care.STAY), size)

    first_infection, last_failure = np.full(size, NEVER), np.full(size, -NEVER)
    infection, failure = in_group(seen["episode"], "infection"), in_group(seen["episode"], "organ failure")
    np.minimum.at(first_infection, rows[infection], seen["end"][infection])
    np.maximum.at(last_failure, rows[failure], seen["end"][failure])

    age = np.minimum(completed_years(people.birth[patients], index), AGE_CAP)
    return np.asarray(
        A_DECADE * (age - 60) / 10
        + MALE * people.male[patients]
        + BURDEN * np.minimum(burden, BURDEN_CAP)
        + EPISODES * np.minimum(episodes, EPISODES_CAP)
        + STAYS * np.minimum(stays, STAYS_CAP)
        + FAILURE_AFTER_INFECTION * (last_failure > first_infection)
    )


def probability(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds)))
