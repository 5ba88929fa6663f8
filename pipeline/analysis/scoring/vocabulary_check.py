"""Refusing to apply an exported model to codes that it does not know."""

from dataclasses import replace

from ehrvec.models.registry import model_title
from ehrvec.models.samples import SCORES
from ehrvec.pipeline.disclosure import number
from ehrvec.pipeline.engine import Check, Output, Plan, Stage, Tree, Work
from ehrvec.pipeline.errors import CheckFailedError, EhrvecError
from ehrvec.pipeline.records import FeatureCounts, ScoreCounts
from ehrvec.pipeline.tokens import KINDS
from ehrvec.pipeline.training.exported import FrozenModel

LEAST_KNOWN = 0.2
ENOUGH = Check("model_knows_the_codes", "A frozen model knows at least a fifth of the codes in the windows.").only_if(
    lambda plan, table: FrozenModel.of(plan).info.model not in ("utilisation", *SCORES)
)
EVERY_KIND = Check(
    "model_knows_each_kind", "It knows each kind of code at least half as well as in training.", blocking=False
)


def for_frozen_model(features: Stage) -> Stage:
    """The stage of the features, with these checks."""
    deps = tuple(dict.fromkeys([*features.deps, "frozen_model"]))
    return replace(features, deps=deps, checks=(ENOUGH, EVERY_KIND), validate=_require_known)


def _require_known(plan: Plan, work: Work, features: Output) -> Tree:
    counts, info = FeatureCounts.of(features).known_codes, FrozenModel.of(plan).info
    here = {kind: number(found["known"]) / max(number(found["codes"]), 1) for kind, found in counts.items()}
    trained = {kind: share for kind, share in info.training["known_codes"].items() if isinstance(share, float)}
    scores = next(output for name, output in plan.items() if name.endswith(ScoreCounts.asset))
    if info.model in SCORES and not ScoreCounts.of(scores).mostly_icd:
        raise EhrvecError(
            f"{model_title(info.model)} reads ICD codes, and this extract records its diagnoses otherwise."
        )
    if ENOUGH.applies(plan, features) and here["all"] < min(LEAST_KNOWN, trained.get("all", 1) / 2):
        raise CheckFailedError(
            ENOUGH.name,
            f"The model knows {here['all']:.0%} of the codes in this extract's windows, so its scores would mean "
            "nothing. The two extracts use different vocabularies, such as billing codes and drug names against "
            "standard concepts. Fit a model on data that is coded like this extract.",
        )
    poor = [KINDS[kind].lower() for kind in KINDS if here[kind] < trained.get(kind, 0) / 2]
    warning = f"This extract's {' and '.join(poor)} are missing, or far less known to the model than in training."
    return EVERY_KIND.warning(warning if poor else None)
