"""An embedding as it was stored."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.embedding.search import Vectors
from ehrvec.pipeline.engine import Files
from ehrvec.pipeline.matrices import vector_rows
from ehrvec.pipeline.tokens import label


@dataclass(frozen=True)
class Vocabulary:
    """Its codes, commonest first."""

    tokens: list[str]
    names: list[str]
    patients: list[int]
    vectors: Vectors

    @classmethod
    def read(cls, embedding: Files) -> "Vocabulary":
        table = embedding.read(["token", "name", "patients", "vector"])
        tokens, names, patients = (table[column].to_pylist() for column in ("token", "name", "patients"))
        return cls(tokens, names, patients, vector_rows(table["vector"]))

    def of_kind(self, kind: str) -> NDArray[np.bool_]:
        return np.array([token.startswith(f"{kind}/") for token in self.tokens])

    def label(self, code: int) -> str:
        return label(self.tokens[code], self.names[code])
