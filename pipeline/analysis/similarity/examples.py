"""What Ormandy et al. show of their embedding, for this extract: neighbours, a map, and admissions compared."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.embedding.neighbours import nearest
from ehrvec.models.embedding.search import unit_rows
from ehrvec.pipeline.analysis.similarity.published import PUBLISHED
from ehrvec.pipeline.analysis.similarity.vocabulary import Vocabulary
from ehrvec.pipeline.database import connect
from ehrvec.pipeline.disclosure import FEWEST_PATIENTS, Tagged, code, figure, public, row
from ehrvec.pipeline.engine import Files, Tree, Work
from ehrvec.pipeline.matrices import token_matrix
from ehrvec.pipeline.tokens import label
from ehrvec.sql import Sql

_DAYS, _DRUGS = Sql("analysis/similarity/admitted_days"), Sql("analysis/similarity/admission_drugs")
LISTED, MAPPED, COMPARED, PAIRS_SHOWN = 8, 12, 40, 5


def show_codes(work: Work, name: str, embedding: Files) -> Tree:
    vocabulary = Vocabulary.read(embedding)
    drugs, learned = vocabulary.of_kind("rx"), vocabulary.vectors.any(axis=1)
    second = "rx" if drugs.any() else "px"

    def commonest(kind: str, most: int) -> list[int]:
        return [int(at) for at in np.flatnonzero(vocabulary.of_kind(kind) & learned)[:most]]

    return {
        "examples": {
            "embedding": name,
            "drug_neighbours": [_neighbours(vocabulary, at, drugs) for at in commonest("rx", LISTED)],
            "joint_neighbours": [
                _neighbours(vocabulary, at, None) for at in commonest("dx", LISTED) + commonest(second, LISTED)
            ],
            "map": _map(vocabulary, commonest("dx", MAPPED) + commonest(second, MAPPED)),
            "published": _published(vocabulary),
        }
    }


def _named(vocabulary: Vocabulary, at: int) -> Tagged:
    return code(vocabulary.label(at), vocabulary.patients[at])


def _neighbours(vocabulary: Vocabulary, at: int, among: NDArray[np.bool_] | None) -> Tree:
    order, cosines = nearest(vocabulary.vectors, at, among)
    listed = [
        {
            "code": _named(vocabulary, other),
            "cosine": figure(cosine, vocabulary.patients[at], vocabulary.patients[other]),
        }
        for other, cosine in zip(order[:3], cosines, strict=False)
    ]
    return row({"code": _named(vocabulary, at), "neighbours": listed}, vocabulary.patients[at])


def _map(vocabulary: Vocabulary, chosen: list[int]) -> list[Tree]:
    """The first two principal components of these codes' unit vectors."""
    if len(chosen) < 3:
        return []
    units = unit_rows(vocabulary.vectors[chosen])
    everyone = max(vocabulary.patients)
    left, sizes, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    return [
        row(
            {
                "code": _named(vocabulary, at),
                "kind": vocabulary.tokens[at][:2],
                "x": figure(x, vocabulary.patients[at], everyone),
                "y": figure(y, vocabulary.patients[at], everyone),
            },
            vocabulary.patients[at],
        )
        for at, (x, y) in zip(chosen, left[:, :2] * sizes[:2], strict=True)
    ]


def _published(vocabulary: Vocabulary) -> list[Tree]:
    """Each published pair whose codes are both here, with the second's rank among the first's neighbours."""
    drugs, rows = vocabulary.of_kind("rx"), []
    for table, entries in PUBLISHED.items():
        for entry, neighbours in entries.items():
            for published_rank, neighbour in enumerate(neighbours, 1):
                first, second = _counterpart(vocabulary, entry), _counterpart(vocabulary, neighbour)
                if first is None or second is None or first == second:
                    continue
                order, _ = nearest(vocabulary.vectors, first, drugs if table == 3 else None)
                patients = min(vocabulary.patients[first], vocabulary.patients[second])
                rank = f"{order.tolist().index(second) + 1} of {len(order):,}"
                matched = {"entry": _named(vocabulary, first), "neighbour": _named(vocabulary, second)}
                pair = {"table": public(table), "entry": entry, "neighbour": neighbour}
                here = {"published_rank": public(published_rank), "here": matched | {"rank": code(rank, patients)}}
                rows.append(row(pair | here, patients))
    return rows


def _counterpart(vocabulary: Vocabulary, published: str) -> int | None:
    """The ICD-9 category, the drug of that name, or else the commonest whose name only adds or lacks last words."""
    wanted = f"{published.lower()} "
    exact, near = [], []
    for at, (token, name) in enumerate(zip(vocabulary.tokens, vocabulary.names, strict=True)):
        drug = f"{name.lower()} " if token.startswith("rx/") else "?"
        if token == f"dx/ICD9CM/{published}" or drug == wanted:
            exact.append(at)
        elif not published.isdigit() and (drug.startswith(wanted) or wanted.startswith(drug)):
            near.append(at)
    return next((at for at in exact + near if vocabulary.vectors[at].any()), None)


def compare_admissions(work: Work, tables: dict[str, Files], embedding: Files) -> Tree:
    """Principal diagnoses, by the cosine between the mean treatment vectors of the patients admitted with each."""
    with connect(work, tables, most_categories=COMPARED) as database:
        database.create(_DAYS)
        admitted = database.arrow(_DRUGS)
    vocabulary, patients = Vocabulary.read(embedding), admitted["patients"].to_pylist()
    weights = token_matrix(admitted["drugs"], embedding.read(["token"])["token"].combine_chunks(), admitted["weights"])
    means = unit_rows(weights @ vocabulary.vectors)
    names = [label(one["token"], one["name"]) for one in admitted.select(["token", "name"]).to_pylist()]

    # Where enough categories may be shared, both copies of the report list the same pairs.
    shareable = sum(theirs >= FEWEST_PATIENTS for theirs in patients)
    compared = shareable if shareable >= PAIRS_SHOWN else sum(theirs >= 2 for theirs in patients)
    pairs = sorted(combinations(range(compared), 2), key=lambda pair: -float(means[pair[0]] @ means[pair[1]]))
    rows = [
        row(
            {
                "first": code(names[first], patients[first]),
                "second": code(names[second], patients[second]),
                "cosine": figure(means[first] @ means[second], patients[first], patients[second]),
            },
            min(patients[first], patients[second]),
        )
        for first, second in pairs
    ]
    shown = min(PAIRS_SHOWN, len(rows) // 2)
    return {"admissions": {"most_similar": rows[:shown], "least_similar": rows[::-1][:shown]}} if shown else {}
