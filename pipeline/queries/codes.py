"""Finding a code by what people type, and its nearest codes."""

import difflib
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from ehrvec.models.embedding.neighbours import nearest
from ehrvec.pipeline.analysis.similarity.vocabulary import Vocabulary
from ehrvec.pipeline.engine import Output, Tree
from ehrvec.pipeline.errors import EhrvecError
from ehrvec.pipeline.queries.builds import Build, Folder, frame
from ehrvec.pipeline.records import EmbeddingFit, ExtractRead
from ehrvec.pipeline.tokens import label

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["dx", "px", "rx"]
Which = Literal["treatment", "visit"]
COLUMNS = ("token", "name", "cosine", "patients")
_SUGGESTED = 5


class UnknownCodeError(EhrvecError):
    """The embedding has no vector for what was typed."""


def neighbours(
    out: Folder, code: str, kind: Kind | None = None, embedding: Which | None = None, top: int = 10
) -> "pd.DataFrame":
    """The codes nearest to one, by cosine, each with the number of training patients who have it.

    Args:
        out: An output folder.
        code: A token, a bare code such as 401.9, or a name, in any letter case.
        kind: Keep only diagnoses (`dx`), procedures (`px`) or drugs (`rx`).
        embedding: By default the treatment embedding, or the visit embedding for what only that one has.
        top: How many to return.
    """
    return frame(nearest_codes(out, code, kind, embedding, top)["neighbours"], COLUMNS)


def nearest_codes(out: Folder, code: str, kind: Kind | None, embedding: Which | None, top: int) -> Tree:
    if top < 1 or kind not in (None, "dx", "px", "rx") or embedding not in (None, "treatment", "visit"):
        raise EhrvecError("top must be at least 1, kind one of dx, px and rx, and embedding treatment or visit.")
    build, refusals = Build.of(out), []
    built = [which for which in ("treatment", "visit") if build.has(f"{which}_embeddings")]
    for which in [embedding] if embedding else built or ["visit"]:
        asset = f"{which}_embeddings"
        outputs = build.open(asset, "glossary")
        vocabulary = build.once(asset, partial(Vocabulary.read, outputs[asset].table()))
        try:
            at = find_code(str(code), vocabulary, outputs[asset], outputs["glossary"])
        except UnknownCodeError as refusal:
            refusals.append(refusal)
            continue
        order, cosines = nearest(vocabulary.vectors, at, vocabulary.of_kind(kind) if kind else None)
        if not len(order):
            refusals.insert(0, UnknownCodeError(f"The {which} embedding has no other codes of the kind {kind}."))
            continue
        tokens, names, patients = vocabulary.tokens, vocabulary.names, vocabulary.patients
        found = [
            {"token": tokens[other], "name": names[other], "cosine": float(cosine), "patients": patients[other]}
            for other, cosine in zip(order[:top], cosines, strict=False)
        ]
        asked = {"token": vocabulary.tokens[at], "name": vocabulary.names[at], "embedding": which}
        return asked | {"synthetic": ExtractRead.of(outputs).synthetic, "neighbours": found}
    raise refusals[0]


def find_code(text: str, vocabulary: Vocabulary, embedding: Output, glossary: Output, kind: Kind | None = None) -> int:
    """The one code of the vocabulary that `text` means. Otherwise an error says what it could mean."""
    among = np.flatnonzero(vocabulary.vectors.any(axis=1) & (vocabulary.of_kind(kind) if kind else True)).tolist()
    tokens, names = [vocabulary.tokens[at] for at in among], [vocabulary.names[at] for at in among]
    matches = _matches(text, tokens, names)
    if len(matches) == 1:
        return int(among[matches[0]])
    if matches:
        meanings = "; ".join(f"{tokens[at]} ({names[at]})" for at in matches[:10])
        raise EhrvecError(f"{text!r} could be any of: {meanings}. Give the token.")

    which = embedding.name.removesuffix("_embeddings")
    recorded = glossary.table().read(["token", "name"]).to_pydict()
    if _matches(text, recorded["token"], recorded["name"]):
        holds = (
            "Only drugs can be listed."
            if kind
            else "The treatment embedding holds drugs and diagnosis categories, such as 401."
            if which == "treatment"
            else ""
        )
        cause = (
            f"{text!r} is in the extract, but has no vector in the {which} embedding. A code needs "
            f"{EmbeddingFit.of(embedding).minimum_patients} training patients. {holds}"
        )
    else:
        cause = f"There is no code {text!r} in this extract."
    near = _near_misses(text, tokens, names)
    raise UnknownCodeError(cause.strip() + (f" Did you mean: {'; '.join(near)}?" if near else ""))


def _plain(text: str) -> str:
    # word2vec's format has _ for a space.
    return " ".join(text.casefold().replace("_", " ").split())


def _matches(text: str, tokens: list[str], names: list[str]) -> list[int]:
    """By token, or failing that by bare code, name or label."""
    typed = _plain(text)
    spellings = {typed, typed.replace(".", "")}
    by_token = [at for at, token in enumerate(tokens) if _plain(token) in spellings]
    return by_token or [
        at
        for at, (token, name) in enumerate(zip(tokens, names, strict=True))
        if _plain(token.split("/", 2)[2]) in spellings or typed in (_plain(name), _plain(label(token, name)))
    ]


def _near_misses(text: str, tokens: list[str], names: list[str]) -> list[str]:
    """The commonest codes that hold the text, and then those that are spelled like it."""
    typed = _plain(text.split("/", 2)[-1] if text[2:3] == "/" else text)
    labels = {_plain(label(token, name)): label(token, name) for token, name in zip(tokens, names, strict=True)}
    holding = [plain for plain in labels if typed and (typed in plain or typed.replace(".", "") in plain)]
    # A misspelled first word is the commonest miss, and a long name would hide it from a comparison of wholes.
    beginnings = {" ".join(plain.split()[: len(typed.split())]): plain for plain in reversed(labels)}
    alike = [beginnings[found] for found in difflib.get_close_matches(typed, beginnings, _SUGGESTED, 0.75)]
    return [labels[plain] for plain in dict.fromkeys(holding + alike)][:_SUGGESTED]
