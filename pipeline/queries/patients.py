"""The most similar other patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from ehrvec.models.embedding.search import Vectors
from ehrvec.pipeline.analysis.similarity.stored import StoredVectors
from ehrvec.pipeline.analysis.similarity.vocabulary import Vocabulary
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build, Folder, as_date, frame
from ehrvec.pipeline.queries.codes import find_code
from ehrvec.pipeline.records import ExtractRead
from ehrvec.pipeline.tokens import label

if TYPE_CHECKING:
    import pandas as pd

By = Literal["treatment", "patient2vec"]
COLUMNS = ("rank", "subject_id", "day", "cosine", "diagnoses", "shared_drugs", "query_only_drugs", "hit_only_drugs")
_TABLES = {"treatment": ("treatment_vectors", "day"), "patient2vec": ("patient_vectors", "index_date")}


@dataclass(frozen=True)
class Query:
    """A patient's day; with `stay`, the whole stay that holds it; without a day, their latest stay; or some drugs."""

    patient: int | str | None = None
    day: date | str | None = None
    stay: bool = False
    drugs: Sequence[str] = ()


@dataclass(frozen=True)
class _Asked:
    vector: Vectors
    drugs: set[str]
    described: Tree
    subject_id: int | None = None


def similar(
    out: Folder,
    patient: int | str | None = None,
    day: date | str | None = None,
    *,
    stay: bool = False,
    drugs: Sequence[str] = (),
    by: By = "treatment",
    top: int = 5,
) -> "pd.DataFrame":
    """The other patients most like one `Query`, each with their closest day. For many, use `PatientSearch`."""
    build = Build.of(out)
    search = build.once((PatientSearch, by), lambda: PatientSearch(build, by))
    return search.search([Query(patient, day, stay, drugs)], top).drop(columns="query")


class PatientSearch:
    """A build's vectors, loaded once: of patient-days by their treatment, or of patients by Patient2Vec."""

    def __init__(self, out: Folder, by: By = "treatment") -> None:
        if by not in _TABLES:
            raise EhrvecError(f"by must be treatment or patient2vec, not {by!r}.")
        self.by = by
        asset, self._day = _TABLES[by]
        build = Build.of(out)
        self._outputs, self._ids = build.open(asset, "glossary"), build.ids
        self.stored = StoredVectors(self._outputs[asset].table())
        self.synthetic: bool = ExtractRead.of(self._outputs).synthetic

    def search(self, queries: Sequence[Query], top: int = 5) -> "pd.DataFrame":
        """One row a query and hit. `query` is the query's position."""
        answers = self.answers(queries, top)
        return frame(
            [{"query": at} | hit for at, answer in enumerate(answers) for hit in answer["hits"]], ["query", *COLUMNS]
        )

    def answers(self, queries: Sequence[Query], top: int) -> list[Tree]:
        """For each query, what it was taken to mean, and its hits."""
        if top < 1:
            raise EhrvecError("top must be at least 1.")
        if not queries:
            return []
        asked = [self._of_drugs(query) if query.drugs else self._of_patient(query) for query in queries]
        found = self.stored.index.search(
            np.stack([one.vector for one in asked]), top, [one.subject_id for one in asked]
        )
        numbers = [int(row) for hits in found for row in hits.rows]
        rows = iter(self.stored.rows(numbers, ["subject_id", self._day, "drugs", "diagnosis_codes"]))
        return [
            {
                "query": one.described,
                "hits": [self._hit(one, rank, cosine, next(rows)) for rank, cosine in enumerate(hits.scores, 1)],
            }
            for one, hits in zip(asked, found, strict=True)
        ]

    def _hit(self, asked: _Asked, rank: int, cosine: float, row: Tree) -> Tree:
        theirs = set(row["drugs"])
        lists = row["diagnosis_codes"], asked.drugs & theirs, asked.drugs - theirs, theirs - asked.drugs
        patient = self._ids.shown(row["subject_id"])
        values = rank, patient, row[self._day], min(float(cosine), 1.0), *map(self._labels, lists)
        return dict(zip(COLUMNS, values, strict=True))

    def _labels(self, tokens: Sequence[str] | set[str]) -> list[str]:
        return sorted(label(token, self._names[token]) for token in tokens)

    @cached_property
    def _names(self) -> dict[str, str]:
        columns = self._outputs["glossary"].table().read(["token", "name"]).to_pydict()
        return dict(zip(columns["token"], columns["name"], strict=True))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.read(self._outputs["treatment_embeddings"].table())

    def _of_drugs(self, query: Query) -> _Asked:
        if query.patient is not None or query.day or query.stay or self.by != "treatment":
            raise EhrvecError(
                "A list of drugs stands alone: it has no patient, day or stay, and no Patient2Vec vector."
            )
        vocabulary, sources = self._vocabulary, (self._outputs["treatment_embeddings"], self._outputs["glossary"])
        typed = [query.drugs] if isinstance(query.drugs, str) else query.drugs
        codes = sorted({find_code(drug, vocabulary, *sources, kind="rx") for drug in typed})
        drugs = {vocabulary.tokens[at] for at in codes}
        return _Asked(vocabulary.vectors[codes].mean(axis=0), drugs, {"drugs": self._labels(drugs)})

    def _of_patient(self, query: Query) -> _Asked:
        if query.patient is None:
            raise EhrvecError("Give a patient, or a list of drugs.")
        if self.by == "patient2vec" and (query.day or query.stay):
            raise EhrvecError("A Patient2Vec vector is of a patient's latest sample. Leave out the day and the stay.")
        subject_id = self._ids.number(query.patient)
        numbers: Sequence[int] = self.stored.index.patients.rows_of(subject_id)
        if not numbers:
            self._ids.known(query.patient)
            cause = "no day with a known drug" if self.by == "treatment" else "no sample in the cohort"
            raise EhrvecError(f"That patient has {cause}, and so no vector.")
        if self.by == "treatment":
            numbers = self._days(query, numbers)
        rows = self.stored.rows(numbers, [self._day, "drugs", "diagnosis_codes", "vector"])
        drugs = {drug for row in rows for drug in row["drugs"]}
        described: Tree = {"subject_id": self._ids.shown(subject_id)}
        described |= {"first_day": rows[0][self._day], "last_day": rows[-1][self._day]}
        described |= {"diagnoses": self._labels(rows[-1]["diagnosis_codes"]), "drugs": self._labels(drugs)}
        return _Asked(np.mean([row["vector"] for row in rows], axis=0, dtype=np.float32), drugs, described, subject_id)

    def _days(self, query: Query, numbers: Sequence[int]) -> list[int]:
        """The rows of the day or the stay that is asked for. The days of one stay are all known on its last."""
        days = self.stored.rows(numbers, ["day", "known_on", "in_stay"])
        if query.day is None:
            chosen = max(days, key=lambda row: (row["in_stay"], row["day"]))
        else:
            wanted = as_date(query.day)
            chosen = min(days, key=lambda row: abs(row["day"] - wanted))
            if chosen["day"] != wanted:
                raise EhrvecError(
                    f"That patient has no treatment vector on {wanted}: it is no day of a stay or of a new drug, or no "
                    f"drug of that day is known. Their nearest day with one is {chosen['day']}."
                )
        if query.stay and not chosen["in_stay"]:
            raise EhrvecError(f"That patient was not in hospital on {chosen['day']}. Ask for the day, not the stay.")
        key = "day" if query.day and not query.stay else "known_on"
        return [number for number, row in zip(numbers, days, strict=True) if row[key] == chosen[key]]
