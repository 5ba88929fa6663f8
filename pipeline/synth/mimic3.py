"""Writes the simulation as MIMIC-III 1.4: upper-case names, quoted text, ICD-9 alone."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ehrvec.pipeline.synth import icd
from ehrvec.pipeline.synth.catalogue import load_catalogue
from ehrvec.pipeline.synth.codebook import flattened, load_codebook
from ehrvec.pipeline.synth.csv_folder import MARKER, CsvFolder, looked_up, one_of, timestamps
from ehrvec.pipeline.synth.days import SECONDS, completed_years
from ehrvec.pipeline.synth.draws import Array, chance, zipf
from ehrvec.pipeline.synth.encounters import in_group
from ehrvec.pipeline.synth.mimic import Admissions, admission_ids, draw_admissions, draw_prescriptions
from ehrvec.pipeline.synth.population import NEVER
from ehrvec.pipeline.synth.records import Chunk

_THREE_CENTURIES = 109_573
_ETHNICITIES = ["WHITE", "BLACK/AFRICAN AMERICAN", "UNKNOWN/NOT SPECIFIED", "HISPANIC OR LATINO", "ASIAN"]


def write_dictionaries(folder: CsvFolder) -> None:
    codebook = load_codebook()
    tables: dict[icd.Kind, str] = {"diagnosis": "D_ICD_DIAGNOSES", "procedure": "D_ICD_PROCEDURES"}
    unlisted = {codebook.diagnoses.items[number].icd9 for number in codebook.diagnoses.rare[50::100]}
    for kind, table in tables.items():
        long, short = icd.titles(kind, 9), icd.titles(kind, 9, short=True)
        codes = [code for code in long if kind == "procedure" or code not in unlisted]
        _append(
            folder,
            table,
            {"icd9_code": codes, "short_title": [short[c] for c in codes], "long_title": [long[c] for c in codes]},
        )


def write_chunk(folder: CsvFolder, rng: Generator, chunk: Chunk) -> Array:
    """Append a chunk's rows, and return its patients' ids."""
    codebook = load_codebook()
    subject_id = chunk.first_patient + 1 + np.arange(len(chunk.people))
    admissions = draw_admissions(rng, chunk)
    hadm_id = admission_ids(folder.next_ids("ADMISSIONS", len(admissions)), 100_000)

    def keys(rows: Array) -> dict[str, Array]:
        return {"subject_id": subject_id[admissions.patient[rows]], "hadm_id": hadm_id[rows]}

    _append(folder, "PATIENTS", {"subject_id": subject_id} | _patients(chunk, admissions))
    _append(folder, "ADMISSIONS", keys(np.arange(len(admissions))) | _admissions(rng, chunk, admissions))

    for table, rows, pairs, empty_rate in (
        ("DIAGNOSES_ICD", chunk.diagnoses, codebook.diagnoses.items, 0.001),
        ("PROCEDURES_ICD", chunk.procedures, codebook.procedures.items, 0.0),
    ):
        empty = ~rows.planted & chance(rng, empty_rate, len(rows))
        codes = looked_up([code for code, _ in flattened(pairs)], rows.item, empty)
        _append(folder, table, keys(rows.encounter) | {"seq_num": rows.rank, "icd9_code": codes})

    cpt = chunk.cpt
    undated = chance(rng, 0.82, len(cpt))
    visit = np.isin(cpt.item, codebook.cpt.common)
    columns = {
        "costcenter": looked_up(["Resp", "ICU"], undated),
        "chartdate": timestamps(cpt.day * SECONDS, undated),
        "cpt_cd": looked_up(codebook.cpt.items, cpt.item),
        "cpt_number": looked_up([int(code) for code in codebook.cpt.items], cpt.item),
        "cpt_suffix": None,
        "ticket_id_seq": cpt.rank,
        "sectionheader": looked_up(["Medicine", "Evaluation and management"], visit),
        "subsectionheader": looked_up(["Other services", "Hospital inpatient services"], visit),
        "description": None,
    }
    _append(folder, "CPTEVENTS", keys(cpt.encounter) | columns)

    orders = draw_prescriptions(rng, chunk)
    product = dict(orders.product)
    drug_type, drug = product.pop("drug_type"), product.pop("drug")
    columns = {
        "icustay_id": looked_up(hadm_id + 100_000, orders.encounter, chance(rng, 0.35, len(orders))),
        "startdate": timestamps(orders.start // SECONDS * SECONDS, orders.no_start),
        "enddate": timestamps(orders.end // SECONDS * SECONDS, orders.no_end),
        "drug_type": drug_type,
        "drug": drug,
        "drug_name_poe": drug,
        "drug_name_generic": drug,
    }
    _append(folder, "PRESCRIPTIONS", keys(orders.encounter) | columns | product)
    return subject_id


def _append(folder: CsvFolder, table: str, columns: dict[str, Any]) -> None:
    row_id = folder.next_ids(table, len(next(iter(columns.values()))))
    folder.append(table, {"row_id": row_id} | columns, quoted=True, upper=True)


def _patients(chunk: Chunk, admissions: Admissions) -> dict[str, Any]:
    people, death = chunk.people, chunk.timelines.death
    over_89 = completed_years(people.birth, people.entry) > 89
    in_hospital = np.isin(np.arange(len(people)), admissions.patient[admissions.died])
    return {
        "gender": looked_up(["F", "M"], people.male),
        "dob": timestamps(np.where(over_89, people.entry - _THREE_CENTURIES, people.birth) * SECONDS),
        "dod": timestamps(death * SECONDS, death == NEVER),
        "dod_hosp": timestamps(death * SECONDS, ~in_hospital),
        "dod_ssn": timestamps(death * SECONDS, (death == NEVER) | in_hospital),
        "expire_flag": (death != NEVER).astype(np.int8),
        MARKER: 1,
    }


def _admissions(rng: Generator, chunk: Chunk, admissions: Admissions) -> dict[str, Any]:
    size = len(admissions)
    kind = np.select(
        [in_group(admissions.episode, "birth"), in_group(admissions.episode, "elective"), chance(rng, 0.03, size)],
        [0, 1, 2],
        default=3,
    )
    places = ["CLINIC REFERRAL/PREMATURE", "PHYS REFERRAL/NORMAL DELI", "TRANSFER FROM HOSP/EXTRAM"]
    destinations = ["DEAD/EXPIRED", "HOME", "HOME HEALTH CARE", "SNF", "REHAB/DISTINCT PART HOSP"]
    ethnicity = zipf(rng, len(_ETHNICITIES), len(chunk.people), offset=0.1)
    return {
        "admittime": timestamps(admissions.admitted),
        "dischtime": timestamps(admissions.discharged, admissions.no_discharge),
        "deathtime": timestamps(admissions.death_time, ~admissions.died),
        "admission_type": looked_up(["NEWBORN", "ELECTIVE", "URGENT", "EMERGENCY"], kind),
        "admission_location": looked_up([*places, "EMERGENCY ROOM ADMIT"], kind),
        "discharge_location": looked_up(destinations, np.where(admissions.died, 0, 1 + zipf(rng, 4, size))),
        "insurance": one_of(rng, ["Medicare", "Private", "Medicaid", "Government"], size),
        "language": one_of(rng, ["ENGL", None, "SPAN"], size),
        "religion": one_of(rng, ["CATHOLIC", "NOT SPECIFIED", "UNOBTAINABLE", "JEWISH"], size),
        "marital_status": one_of(rng, ["MARRIED", "SINGLE", "WIDOWED", None], size),
        "ethnicity": looked_up(_ETHNICITIES, ethnicity[admissions.patient]),
        "edregtime": timestamps(admissions.admitted - 14_400, kind != 3),
        "edouttime": timestamps(admissions.admitted + 3600, kind != 3),
        "diagnosis": looked_up([episode.name.upper() for episode in load_catalogue().acute], admissions.episode),
        "hospital_expire_flag": admissions.died.astype(np.int8),
        "has_chartevents_data": 1,
    }
