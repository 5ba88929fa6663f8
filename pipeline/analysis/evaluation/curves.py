"""ROC, precision-recall and calibration curves of one fit, cut so that they are fit to share.

The risks are cut into a few dozen steps, and neighbouring steps are merged until each holds enough patients of both
classes. The other cuts stay in the curve, tagged with the few patients that they would single out, so the exact copy
shows every point and the shared copy only those of the merged steps.
"""

from itertools import pairwise

import numpy as np

from ehrvec.models.statistics.bootstrap import Bootstrap
from ehrvec.models.statistics.calibration import calibration_bins
from ehrvec.models.statistics.decisions import at_thresholds, bands
from ehrvec.models.statistics.estimates import Draws
from ehrvec.models.statistics.weights import Floats, unweighted
from ehrvec.pipeline.analysis.evaluation.scored import Scored
from ehrvec.pipeline.analysis.intervals import tagged
from ehrvec.pipeline.disclosure import FEWEST_FOR_RATES, count, figure, rounded_ratio, row
from ehrvec.pipeline.engine import Tree

MOST_STEPS = 40
MOST_BINS, FEWEST_BINS, BINS_IF_FEW = 10, 3, 5


class _Steps:
    """Bands of risk, highest first, of about equal length along the ROC curve. Cut `i` has `i` steps above it."""

    def __init__(self, scored: Scored) -> None:
        self.outcomes = scored.outcomes
        labels = scored.outcomes.labels
        lengths = np.where(labels, 1 / labels.sum(), 1 / (~labels).sum())
        shares = np.linspace(0, 1, MOST_STEPS + 1)[1:]
        self.floors: Floats = -np.unique(np.quantile(-scored.risks, shares, weights=lengths, method="inverted_cdf"))
        self.step_of = bands(scored.risks, self.floors)
        self.last = len(self.floors)

    def fewest(self, start: int, stop: int) -> int:
        """The patients of the smaller class between two cuts."""
        return min(self.outcomes.classes((start <= self.step_of) & (self.step_of < stop)))

    def merged(self) -> list[int]:
        """The cuts that may be shared, both ends among them."""
        cuts = [0]
        for cut in range(1, self.last):
            if min(self.fewest(cuts[-1], cut), self.fewest(cut, self.last)) >= FEWEST_FOR_RATES:
                cuts.append(cut)
        return [*cuts, self.last]

    def evenly(self, cuts: list[int], parts: int) -> list[int]:
        """Those of `cuts` that come nearest to dividing the samples into equal parts."""
        above = np.append(0, np.bincount(self.step_of).cumsum())[cuts]
        return sorted({cuts[abs(above - wanted).argmin()] for wanted in np.linspace(0, above[-1], parts + 1)})


def curves(scored: Scored, bootstrap: Bootstrap) -> Tree:
    """The `points` of the ROC and precision-recall curves, and the `calibration` bins. With one class, neither."""
    if not all(scored.outcomes.classes()):
        return {"points": [], "calibration": []}
    steps = _Steps(scored)
    shared = steps.merged()
    return {"points": _points(scored, steps, shared), "calibration": _bins(scored, steps, shared, bootstrap)}


def _points(scored: Scored, steps: _Steps, shared: list[int]) -> list[Tree]:
    rates = unweighted(at_thresholds(scored.outcomes.labels, scored.risks, steps.floors), len(scored.risks))
    labels, points = scored.outcomes.labels, []
    for cut in range(1, steps.last + 1):
        patients = steps.fewest(max(other for other in shared if other < cut), cut)
        if cut < steps.last:
            patients = min(patients, steps.fewest(cut, min(other for other in shared if other > cut)))
        above = labels[steps.step_of < cut]
        shared_as = {
            "false_positive_rate": rounded_ratio((~above).sum(), (~labels).sum()),
            "true_positive_rate": rounded_ratio(above.sum(), labels.sum()),
            "precision": rounded_ratio(above.sum(), len(above)),
        }
        point = {name: figure(rates[name][cut - 1], patients, shared_as=value) for name, value in shared_as.items()}
        points.append(row(point, patients))
    return points


def _bins(scored: Scored, steps: _Steps, shared: list[int], bootstrap: Bootstrap) -> list[Tree]:
    # Bins end where the shared ROC curve has points, so the two together single out no smaller band than either.
    cuts = steps.evenly(shared, MOST_BINS)
    if too_few := len(cuts) <= FEWEST_BINS:
        cuts = steps.evenly(list(range(steps.last + 1)), BINS_IF_FEW)
    floors = steps.floors[np.array(cuts[1:]) - 1]
    everyone = np.ones(len(scored.risks), bool)
    (values,) = bootstrap.run([(everyone, calibration_bins(scored.outcomes.labels, scored.risks, floors))])
    patients = [steps.fewest(start, stop) for start, stop in pairwise(cuts)]
    if too_few:
        # They are shown or withheld together: a lone withheld bin would follow from the total and the others.
        patients = [min(steps.fewest(start, stop) for start, stop in pairwise(sorted({*cuts, *shared})))] * len(floors)
    bin_of, bins = bands(scored.risks, floors), []
    sizes, outcomes, expected = (
        np.bincount(bin_of, weights) for weights in (None, scored.outcomes.labels, scored.risks)
    )
    for at in reversed(range(len(floors))):
        predicted, observed = (rounded_ratio(amounts[at], sizes[at]) for amounts in (expected, outcomes))
        found = {
            "samples": count(sizes[at], patients[at]),
            "mean_predicted": figure(values["mean_predicted"][at, 0], patients[at], shared_as=predicted),
            "observed": tagged(Draws.of([values["observed"][at]]), (patients[at],), observed),
        }
        bins.append(row(found, patients[at]))
    return bins
