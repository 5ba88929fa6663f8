"""The planted conditions with their codes, drugs and risk weights, read from `catalogue.toml`."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict


class CodePair(NamedTuple):
    """One diagnosis or procedure in both revisions of the ICD, without dots."""

    icd9: str
    icd10: str


class Condition(BaseModel):
    """Codes and drugs that are planted together. The first diagnosis and the first drug belong to no other."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    risk: float
    diagnoses: tuple[CodePair, ...]
    procedures: tuple[CodePair, ...]
    cpt: tuple[str, ...]
    drugs: tuple[str, ...]


class ChronicCondition(Condition):
    """A condition that lasts, and is recorded at some of the patient's visits."""

    prevalence: float
    ageing: float


class AcuteEpisode(Condition):
    """The reason for one stay or emergency visit."""

    group: Literal["infection", "organ failure", "elective", "birth", "other"]
    frequency: float
    nights: int
    follows: tuple[str, ...]


class Catalogue(BaseModel):
    """All that is planted, and the background that is not."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    chronic: tuple[ChronicCondition, ...]
    acute: tuple[AcuteEpisode, ...]
    common_diagnoses: tuple[CodePair, ...]
    inpatient_drugs: tuple[str, ...]
    inpatient_cpt: tuple[str, ...]
    rare_drugs: tuple[str, ...]
    rare_drug_forms: tuple[str, ...]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The chronic conditions, then the acute episodes."""
        return (*self.chronic, *self.acute)

    def condition(self, name: str) -> Condition:
        """The condition of that name. Raises `KeyError` if there is none."""
        return {condition.name: condition for condition in self.conditions}[name]


@cache
def load_catalogue() -> Catalogue:
    """The catalogue that ships with the package."""
    text = files("ehrvec.pipeline.synth").joinpath("catalogue.toml").read_text(encoding="utf-8")
    return Catalogue.model_validate(tomllib.loads(text))
