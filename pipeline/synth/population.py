"""Patients as they enter the record: age, sex, and when each chronic condition begins."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrvec.pipeline.synth.catalogue import load_catalogue
from ehrvec.pipeline.synth.days import day_of, new_year, year_of
from ehrvec.pipeline.synth.draws import Array, chance
from ehrvec.pipeline.synth.profiles import Profile

NEVER = 10**6
"""A day later than any other."""


@dataclass(frozen=True)
class Population:
    """One entry a patient. Days are those written to the extract, which are `shift` later than the real ones."""

    male: Array
    birth: Array
    entry: Array
    shift: Array
    newborn: Array
    onset: Array
    """Patients by chronic conditions: the first day with it, or `NEVER`."""

    def __len__(self) -> int:
        return len(self.entry)


def draw_population(rng: Generator, profile: Profile, size: int) -> Population:
    entry = rng.integers(profile.first_entry, profile.last_entry + 1, size)
    shift = np.zeros(size, dtype=np.int64)
    if profile.hospital_only:
        shift = new_year(rng.integers(2110, 2196, size)) - new_year(year_of(entry))
    entry = entry + shift

    share = (profile.mean_age - 18) / 80
    age = 18.1 + 80 * rng.beta(4.5 * share, 4.5 * (1 - share), size)
    newborn = chance(rng, profile.newborns, size)
    birth = np.where(newborn, entry, entry - (age * 365.25).astype(np.int64))
    if profile.born_on_new_year:
        birth = new_year(year_of(birth))

    # Frailty makes conditions cluster. It reaches the risk only through the conditions that get recorded.
    chronic = load_catalogue().chronic
    prevalence = np.array([condition.prevalence for condition in chronic])
    ageing = np.array([condition.ageing for condition in chronic])
    frailty = rng.normal(profile.sickness, 0.8, size)
    odds = prevalence / (1 - prevalence) * np.exp(np.outer((age - 60) / 10, ageing) + frailty[:, None])
    affected = (rng.random(odds.shape) < odds / (1 + odds)) & ~newborn[:, None]
    begins = np.where(
        rng.random(odds.shape) < 0.15, entry[:, None] + rng.integers(0, 1500, odds.shape), day_of("1900-01-01")
    )
    return Population(chance(rng, 0.48, size), birth, entry, shift, newborn, np.where(affected, begins, NEVER))
