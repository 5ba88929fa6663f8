"""What happens to patients over time.

A label is drawn on its index date, from the risk on that day, and the rest of the future is then made to agree with it.
No death or departure cancels a stay that has been drawn, so the risk is the label's exact probability.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrvec.pipeline.synth.draws import Array, chance, poisson_rows
from ehrvec.pipeline.synth.encounters import ENCOUNTER, Care, draw_encounters
from ehrvec.pipeline.synth.population import NEVER, Population
from ehrvec.pipeline.synth.profiles import Profile
from ehrvec.pipeline.synth.risk import probability, risk_score

SAMPLE = np.dtype([("patient", np.int64), ("index", np.int64), ("risk", np.float64)])

# The default tasks' settings.
_READMISSION_HORIZON = 30
_CYCLE, _HOLD_OFF, _HORIZON = 360, 180, 365

# Intercepts, in log odds.
_HOSPITALIZATION = -2.8
_DEATH_IN_A_CYCLE = -5.2
_DEATH_AFTER_LAST_STAY = -3.2
_LEAVING_IN_A_CYCLE = 0.04


@dataclass(frozen=True)
class Timelines:
    encounters: Array
    """In order of patient and start."""
    samples: Array
    death: Array
    """One entry a patient: the day, or `NEVER`."""
    last_day: Array
    """One entry a patient: where their observation ends."""


def follow_stays(rng: Generator, profile: Profile, people: Population) -> Timelines:
    """A hospital's view: each discharge is an index date for `readmission`."""
    history, samples = np.empty(0, ENCOUNTER), [np.empty(0, SAMPLE)]
    death = np.full(len(people), NEVER)
    last_day = profile.data_end + people.shift
    patients = np.flatnonzero(~chance(rng, profile.never_admitted, len(people)))
    start = people.entry[patients]

    while len(patients):
        stays = draw_encounters(rng, profile, people, Care.STAY, patients, start)
        history = np.concatenate([history, stays])
        stays = stays[~people.newborn[patients]]
        score = risk_score(people, history, stays["patient"], stays["end"])

        dies = chance(rng, probability(profile.death_in_hospital + 0.6 * score), len(stays)) & ~stays["end_lost"]
        death[stays["patient"][dies]] = stays["end"][dies]
        stays, score = stays[~dies], score[~dies]
        patients, end = stays["patient"], stays["end"]

        risk = probability(profile.readmission + score)
        samples.append(_samples(patients, end, risk)[~stays["end_lost"]])
        start = _next_stay(rng, profile, end, score)
        returns = (start <= end + _READMISSION_HORIZON) | (start <= last_day[patients])

        dies = ~returns & chance(rng, probability(_DEATH_AFTER_LAST_STAY + 0.8 * score), len(stays))
        death[patients[dies]] = end[dies] + rng.integers(1, 366, dies.sum())
        patients, start = patients[returns], start[returns]

    return Timelines(_in_order(history), np.concatenate(samples), death, last_day)


def follow_years(rng: Generator, profile: Profile, people: Population) -> Timelines:
    """A health system's view: every 360th day of observation is an index date for `hospitalization`."""
    history, samples = np.empty(0, ENCOUNTER), [np.empty(0, SAMPLE)]
    death, last_day = np.full(len(people), NEVER), np.full(len(people), profile.data_end)
    free_from = np.full(len(people), -NEVER)

    # Cycles -1 and 0 end before observation begins. They give the first 540 days their stays.
    for cycle in range(-1, (profile.data_end - profile.first_entry) // _CYCLE + 2):
        index_of = people.entry - 1 + cycle * _CYCLE
        history = np.concatenate([history, _visits(rng, profile, people, history, index_of, last_day)])
        if cycle == 1:
            history = history[history["start"] >= people.entry[history["patient"]]]

        patients = np.flatnonzero((index_of <= last_day) & (index_of < death))
        index, size = index_of[patients], len(patients)
        score = risk_score(people, history, patients, index)
        risk = probability(_HOSPITALIZATION + score)
        if cycle >= 1:
            samples.append(_samples(patients, index, risk)[index + _HOLD_OFF + _HORIZON <= profile.data_end])

        dies = chance(rng, probability(_DEATH_IN_A_CYCLE + 0.9 * score), size) & (cycle >= 0)
        exits = dies | (chance(rng, _LEAVING_IN_A_CYCLE, size) & (cycle >= 0))

        # Successive horizons share five days. No stay starts on those, so each stay settles one label.
        earliest = np.maximum(index + _HOLD_OFF + _HORIZON - _CYCLE + 1, free_from[patients])
        latest = index + np.where(exits, _CYCLE - 1, _HOLD_OFF + _CYCLE)
        latest_end = np.where(exits, latest, NEVER)
        rows = np.flatnonzero(chance(rng, risk, size))
        start = rng.integers(earliest[rows], latest[rows] + 1)
        while len(rows):
            stays = draw_encounters(rng, profile, people, Care.STAY, patients[rows], start)
            stays["end"] = np.minimum(stays["end"], latest_end[rows])
            history = np.concatenate([history, stays])
            free_from[patients[rows]] = stays["end"] + 1
            start = _next_stay(rng, profile, stays["end"], risk_score(people, history, patients[rows], stays["end"]))
            in_time = start <= latest[rows]
            rows, start = rows[in_time], start[in_time]

        discharge = free_from[patients[exits]] - 1
        exit_day = rng.integers(np.maximum(discharge, index[exits] + 1), latest[exits] + 1)
        in_hospital = dies[exits] & (discharge > index[exits]) & chance(rng, 0.5, len(exit_day))
        exit_day = np.where(in_hospital, discharge, exit_day)
        death[patients[exits]] = np.where(dies[exits] & (exit_day <= profile.data_end), exit_day, NEVER)
        last_day[patients[exits]] = np.minimum(exit_day, profile.data_end)

    history = history[history["start"] <= profile.data_end]
    history["end"] = np.minimum(history["end"], profile.data_end)
    return Timelines(_in_order(history), np.concatenate(samples), death, last_day)


def _next_stay(rng: Generator, profile: Profile, discharge: Array, score: Array) -> Array:
    """The day on which the next stay starts: within 30 days, later, or `NEVER`."""
    size = len(discharge)
    soon = discharge + 1 + (_READMISSION_HORIZON * rng.random(size) ** 1.5).astype(np.int64)
    later = discharge + _READMISSION_HORIZON + 1 + (400 * rng.weibull(0.8, size)).astype(np.int64)
    readmitted = chance(rng, probability(profile.readmission + score), size)
    returns = chance(rng, probability(profile.later_return + 0.25 * score), size)
    return np.where(readmitted, soon, np.where(returns, later, NEVER))


def _visits(
    rng: Generator, profile: Profile, people: Population, history: Array, index_of: Array, last_day: Array
) -> Array:
    """Office and emergency visits in the cycle that ends on `index_of`, on days when the patient is not in hospital."""
    conditions = (people.onset <= index_of[:, None]).sum(axis=1)
    stays = _in_order(history[history["care"] == Care.STAY])
    # Patient and day as one number, so that one search finds the last stay to start before each visit.
    starts = stays["patient"] * NEVER + stays["start"]
    ends = np.concatenate([[-NEVER], stays["patient"] * NEVER + stays["end"]])

    visits = []
    for care, rate in ((Care.OFFICE, 1.5 + 0.7 * conditions), (Care.EMERGENCY, 0.2 + 0.14 * conditions)):
        patients = poisson_rows(rng, rate)
        day = index_of[patients] - rng.integers(0, _CYCLE, len(patients))
        keys = patients * NEVER + day
        possible = (day <= last_day[patients]) & (keys > ends[np.searchsorted(starts, keys, side="right")])
        _, once_a_day = np.unique(keys[possible], return_index=True)
        visits.append(
            draw_encounters(rng, profile, people, care, patients[possible][once_a_day], day[possible][once_a_day])
        )
    return np.concatenate(visits)


def _samples(patients: Array, index: Array, risk: Array) -> Array:
    samples = np.empty(len(patients), SAMPLE)
    samples["patient"], samples["index"], samples["risk"] = patients, index, risk
    return samples


def _in_order(encounters: Array) -> Array:
    return encounters[np.lexsort((encounters["start"], encounters["patient"]))]
