"""Which model is best, by validation patients, and how far it leads on test patients."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from ehrvec.models.statistics.estimates import Draws
from ehrvec.models.statistics.ranking import auroc_within_folds
from ehrvec.models.statistics.weights import unweighted
from ehrvec.pipeline.analysis.evaluation.scored import RISK, Outcomes
from ehrvec.pipeline.analysis.intervals import Groups, tagged
from ehrvec.pipeline.disclosure import NOT_ESTIMABLE, Tagged, exact, figure
from ehrvec.pipeline.engine import Files, Tree

RESULTS = "results.json"
"""The file of the asset `evaluation` that has all its figures, still tagged."""
FEWEST_OUTCOMES = 100
"""Among test patients, for figures that can rank models."""


def validation_auroc(repeats: Sequence[Files]) -> Tagged:
    """A model's mean over its repeats."""
    values = []
    groups: Groups = ()
    for files in repeats:
        rows = files.read(["subject_id", "fold", "boolean_value", RISK], split="validation")
        outcomes = Outcomes.of(rows["subject_id"], rows["boolean_value"])
        measure = auroc_within_folds(outcomes.labels, rows[RISK].to_numpy(), rows["fold"].fill_null(0).to_numpy())
        values.append(float(unweighted(measure, len(rows))["auroc_within_folds"]))
        groups += outcomes.classes()
    return figure(None if np.isnan(values).any() else fmean(values), *groups)


def gap(aurocs: Mapping[str, Draws], model: str | None, other: str | None, classes: Groups) -> Tree | None:
    """`model`'s test AUROC minus `other`'s, on the same draws. None unless they are two models that were measured."""
    if model is None or other is None or model == other or not {model, other} <= aurocs.keys():
        return None
    return tagged(aurocs[model] - aurocs[other], classes)


def verdict(validation: Mapping[str, Tagged], aurocs: Mapping[str, Draws], classes: Groups) -> Tree:
    """Of models that tie on validation, the first by name is ranked higher."""
    known = {model: value for model, value in exact(dict(validation)).items() if value != NOT_ESTIMABLE}
    ranked = sorted(known.keys() & aurocs.keys(), key=lambda model: (-known[model], model))
    best, runner_up = [*ranked, None, None][:2]
    return {
        "validation_auroc": dict(validation),
        "best": best,
        "runner_up": runner_up,
        "gap_to_runner_up": gap(aurocs, best, runner_up, classes),
        "gaps": {other: gap(aurocs, best, other, classes) for other in ranked[1:]},
        "gap_to_utilisation": gap(aurocs, best, "utilisation", classes),
    }


def featured(results: Tree) -> str:
    """The model to take where there is room for one: the best, or without a best the first."""
    return str(results["verdict"]["best"] or next(iter(results["models"])))
