"""Writes the simulation as OMOP CDM 5.4, with the faults of real conversions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from ehrvec.pipeline.synth.csv_folder import MARKER, CsvFolder, dates, looked_up, timestamps
from ehrvec.pipeline.synth.days import SECONDS, day_of, month_and_day, year_of
from ehrvec.pipeline.synth.draws import Array, chance, zipf
from ehrvec.pipeline.synth.encounters import Care, in_group
from ehrvec.pipeline.synth.omop_concepts import Concepts, load_vocabulary
from ehrvec.pipeline.synth.population import NEVER
from ehrvec.pipeline.synth.profiles import OMOP
from ehrvec.pipeline.synth.records import Chunk, Rows

# Standard concepts.
_EHR = 32817
_FEMALE, _MALE = 8532, 8507
_RACES = {"white": 8527, "black": 8516, "asian": 8515, "unknown": 0}
_OUTPATIENT, _EMERGENCY, _INPATIENT, _EMERGENCY_AND_INPATIENT, _EMERGENCY_ROOM_HOSPITAL = 9202, 9203, 9201, 262, 8870

_NO_SUCH_VISIT = 10**12
_FIFTY_YEARS = 18_262


@dataclass(frozen=True)
class _Keys:
    """The ids of each encounter."""

    person: Array
    visit: Array
    provider: Array

    def of_rows(self, rng: Generator, encounter: Array) -> dict[str, Any]:
        """An event's provider and visit columns. Some name no visit, and some one that does not exist."""
        size = len(encounter)
        visit = np.where(chance(rng, 0.002, size), _NO_SUCH_VISIT + encounter, self.visit[encounter])
        return {
            "provider_id": self.provider[encounter],
            "visit_occurrence_id": pa.array(visit, mask=chance(rng, 0.02, size)),
            "visit_detail_id": None,
        }


def write_chunk(folder: CsvFolder, rng: Generator, chunk: Chunk) -> Array:
    """Append a chunk's rows, and return its patients' ids."""
    vocabulary, encounters = load_vocabulary(), chunk.timelines.encounters
    person_id = _some_negative(folder.next_ids("person", len(chunk.people)))
    keys = _Keys(
        person=person_id[encounters["patient"]],
        visit=_some_negative(folder.next_ids("visit_occurrence", len(encounters))),
        provider=1 + zipf(rng, 2000, len(encounters), offset=50),
    )
    _write_persons(folder, rng, chunk, person_id)
    _write_periods(folder, rng, chunk, person_id)
    _write_deaths(folder, chunk, person_id)
    _write_visits(folder, rng, encounters, keys)
    _write_conditions(folder, rng, chunk.diagnoses, keys)
    _write_procedures(folder, rng, chunk.procedures, vocabulary.procedures, keys)
    _write_procedures(folder, rng, chunk.cpt, vocabulary.cpt, keys)
    _write_drugs(folder, rng, chunk, keys)
    return person_id


def _some_negative(ids: Array) -> Array:
    """Every 50th id looks like a 64-bit hash. An odd factor keeps them distinct."""
    hashed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) % np.uint64(2**63)
    return np.where(ids % 50 == 0, -hashed.astype(np.int64), ids)


def _mapped(rng: Generator, rows: Rows, concepts: Concepts) -> Array:
    """Each row's concept, or 0 where the mapping is made to fail."""
    return np.where(~rows.planted & chance(rng, 0.02, len(rows)), 0, concepts.ids[rows.item])


def _write_persons(folder: CsvFolder, rng: Generator, chunk: Chunk, person_id: Array) -> None:
    people = chunk.people
    month, day = month_and_day(people.birth)
    # Only what the study rules would fill in is left out, so every age stays right.
    no_day = day == 1
    no_month = no_day & (month == 7)
    race = zipf(rng, len(_RACES), len(people), offset=0.1)
    columns = {
        "person_id": person_id,
        "gender_concept_id": np.where(people.male, _MALE, _FEMALE),
        "year_of_birth": year_of(people.birth),
        "month_of_birth": pa.array(month, mask=no_month),
        "day_of_birth": pa.array(day, mask=no_day),
        "birth_datetime": timestamps(people.birth * SECONDS, no_day),
        "race_concept_id": looked_up(list(_RACES.values()), race),
        "ethnicity_concept_id": 0,
        "location_id": None,
        "provider_id": None,
        "care_site_id": None,
        "person_source_value": [f"SYN{chunk.first_patient + n + 1:09d}" for n in range(len(people))],
        "gender_source_value": looked_up(["F", "M"], people.male),
        "gender_source_concept_id": 0,
        "race_source_value": looked_up(list(_RACES), race),
        "race_source_concept_id": 0,
        "ethnicity_source_value": None,
        "ethnicity_source_concept_id": 0,
        MARKER: 1,
    }
    folder.append("person", columns)


def _write_periods(folder: CsvFolder, rng: Generator, chunk: Chunk, person_id: Array) -> None:
    start, end = chunk.people.entry, chunk.timelines.last_day.copy()
    split = np.flatnonzero((end - start > 200) & chance(rng, 0.05, len(start)))
    cut = rng.integers(start[split] + 60, end[split] - 60)
    overlap = np.where(chance(rng, 0.5, len(split)), 30, 0)
    if chunk.first_patient == 0:
        still_observed = np.flatnonzero((end == OMOP.data_end) & (chunk.timelines.death == NEVER))
        end[still_observed[:1]] = day_of("2099-12-31")
    second_end = end[split]
    end[split] = cut + overlap
    columns = {
        "observation_period_id": folder.next_ids("observation_period", len(start) + len(split)),
        "person_id": np.concatenate([person_id, person_id[split]]),
        "observation_period_start_date": dates(np.concatenate([start, cut + 1])),
        "observation_period_end_date": dates(np.concatenate([end, second_end])),
        "period_type_concept_id": _EHR,
    }
    folder.append("observation_period", columns)


def _write_deaths(folder: CsvFolder, chunk: Chunk, person_id: Array) -> None:
    dead = chunk.timelines.death != NEVER
    day = chunk.timelines.death[dead]
    columns = {
        "person_id": person_id[dead],
        "death_date": dates(day),
        "death_datetime": timestamps(day * SECONDS),
        "death_type_concept_id": _EHR,
        "cause_concept_id": 0,
        "cause_source_value": None,
        "cause_source_concept_id": 0,
    }
    folder.append("death", columns)


def _write_visits(folder: CsvFolder, rng: Generator, encounters: Array, keys: _Keys) -> None:
    size, care, start, end = len(encounters), encounters["care"], encounters["start"], encounters["end"]
    unplanned_stay = (care == Care.STAY) & ~in_group(encounters["episode"], "elective")
    # 8870 is a stay from two midnights on, and an emergency visit below that.
    may_be_8870 = (care == Care.EMERGENCY) | (unplanned_stay & (end - start >= 2))
    concept = np.select(
        [may_be_8870 & chance(rng, 0.1, size), unplanned_stay & chance(rng, 0.3, size)],
        [_EMERGENCY_ROOM_HOSPITAL, _EMERGENCY_AND_INPATIENT],
        default=np.array([_OUTPATIENT, _EMERGENCY, _INPATIENT])[care],
    )
    time = 60 * rng.integers(420, 1080, size)
    first_visit = np.diff(encounters["patient"], prepend=-1) != 0
    columns = {
        "visit_occurrence_id": keys.visit,
        "person_id": keys.person,
        "visit_concept_id": concept,
        "visit_start_date": dates(start),
        "visit_start_datetime": timestamps(start * SECONDS + time),
        "visit_end_date": dates(end),
        "visit_end_datetime": timestamps(end * SECONDS + time + 3600),
        "visit_type_concept_id": _EHR,
        "provider_id": keys.provider,
        "care_site_id": keys.provider % 40 + 1,
        "visit_source_value": looked_up(["outpatient", "emergency", "inpatient"], care),
        "visit_source_concept_id": 0,
        "admitted_from_concept_id": 0,
        "admitted_from_source_value": None,
        "discharged_to_concept_id": 0,
        "discharged_to_source_value": None,
        "preceding_visit_occurrence_id": pa.array(np.roll(keys.visit, 1), mask=first_visit),
    }
    folder.append("visit_occurrence", columns)


def _write_conditions(folder: CsvFolder, rng: Generator, rows: Rows, keys: _Keys) -> None:
    concepts = load_vocabulary().diagnoses
    columns = {
        "condition_occurrence_id": folder.next_ids("condition_occurrence", len(rows)),
        "person_id": keys.person[rows.encounter],
        "condition_concept_id": 0,
        "condition_start_date": dates(rows.day),
        "condition_start_datetime": timestamps(rows.day * SECONDS),
        "condition_end_date": None,
        "condition_end_datetime": None,
        "condition_type_concept_id": _EHR,
        "condition_status_concept_id": 0,
        "stop_reason": None,
        **keys.of_rows(rng, rows.encounter),
        "condition_source_value": looked_up(concepts.codes, rows.item),
        "condition_source_concept_id": _mapped(rng, rows, concepts),
        "condition_status_source_value": None,
    }
    folder.append("condition_occurrence", columns)


def _write_procedures(folder: CsvFolder, rng: Generator, rows: Rows, concepts: Concepts, keys: _Keys) -> None:
    columns = {
        "procedure_occurrence_id": folder.next_ids("procedure_occurrence", len(rows)),
        "person_id": keys.person[rows.encounter],
        "procedure_concept_id": 0,
        "procedure_date": dates(rows.day),
        "procedure_datetime": timestamps(rows.day * SECONDS),
        "procedure_end_date": None,
        "procedure_end_datetime": None,
        "procedure_type_concept_id": _EHR,
        "modifier_concept_id": 0,
        "quantity": 1,
        **keys.of_rows(rng, rows.encounter),
        "procedure_source_value": looked_up(concepts.codes, rows.item),
        "procedure_source_concept_id": _mapped(rng, rows, concepts),
        "modifier_source_value": None,
    }
    folder.append("procedure_occurrence", columns)


def _write_drugs(folder: CsvFolder, rng: Generator, chunk: Chunk, keys: _Keys) -> None:
    orders, concepts = chunk.orders, load_vocabulary().drugs
    size = len(orders)
    fault = rng.random(size)
    end = np.select([fault < 0.0005, fault < 0.003], [orders.day + _FIFTY_YEARS, orders.day - 1], chunk.order_end)
    no_end, no_supply, concept = fault > 0.97, chance(rng, 0.2, size), _mapped(rng, orders, concepts)

    rows = np.repeat(np.arange(size), 1 + chance(rng, 0.01, size))
    encounter, start, supply = orders.encounter[rows], orders.day[rows], (chunk.order_end - orders.day + 1)[rows]
    columns = {
        "drug_exposure_id": folder.next_ids("drug_exposure", len(rows)),
        "person_id": keys.person[encounter],
        "drug_concept_id": concept[rows],
        "drug_exposure_start_date": dates(start),
        "drug_exposure_start_datetime": timestamps(start * SECONDS),
        "drug_exposure_end_date": dates(end[rows], no_end[rows]),
        "drug_exposure_end_datetime": timestamps(end[rows] * SECONDS, no_end[rows]),
        "verbatim_end_date": None,
        "drug_type_concept_id": _EHR,
        "stop_reason": None,
        "refills": 0,
        "quantity": supply,
        "days_supply": pa.array(supply, mask=no_supply[rows]),
        "sig": None,
        "route_concept_id": 0,
        "lot_number": None,
        **keys.of_rows(rng, encounter),
        "drug_source_value": looked_up(concepts.codes, orders.item[rows]),
        "drug_source_concept_id": 0,
        "route_source_value": None,
        "dose_unit_source_value": None,
    }
    folder.append("drug_exposure", columns)
