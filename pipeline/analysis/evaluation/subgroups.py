"""The parts of the test samples that are also measured on their own."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.models.statistics.weights import Flags
from ehrvec.pipeline.analysis.evaluation.scored import Outcomes
from ehrvec.pipeline.disclosure import Tagged, code


@dataclass(frozen=True)
class Subgroup:
    attribute: str
    level: str | Tagged
    members: Flags


def level_name(attribute: str, level: str | None, patients: int) -> str | Tagged:
    """Race is the extract's own text. Other levels are ours."""
    if level is None:
        return "not recorded"
    return code(level, patients) if attribute == "race" else level


def subgroups(samples: pa.Table, outcomes: Outcomes) -> list[Subgroup]:
    """By sex, age band, race and prior outcome; the samples with codes; and all but the negatives who leave early."""
    ages = samples["age"].to_numpy()
    ends_early = samples["follow_up_ends_early"].to_numpy()
    return [
        *_levels(samples, outcomes, "sex"),
        *sorted(_levels(samples, outcomes, "age_band"), key=lambda band: ages[band.members].min()),
        *_levels(samples, outcomes, "race"),
        *([] if samples["prior_outcome"].null_count else _levels(samples, outcomes, "prior_outcome")),
        Subgroup("codes", "has any codes", samples["codes"].to_numpy() > 0),
        Subgroup("follow_up", "without negatives whose follow-up ends early", outcomes.labels | ~ends_early),
    ]


def _levels(samples: pa.Table, outcomes: Outcomes, attribute: str) -> list[Subgroup]:
    """The commonest first, since an order by name would hint at the names that are withheld."""
    column, found = samples[attribute], []
    for level in column.unique().sort().to_pylist():
        members = pc.is_in(column, pa.array([level], column.type)).to_numpy()
        found.append(Subgroup(attribute, level_name(attribute, level, outcomes.patients(members)), members))
    return sorted(found, key=lambda subgroup: -outcomes.patients(subgroup.members))
