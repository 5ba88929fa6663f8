"""How much of an extract's codes a model knows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ehrvec.pipeline.disclosure import Tagged, count, number, share_of
from ehrvec.pipeline.errors import CheckFailedError
from ehrvec.pipeline.training.exported import ModelInfo
from ehrvec.pipeline.features.fitted import Features
from ehrvec.pipeline.engine.manifest import Tree
from ehrvec.pipeline.engine.stage import Check
from ehrvec.pipeline.tokens import KINDS

LEAST_KNOWN = 0.2
ENOUGH = Check("model_knows_the_codes", "A frozen model knows at least a fifth of the codes in the windows.").only_if(
    lambda plan, table: plan.lineage["frozen_model"].statistics["info"]["model"] != "utilisation"
)
EVERY_KIND = Check(
    "model_knows_each_kind", "It knows each kind of code at least half as well as in training.", blocking=False
)
CHECKS = (ENOUGH, EVERY_KIND)


def known_codes(samples: pa.Table, windows: pa.Table, bundle: Features) -> Tree:
    """For each kind and for all: the entries of the windows, and those in the vocabulary."""
    tokens = pc.list_flatten(windows["codes"])
    owners = samples["subject_id"].take(pc.index_in(windows["sample_id"], samples["sample_id"])).to_numpy()
    patient_of = np.unique(owners, return_inverse=True)[1].repeat(pc.list_value_length(windows["codes"]).to_numpy())
    known = pc.is_in(tokens, bundle.vocabulary["token"]).to_numpy()

    def counted(chosen: np.ndarray) -> Tagged:
        return count(int(chosen.sum()), int(np.count_nonzero(np.bincount(patient_of[chosen]))))

    kinds = {kind: pc.starts_with(tokens, kind).to_numpy() for kind in KINDS} | {"all": np.ones(len(tokens), bool)}
    return {kind: {"codes": counted(chosen), "known": counted(chosen & known)} for kind, chosen in kinds.items()}


def known_shares(facts: Tree) -> Tree:
    return {kind: share_of(found["known"], found["codes"]) for kind, found in facts["known_codes"].items()}


def require_known(facts: Tree, info: ModelInfo) -> Tree:
    """Refuse an extract whose codes mean next to nothing to the model, and warn of a kind that is much less known."""
    here = {
        kind: number(found["known"]) / max(number(found["codes"]), 1) for kind, found in facts["known_codes"].items()
    }
    trained = {kind: share for kind, share in info.training["known_codes"].items() if isinstance(share, float)}
    if info.model != "utilisation" and here["all"] < min(LEAST_KNOWN, trained.get("all", 1) / 2):
        raise CheckFailedError(
            ENOUGH.name,
            f"The model knows {here['all']:.0%} of the codes in this extract's windows, so its scores would mean "
            "nothing. The two extracts use different vocabularies, such as MIMIC's codes and drug names against "
            "OMOP's concepts. Fit a model on data that is coded like this extract.",
        )
    poor = [KINDS[kind].lower() for kind in KINDS if here[kind] < trained.get(kind, 0) / 2]
    warning = f"This extract's {' and '.join(poor)} are missing, or far less known to the model than in training."
    return facts | {"warnings": {EVERY_KIND.name: warning} if poor else {}}
