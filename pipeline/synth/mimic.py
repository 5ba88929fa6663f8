"""What MIMIC-III and MIMIC-IV have in common: admissions and prescriptions, with the faults of the real files."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from ehrvec.pipeline.synth.codebook import load_codebook
from ehrvec.pipeline.synth.csv_folder import looked_up
from ehrvec.pipeline.synth.days import SECONDS
from ehrvec.pipeline.synth.draws import Array, chance
from ehrvec.pipeline.synth.records import Chunk

_ID_BLOCK, _ID_STRIDE = 100_000, 61_803
_CENTURY = 36_524 * SECONDS
_FLUIDS = ("Sodium Chloride 0.9%", "Dextrose 5%", "Lactated Ringers", "Sterile Water")


@dataclass(frozen=True)
class Admissions:
    """First one row for each encounter, in their order; then admissions that the study rules merge into those."""

    patient: Array
    episode: Array
    admitted: Array
    discharged: Array
    no_discharge: Array
    died: Array
    death_time: Array

    def __len__(self) -> int:
        return len(self.patient)


def draw_admissions(rng: Generator, chunk: Chunk) -> Admissions:
    stays = chunk.timelines.encounters
    size = len(stays)
    start, end = stays["start"] * SECONDS, stays["end"] * SECONDS
    admitted = start + 60 * rng.integers(0, 1380, size)
    discharged = end + 60 * rng.integers(540, 1200, size)
    backwards = chance(rng, 0.05, size)
    discharged = np.where((discharged <= admitted) & ~backwards, admitted + 3000, discharged)
    died = stays["end"] == chunk.timelines.death[stays["patient"]]
    no_discharge = stays["end_lost"] & chance(rng, 0.5, size)

    nested = np.flatnonzero((stays["end"] - stays["start"] >= 3) & chance(rng, 0.003, size))
    transfer = np.flatnonzero((end > start) & ~died & chance(rng, 0.004, size))
    reused_build = np.flatnonzero(died & chance(rng, 0.02, size))
    source = np.concatenate([np.arange(size), nested, transfer, reused_build])
    extra = np.zeros(len(source) - size, dtype=np.bool_)
    return Admissions(
        patient=stays["patient"][source],
        episode=stays["episode"][source],
        admitted=np.concatenate(
            [admitted, admitted[nested] + SECONDS, discharged[transfer] + 1800, discharged[reused_build] + 60]
        ),
        discharged=np.concatenate(
            [
                discharged + _CENTURY * stays["end_lost"],
                discharged[nested] - SECONDS,
                discharged[transfer] + 10_800,
                discharged[reused_build] + 300,
            ]
        ),
        no_discharge=np.concatenate([no_discharge, extra]),
        died=np.concatenate([died, extra]),
        death_time=discharged[source],
    )


def admission_ids(row_numbers: Array, base: int) -> Array:
    """Distinct ids that say nothing of time order."""
    return np.asarray(base + row_numbers // _ID_BLOCK * _ID_BLOCK + row_numbers * _ID_STRIDE % _ID_BLOCK)


@dataclass(frozen=True)
class Prescriptions:
    encounter: Array
    start: Array
    end: Array
    no_start: Array
    no_end: Array
    product: dict[str, pa.Array]
    """Columns that describe the drug, by their MIMIC names."""

    def __len__(self) -> int:
        return len(self.encounter)


def draw_prescriptions(rng: Generator, chunk: Chunk) -> Prescriptions:
    orders = chunk.orders
    size = len(orders)
    end = np.where(chance(rng, 0.01, size), orders.day - 1, chunk.order_end)
    start_time = orders.day * SECONDS + 3600 * rng.integers(0, 16, size)
    end_time = end * SECONDS + 3600 * rng.integers(16, 24, size)
    variant = rng.choice(4, size, p=[0.6, 0.3, 0.07, 0.03])
    no_start, no_end = chance(rng, 0.001, size) & ~orders.planted, chance(rng, 0.003, size)

    rows = np.repeat(np.arange(size), 1 + chance(rng, 0.01, size))
    products = (4 * orders.item + variant)[rows]
    return Prescriptions(
        encounter=orders.encounter[rows],
        start=start_time[rows],
        end=end_time[rows],
        no_start=no_start[rows],
        no_end=no_end[rows],
        product={name: looked_up(column, products) for name, column in _products().items()},
    )


@cache
def _products() -> dict[str, pa.Array]:
    """Four products a drug. The third has its name in mixed case, and the fourth a doubled space and no NDC."""
    rows = []
    for number, name in enumerate(load_codebook().drugs.items):
        fluid = name in _FLUIDS
        for variant, spelling in enumerate((name, name, name[:4] + name[4:].upper(), name.replace(" ", "  "))):
            dose = (5, 10, 20, 25, 40, 50, 100, 250, 500)[(number + variant) % 9]
            injected = fluid or (number + variant) % 3 == 0
            rows.append(
                {
                    "drug_type": "BASE" if fluid else "MAIN",
                    "drug": spelling,
                    "formulary_drug_cd": f"{name[:4].upper()}{dose}{'I' if injected else ''}",
                    "gsn": f"{(number * 37 + variant) % 70_000:06d}",
                    # Invented, under a labeler code of zeros, so that it matches no real product.
                    "ndc": "0" if fluid or variant == 3 else f"00000{number:04d}{variant:02d}",
                    "prod_strength": f"{dose}mg/2mL Vial" if injected else f"{dose} mg Tablet",
                    "dose_val_rx": str(dose),
                    "dose_unit_rx": "mL" if fluid else "mg",
                    "form_val_disp": "1",
                    "form_unit_disp": "VIAL" if injected else "TAB",
                    "route": "IV" if injected else "PO/NG",
                }
            )
    return {name: pa.array([row[name] for row in rows]) for name in rows[0]}
