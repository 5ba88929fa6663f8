"""How much of an extract's codes a model knows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.pipeline.disclosure import Tagged, count
from ehrvec.pipeline.engine import Tree
from ehrvec.pipeline.features.fitted_features import Features
from ehrvec.pipeline.tokens import KINDS


def known_codes(samples: pa.Table, windows: pa.Table, features: Features) -> Tree:
    """For each kind and for all: the entries of the windows, and those in the vocabulary."""
    tokens = pc.list_flatten(windows["codes"])
    owners = samples["subject_id"].take(pc.index_in(windows["sample_id"], samples["sample_id"])).to_numpy()
    patient_of = np.unique(owners, return_inverse=True)[1].repeat(pc.list_value_length(windows["codes"]).to_numpy())
    known = pc.is_in(tokens, features.vocabulary["token"]).to_numpy()

    def counted(chosen: np.ndarray) -> Tagged:
        return count(int(chosen.sum()), int(np.count_nonzero(np.bincount(patient_of[chosen]))))

    kinds = {kind: pc.starts_with(tokens, kind).to_numpy() for kind in KINDS} | {"all": np.ones(len(tokens), bool)}
    return {kind: {"codes": counted(chosen), "known": counted(chosen & known)} for kind, chosen in kinds.items()}
