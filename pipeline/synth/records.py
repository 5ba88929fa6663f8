"""The simulation of one chunk of patients, down to the codes and orders of each encounter. It knows no file format."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ehrvec.pipeline.synth.catalogue import load_catalogue
from ehrvec.pipeline.synth.codebook import load_codebook
from ehrvec.pipeline.synth.draws import Array, chance, planted_rows, poisson_rows, zipf
from ehrvec.pipeline.synth.encounters import NO_EPISODE, Care, chronic_flags
from ehrvec.pipeline.synth.population import Population, draw_population
from ehrvec.pipeline.synth.profiles import ICD10_FROM, Profile
from ehrvec.pipeline.synth.timelines import Timelines, follow_stays, follow_years


@dataclass(frozen=True)
class Rows:
    """Codes or orders of one kind, in order of encounter."""

    encounter: Array
    item: Array
    """A position in the codebook's list, or for ICD codes in its `flattened` form."""
    day: Array
    planted: Array
    """Rows that are not planted carry no risk, so a writer may spoil them."""

    def __len__(self) -> int:
        return len(self.encounter)

    @property
    def rank(self) -> Array:
        """1, 2, ... within each encounter."""
        return np.asarray(np.arange(len(self)) - np.searchsorted(self.encounter, self.encounter) + 1)


@dataclass(frozen=True)
class Chunk:
    first_patient: int
    """How many patients come before this chunk."""
    people: Population
    timelines: Timelines
    diagnoses: Rows
    procedures: Rows
    cpt: Rows
    orders: Rows
    order_end: Array


def simulate(rng: Generator, profile: Profile, first_patient: int, size: int) -> Chunk:
    people = draw_population(rng, profile, size)
    timelines = (follow_stays if profile.hospital_only else follow_years)(rng, profile, people)
    coder = _Coder(rng, profile, people, timelines.encounters)
    return Chunk(first_patient, people, timelines, coder.diagnoses(), coder.procedures(), coder.cpt(), *coder.orders())


class _Coder:
    """Turns the conditions of each encounter into rows, and adds the background."""

    def __init__(self, rng: Generator, profile: Profile, people: Population, encounters: Array) -> None:
        self.rng, self.profile, self.encounters = rng, profile, encounters
        self.codebook = load_codebook()
        self.patient_count = len(people)
        self.stay = encounters["care"] == Care.STAY
        self.days = encounters["end"] - encounters["start"] + 1
        self.icd10 = encounters["end"] - people.shift[encounters["patient"]] >= ICD10_FROM
        self.background = np.where(people.newborn[encounters["patient"]], 0.3, 1.0)

        # One entry for each condition of each encounter. Episodes come first, which makes them the primary diagnosis.
        acute = np.flatnonzero(encounters["episode"] != NO_EPISODE)
        chronic, conditions = np.nonzero(chronic_flags(encounters["chronic"]))
        self.holder = np.concatenate([acute, chronic])
        self.condition = np.concatenate([encounters["episode"][acute] + len(load_catalogue().chronic), conditions])
        self.acute = np.arange(len(self.holder)) < len(acute)

    def diagnoses(self) -> Rows:
        rng, codes = self.rng, self.codebook.diagnoses
        planted = self._planted(codes.planted, 1.0, np.where(self.stay[self.holder], 0.4, 0.15))
        other = poisson_rows(rng, self.background * np.where(self.stay, self.profile.other_diagnoses, 0.7))
        size = len(other)
        # Some rare codes lie next to one that is the patient's own, so that they recur and related codes go together.
        own = codes.rare[zipf(rng, len(codes.rare), self.patient_count, offset=20)]
        near_own = own[self.encounters["patient"][other]] + rng.integers(-3, 4, size)
        sources = [
            codes.common[zipf(rng, len(codes.common), size, offset=5)],
            np.clip(near_own, codes.rare.min(), codes.rare.max()),
            codes.rare[zipf(rng, len(codes.rare), size, offset=20)],
        ]
        return self._icd_rows(planted, (other, np.choose(rng.integers(0, 3, size), sources)), on_last_day=True)

    def procedures(self) -> Rows:
        codes = self.codebook.procedures
        chances = self.stay[self.holder] * np.where(self.acute, 0.6, 0.25)
        planted = self._planted(codes.planted, chances, chances)
        other = poisson_rows(self.rng, self.background * self.stay * self.profile.other_procedures)
        return self._icd_rows(planted, (other, codes.rare[zipf(self.rng, len(codes.rare), len(other), offset=5)]))

    def cpt(self) -> Rows:
        codes = self.codebook.cpt
        chances = self.profile.planted_cpt * np.where(self.acute, 1.0, 0.3)
        planted = self._planted(codes.planted, chances, chances)
        other = poisson_rows(self.rng, self.stay * self.profile.inpatient_cpt * self.days / 5)
        return self._rows(planted, (other, codes.common[zipf(self.rng, len(codes.common), len(other))]))

    def orders(self) -> tuple[Rows, Array]:
        """The orders, and the last day of each."""
        rng, drugs = self.rng, self.codebook.drugs
        in_stay = self.stay[self.holder]
        planted = self._planted(drugs.planted, np.where(in_stay, 0.85, 0.6), np.where(in_stay, 0.45, 0.2))
        means = np.where(self.stay, self.profile.inpatient_orders * (self.days + 2) / 7, 0.15)
        other = poisson_rows(rng, self.background * means)
        common = self.stay[other] & chance(rng, 0.92, len(other))
        items = np.where(
            common,
            drugs.common[zipf(rng, len(drugs.common), len(other), offset=4)],
            drugs.rare[zipf(rng, len(drugs.rare), len(other), offset=10)],
        )
        rows = self._rows(planted, (other, items))

        # Treatment of the conditions runs through the stay; the rest is ordered for a day or two.
        stay, start, discharge = (
            column[rows.encounter] for column in (self.stay, self.encounters["start"], self.encounters["end"])
        )
        day = np.where(rows.planted, start, rows.day)
        inpatient_end = np.where(rows.planted, discharge, np.minimum(day + rng.geometric(0.4, len(day)) - 1, discharge))
        office = self.encounters["care"][rows.encounter] == Care.OFFICE
        supply = np.where(office & rows.planted, rng.choice([30, 90], len(day)), rng.choice([5, 7, 10, 14], len(day)))
        return Rows(rows.encounter, rows.item, day, rows.planted), np.where(stay, inpatient_end, day + supply - 1)

    def _planted(self, lists: list[list[int]], first: float | Array, later: float | Array) -> tuple[Array, Array]:
        rows, items = planted_rows(self.rng, lists, self.condition, first, later)
        return self.holder[rows], items

    def _rows(self, planted: tuple[Array, Array], other: tuple[Array, Array]) -> Rows:
        encounter, item = (np.concatenate(parts) for parts in zip(planted, other, strict=True))
        order = np.argsort(encounter, kind="stable")
        encounter = encounter[order]
        offset = (self.days[encounter] * self.rng.random(len(order)) ** 2).astype(np.int64)
        return Rows(encounter, item[order], self.encounters["start"][encounter] + offset, order < len(planted[0]))

    def _icd_rows(self, planted: tuple[Array, Array], other: tuple[Array, Array], on_last_day: bool = False) -> Rows:
        """Each code once an encounter, in the ICD revision of its time."""
        rows = self._rows(planted, other)
        keep = np.sort(np.unique(rows.encounter << 32 | rows.item, return_index=True)[1])
        encounter = rows.encounter[keep]
        day = self.encounters["end"][encounter] if on_last_day else rows.day[keep]
        return Rows(encounter, 2 * rows.item[keep] + self.icd10[encounter], day, rows.planted[keep])
