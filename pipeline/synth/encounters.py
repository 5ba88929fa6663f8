"""Stays, emergency visits and office visits, each with the conditions that it records."""

from enum import IntEnum

import numpy as np
from numpy.random import Generator

from ehrvec.pipeline.synth.catalogue import load_catalogue
from ehrvec.pipeline.synth.draws import Array, chance
from ehrvec.pipeline.synth.population import Population
from ehrvec.pipeline.synth.profiles import Profile


class Care(IntEnum):
    OFFICE = 0
    EMERGENCY = 1
    STAY = 2


ENCOUNTER = np.dtype(
    [
        ("patient", np.int64),  # position in the population
        ("care", np.int64),
        ("start", np.int64),
        ("end", np.int64),  # also the day on which its diagnoses are known
        ("episode", np.int64),  # position in the catalogue's acute episodes, or NO_EPISODE
        ("chronic", np.int64),  # one bit for each chronic condition recorded
        ("end_lost", np.bool_),  # the extract will give no usable end, so by the study rules it lasts one day
    ],
    align=True,
)
NO_EPISODE = -1

_CHRONIC_RECORDED = {Care.OFFICE: 0.45, Care.EMERGENCY: 0.35, Care.STAY: 0.9}
_FOLLOWS_BOOST = 4.0
_LONGEST_STAY = 60


def draw_encounters(
    rng: Generator, profile: Profile, people: Population, care: Care, patients: Array, start: Array
) -> Array:
    """One encounter for each entry of `patients`, beginning on its day in `start`."""
    size = len(patients)
    present = people.onset[patients] <= start[:, None]
    recorded = present & (rng.random(present.shape) < _CHRONIC_RECORDED[care])

    encounters = np.zeros(size, ENCOUNTER)
    encounters["patient"] = patients
    encounters["care"] = care
    encounters["start"] = encounters["end"] = start
    encounters["chronic"] = (recorded << np.arange(present.shape[1])).sum(axis=1)
    if care is Care.OFFICE:
        encounters["episode"] = NO_EPISODE
        return encounters

    encounters["episode"] = _draw_episodes(rng, care, present, people.newborn[patients])
    if care is Care.STAY:
        typical = np.array([episode.nights for episode in load_catalogue().acute])[encounters["episode"]]
        nights = np.rint(typical * profile.stay_length * rng.gamma(2.0, 0.5, size)).astype(np.int64)
        encounters["end_lost"] = chance(rng, 0.002 * profile.hospital_only, size)
        encounters["end"] += np.where(encounters["end_lost"], 0, np.minimum(nights, _LONGEST_STAY))
    return encounters


def chronic_flags(bits: Array) -> Array:
    """The `chronic` field as booleans, one column a condition."""
    return np.asarray((bits[:, None] >> np.arange(len(load_catalogue().chronic))) & 1, dtype=np.bool_)


def in_group(episodes: Array, group: str) -> Array:
    """Whether each episode is of that group. `NO_EPISODE` is of none."""
    return np.asarray(np.array([episode.group == group for episode in load_catalogue().acute] + [False])[episodes])


def _draw_episodes(rng: Generator, care: Care, present: Array, newborn: Array) -> Array:
    catalogue = load_catalogue()
    episodes = np.arange(len(catalogue.acute))
    follows = np.array([[c.name in e.follows for e in catalogue.acute] for c in catalogue.chronic], dtype=np.int64)
    frequency = np.array([episode.frequency for episode in catalogue.acute])
    if care is Care.EMERGENCY:
        frequency[in_group(episodes, "elective")] = 0
    cumulative = np.cumsum(frequency * (1 + _FOLLOWS_BOOST * (present @ follows)), axis=1)
    drawn = (cumulative <= rng.random((len(present), 1)) * cumulative[:, -1:]).sum(axis=1)
    return np.where(newborn, in_group(episodes, "birth").argmax(), drawn)
