"""How near the risks are to the observed rates."""

import numpy as np

from ehrvec.models.statistics.decisions import bands
from ehrvec.models.statistics.weights import Flags, Floats, Measure, ratio, summing, summing_by_class, summing_columns


def mean_risks(labels: Flags, risks: Floats) -> Measure:
    """The observed risk, the mean predicted risk and the Brier score."""
    sums = summing_columns(np.ones(len(labels)), labels, risks, (risks - labels) ** 2)

    def measure(weights: Floats) -> dict[str, Floats]:
        totals = sums(weights)
        return dict(zip(("observed", "mean_predicted", "brier"), ratio(totals[1:], totals[0]), strict=True))

    return measure


def calibration_bins(labels: Flags, risks: Floats, floors: Floats) -> Measure:
    """Observed and mean predicted risk, a row a bin. The bins' `floors` fall, and every risk reaches the last."""
    bins = bands(risks, floors)
    by_class, predicted = summing_by_class(labels, bins, len(floors)), summing(bins, len(floors), risks)

    def measure(weights: Floats) -> dict[str, Floats]:
        positives, negatives = by_class(weights)
        sizes = positives + negatives
        return {"observed": ratio(positives, sizes), "mean_predicted": ratio(predicted(weights), sizes)}

    return measure
