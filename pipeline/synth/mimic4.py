"""Writes the simulation as the `hosp` module of MIMIC-IV."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from ehrvec.pipeline.synth import icd
from ehrvec.pipeline.synth.codebook import flattened, load_codebook
from ehrvec.pipeline.synth.csv_folder import MARKER, CsvFolder, dates, looked_up, one_of, timestamps
from ehrvec.pipeline.synth.days import year_of
from ehrvec.pipeline.synth.draws import Array, chance, zipf
from ehrvec.pipeline.synth.encounters import in_group
from ehrvec.pipeline.synth.mimic import Admissions, admission_ids, draw_admissions, draw_prescriptions
from ehrvec.pipeline.synth.population import NEVER
from ehrvec.pipeline.synth.records import Chunk, Rows

_YEAR_GROUPS = [f"{year} - {year + 2}" for year in range(2008, 2023, 3)]
_RACES = ["WHITE", "BLACK/AFRICAN AMERICAN", "HISPANIC/LATINO - PUERTO RICAN", "UNKNOWN", "ASIAN"]
_PROVIDERS = [f"P{number * 7919 % 16**5:05X}" for number in range(1, 2000)]
_PLANNED = ["SURGICAL SAME DAY ADMISSION", "ELECTIVE"]
_UNPLANNED = ["EW EMER.", "EU OBSERVATION", "OBSERVATION ADMIT", "URGENT", "DIRECT EMER.", "DIRECT OBSERVATION"]


def write_dictionaries(folder: CsvFolder) -> None:
    tables: dict[icd.Kind, str] = {"diagnosis": "hosp/d_icd_diagnoses", "procedure": "hosp/d_icd_procedures"}
    for kind, table in tables.items():
        for version in (9, 10):
            titles = icd.titles(kind, version)
            columns = {"icd_code": list(titles), "icd_version": version, "long_title": list(titles.values())}
            folder.append(table, columns, quoted=True)
    codes = load_codebook().cpt.items
    hcpcs = {"code": codes, "category": None, "long_description": None, "short_description": _cpt_names()}
    folder.append("hosp/d_hcpcs", hcpcs)


def write_chunk(folder: CsvFolder, rng: Generator, chunk: Chunk) -> Array:
    """Append a chunk's rows, and return its patients' ids."""
    subject_id = 10_000_001 + chunk.first_patient + np.arange(len(chunk.people))
    admissions = draw_admissions(rng, chunk)
    hadm_id = admission_ids(folder.next_ids("hosp/admissions", len(admissions)), 20_000_000)

    def keys(rows: Array) -> dict[str, Any]:
        return {"subject_id": subject_id[admissions.patient[rows]], "hadm_id": hadm_id[rows]}

    folder.append("hosp/patients", {"subject_id": subject_id} | _patients(chunk))
    folder.append("hosp/admissions", keys(np.arange(len(admissions))) | _admissions(rng, chunk, admissions))

    rows = chunk.diagnoses
    folder.append("hosp/diagnoses_icd", keys(rows.encounter) | {"seq_num": rows.rank} | _icd(rng, rows, "diagnosis"))
    rows = chunk.procedures
    columns: dict[str, Any] = {"seq_num": rows.rank, "chartdate": dates(rows.day)}
    folder.append("hosp/procedures_icd", keys(rows.encounter) | columns | _icd(rng, rows, "procedure"))
    rows = chunk.cpt
    columns = {
        "chartdate": dates(rows.day),
        "hcpcs_cd": looked_up(load_codebook().cpt.items, rows.item),
        "seq_num": rows.rank,
        "short_description": looked_up(_cpt_names(), rows.item),
    }
    folder.append("hosp/hcpcsevents", keys(rows.encounter) | columns)

    orders = draw_prescriptions(rng, chunk)
    size, product, order_keys = len(orders), orders.product, keys(orders.encounter)
    poe_seq = rng.integers(1, 2000, size)
    columns = {
        "pharmacy_id": folder.next_ids("hosp/prescriptions", size) * 61_803_399 % 10**8,
        "poe_id": pc.binary_join_element_wise(
            pc.cast(order_keys["subject_id"], pa.string()), pc.cast(poe_seq, pa.string()), "-"
        ),
        "poe_seq": poe_seq,
        "order_provider_id": one_of(rng, _PROVIDERS, size),
        "starttime": timestamps(orders.start, orders.no_start),
        "stoptime": timestamps(orders.end, orders.no_end),
        **{name: product[name] for name in ("drug_type", "drug", "formulary_drug_cd", "gsn", "ndc", "prod_strength")},
        "form_rx": None,
        **{name: product[name] for name in ("dose_val_rx", "dose_unit_rx", "form_val_disp", "form_unit_disp")},
        "doses_per_24_hrs": one_of(rng, [None, "1", "2", "3", "4"], size),
        "route": product["route"],
    }
    folder.append("hosp/prescriptions", order_keys | columns)
    return subject_id


def _cpt_names() -> list[str]:
    """CPT's own descriptions are under the AMA's licence."""
    return [f"CPT {code}" for code in load_codebook().cpt.items]


@cache
def _spellings(kind: icd.Kind) -> pa.Array:
    """Each code as it is, then padded with spaces."""
    codebook = load_codebook()
    pairs = (codebook.diagnoses if kind == "diagnosis" else codebook.procedures).items
    return pa.array([spelling for code, _ in flattened(pairs) for spelling in (code, code.ljust(7))])


def _icd(rng: Generator, rows: Rows, kind: icd.Kind) -> dict[str, Any]:
    padded, empty = chance(rng, 0.02, len(rows)), chance(rng, 0.001, len(rows)) & ~rows.planted
    return {"icd_code": looked_up(_spellings(kind), 2 * rows.item + padded, empty), "icd_version": 9 + rows.item % 2}


def _patients(chunk: Chunk) -> dict[str, Any]:
    people, death = chunk.people, chunk.timelines.death
    anchor_year = year_of(people.entry)
    age = anchor_year - year_of(people.birth)
    return {
        "gender": looked_up(["F", "M"], people.male),
        "anchor_age": np.where(age > 89, 91, age),
        "anchor_year": anchor_year,
        "anchor_year_group": looked_up(_YEAR_GROUPS, (year_of(people.entry - people.shift) - 2008) // 3),
        "dod": dates(death, death == NEVER),
        MARKER: 1,
    }


def _admissions(rng: Generator, chunk: Chunk, admissions: Admissions) -> dict[str, Any]:
    size = len(admissions)
    planned = in_group(admissions.episode, "elective")
    kind = np.where(planned, zipf(rng, len(_PLANNED), size), len(_PLANNED) + zipf(rng, len(_UNPLANNED), size))
    destinations = ["DIED", "HOME", "HOME HEALTH CARE", "SKILLED NURSING FACILITY", "REHAB"]
    race = zipf(rng, len(_RACES), len(chunk.people), offset=0.1)
    return {
        "admittime": timestamps(admissions.admitted),
        "dischtime": timestamps(admissions.discharged, admissions.no_discharge),
        "deathtime": timestamps(admissions.death_time, ~admissions.died),
        "admission_type": looked_up(_PLANNED + _UNPLANNED, kind),
        "admit_provider_id": one_of(rng, _PROVIDERS, size),
        "admission_location": looked_up(["EMERGENCY ROOM", "PHYSICIAN REFERRAL"], planned),
        "discharge_location": looked_up(destinations, np.where(admissions.died, 0, 1 + zipf(rng, 4, size))),
        "insurance": one_of(rng, ["Medicare", "Private", "Medicaid", "Other"], size),
        "language": one_of(rng, ["English", "Spanish"], size),
        "marital_status": one_of(rng, ["MARRIED", "SINGLE", "WIDOWED", None], size),
        "race": looked_up(_RACES, race[admissions.patient]),
        "edregtime": timestamps(admissions.admitted - 14_400, planned),
        "edouttime": timestamps(admissions.admitted + 3600, planned),
        "hospital_expire_flag": admissions.died.astype(np.int8),
    }
