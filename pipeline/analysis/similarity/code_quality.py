"""Whether an embedding puts related codes together, and whether another seed would give the same neighbours."""

import numpy as np
import pyarrow.compute as pc

from ehrvec.models.embedding.neighbours import neighbour_overlap, same_group_share
from ehrvec.pipeline.disclosure import count, figure
from ehrvec.pipeline.engine import Files, Tree, Work
from ehrvec.pipeline.matrices import vector_rows
from ehrvec.pipeline.tokens import KINDS
from ehrvec.pipeline.training.corpora import EmbeddingInputs

NEIGHBOURS = 10


def measure_codes(work: Work, name: str, embedding: Files, inputs: EmbeddingInputs, other_seed: int) -> Tree:
    vocabulary = embedding.read()
    patients = vocabulary["patients"][0].as_py()
    same_group = {}
    for kind in KINDS:
        grouped = vocabulary.filter(pc.starts_with(pc.field("token"), kind) & pc.field("group_source").is_valid())
        groups = np.unique(grouped["group_token"].to_pylist(), return_inverse=True)[1]
        share, pairs = same_group_share(vector_rows(grouped["vector"]), groups)
        if pairs:
            theirs = grouped["patients"][0].as_py()
            same_group[kind] = {"pairs": count(pairs, theirs), "share": figure(share, theirs)}
    again = inputs.vectors(work, vocabulary, other_seed)
    overlap = neighbour_overlap(vector_rows(vocabulary["vector"]), again, NEIGHBOURS)
    return {"codes": {name: {"same_group": same_group, "stability": figure(overlap, patients)}}}
