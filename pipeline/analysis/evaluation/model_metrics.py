"""One model's figures on the test samples, as means over its repeats."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.calibration import mean_risks
from ehrvec.models.statistics.decisions import at_thresholds, classification
from ehrvec.models.statistics.estimates import Draws
from ehrvec.models.statistics.ranking import auroc, auroc_within_folds, precision
from ehrvec.models.statistics.recalibration import recalibration
from ehrvec.models.statistics.weights import Floats, Measure, combined
from ehrvec.pipeline.analysis.evaluation.curves import curves
from ehrvec.pipeline.analysis.evaluation.scored import Basis, Scored
from ehrvec.pipeline.analysis.evaluation.subgroups import Subgroup
from ehrvec.pipeline.analysis.intervals import tagged
from ehrvec.pipeline.disclosure import for_rates
from ehrvec.pipeline.engine import Tree

IN_SUBGROUPS = ("auroc", "sensitivity", "specificity", "observed", "mean_predicted")

Found = tuple[Floats, Basis]
"""One repeat's point estimate and draws of a metric, with what it rests on."""


@dataclass(frozen=True)
class Measured:
    metrics: Tree
    subgroups: list[Tree]
    net_benefit: list[Tree]
    curves: Tree
    auroc: Draws


def measure_model(
    repeats: Iterable[Scored], subgroups: Sequence[Subgroup], thresholds: Floats, bootstrap: Bootstrap
) -> Measured:
    """Curves are those of the first repeat, because the curve of the mean risk would be an ensemble's."""
    metrics, benefits = [], []
    drawn: Tree = {}
    for scored in repeats:
        drawn = drawn or curves(scored, bootstrap)
        metrics.append(_metrics(scored, subgroups, bootstrap))
        benefits.append(net_benefit(scored, thresholds, bootstrap))
    overall, *within = (
        {name: over_repeats([repeat[name] for repeat in part]) for name in part[0]}
        for part in zip(*metrics, strict=True)
    )
    return Measured(
        overall,
        [{name: part[name] for name in IN_SUBGROUPS} for part in within],
        [over_repeats(at_threshold) for at_threshold in zip(*benefits, strict=True)],
        drawn,
        Draws.of(repeat[0]["auroc"][0] for repeat in metrics),
    )


def over_repeats(repeats: Sequence[Found]) -> Tree:
    """The mean over repeats, which rests on as few patients as any of them does."""
    values, bases = zip(*repeats, strict=True)
    groups, shared_as = zip(*bases, strict=True)
    return tagged(Draws.of(values), sum(groups, ()), None if None in shared_as else float(np.mean(shared_as)))


def net_benefit(scored: Scored, thresholds: Floats, bootstrap: Bootstrap) -> list[Found]:
    outcomes = scored.outcomes
    everyone = np.ones(len(scored.risks), bool)
    (values,) = bootstrap.run([(everyone, at_thresholds(outcomes.labels, scored.risks, thresholds))])
    found = []
    for benefit, threshold in zip(values["net_benefit"], thresholds, strict=True):
        flagged = scored.risks >= threshold
        true, false = (for_rates((flagged & kind).sum()) for kind in (outcomes.labels, ~outcomes.labels))
        shared_as = (true - false * threshold / (1 - threshold)) / for_rates(len(flagged))
        found.append((benefit, Basis(outcomes.classes(flagged), shared_as)))
    return found


def _metrics(scored: Scored, subgroups: Sequence[Subgroup], bootstrap: Bootstrap) -> list[dict[str, Found]]:
    """Of all samples, and then of each subgroup."""
    members = [np.ones(len(scored.risks), bool), *(subgroup.members for subgroup in subgroups)]
    parts = [scored[chosen] for chosen in members]
    measures = [_basic(part) for part in parts]
    pair = scored.outcomes.labels, scored.risks
    measures[0] = combined(measures[0], precision(*pair), recalibration(*pair))
    if scored.folds is not None:
        measures[0] = combined(measures[0], auroc_within_folds(*pair, scored.folds))
    found = bootstrap.run(list(zip(members, measures, strict=True)))
    return [
        {name: (values, bases[name]) for name, values in metrics.items()}
        for metrics, bases in zip(found, map(Scored.bases, parts), strict=True)
    ]


def _basic(scored: Scored) -> Measure:
    labels = scored.outcomes.labels
    return combined(
        auroc(labels, scored.risks), classification(labels, scored.flagged), mean_risks(labels, scored.risks)
    )
