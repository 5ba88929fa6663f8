"""The synthetic extract's OMOP vocabulary. Its ids start at 2 billion, in the range that the CDM leaves to a site."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from ehrvec.pipeline.synth import icd
from ehrvec.pipeline.synth.codebook import flattened, load_codebook
from ehrvec.pipeline.synth.csv_folder import CsvFolder
from ehrvec.pipeline.synth.draws import Array

_NAME_WIDTH = 255


@dataclass(frozen=True)
class Concepts:
    """One domain's concepts, in the order in which records number their items."""

    domain: str
    ids: Array
    codes: pa.Array
    vocabularies: list[str]
    names: list[str]


@dataclass(frozen=True)
class SyntheticVocabulary:
    diagnoses: Concepts
    procedures: Concepts
    cpt: Concepts
    drugs: Concepts


@cache
def load_vocabulary() -> SyntheticVocabulary:
    book = load_codebook()
    diagnoses = [
        (icd.dotted(code, "diagnosis", version), f"ICD{version}CM", icd.titles("diagnosis", version)[code])
        for code, version in flattened(book.diagnoses.items)
    ]
    procedures = [
        (
            icd.dotted(code, "procedure", version),
            "ICD9Proc" if version == 9 else "ICD10PCS",
            icd.titles("procedure", version)[code],
        )
        for code, version in flattened(book.procedures.items)
    ]
    # CPT's own descriptions are under the AMA's licence.
    cpt = [(code, "CPT4", f"CPT {code}") for code in book.cpt.items]
    drugs = [(name, "Local drug", name) for name in book.drugs.items]
    return SyntheticVocabulary(
        diagnoses=_concepts("Condition", 2_000_000_001, diagnoses),
        procedures=_concepts("Procedure", 2_000_100_001, procedures),
        cpt=_concepts("Procedure", 2_000_200_001, cpt),
        drugs=_concepts("Drug", 2_000_300_001, drugs),
    )


def write_concepts(folder: CsvFolder) -> None:
    vocabulary = load_vocabulary()
    unmatched = _concepts("Metadata", 0, [("No matching concept", "None", "No matching concept")])
    for concepts in (unmatched, vocabulary.diagnoses, vocabulary.procedures, vocabulary.cpt, vocabulary.drugs):
        columns = {
            "concept_id": concepts.ids,
            "concept_name": [name[:_NAME_WIDTH] for name in concepts.names],
            "domain_id": concepts.domain,
            "vocabulary_id": concepts.vocabularies,
            "concept_class_id": "Undefined",
            "standard_concept": None,
            "concept_code": concepts.codes,
            "valid_start_date": "1970-01-01",
            "valid_end_date": "2099-12-31",
            "invalid_reason": None,
        }
        folder.append("concept", columns, quoted=True)


def _concepts(domain: str, first_id: int, rows: list[tuple[str, str, str]]) -> Concepts:
    codes, vocabularies, names = (list(column) for column in zip(*rows, strict=True))
    return Concepts(domain, first_id + np.arange(len(rows)), pa.array(codes), vocabularies, names)
