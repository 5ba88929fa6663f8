"""Metrics that depend only on the order of the risks."""

from collections.abc import Callable

import numpy as np

from ehrvec.models.statistics.weights import Flags, Floats, Indices, Measure, ratio, summing_by_class

TOP_SHARES = {"ppv_top_1": 0.01, "ppv_top_5": 0.05, "ppv_top_10": 0.10}


def by_rank(labels: Flags, risks: Floats) -> Callable[[Floats], tuple[Floats, Floats]]:
    """The weights of the positives and of the negatives at each rank, highest risk first.

    Negatives with no positive between them share a rank. That changes no metric here, and with a rare outcome it
    leaves far fewer ranks than samples.
    """
    marks = np.unique(-risks[labels])
    ranks = np.searchsorted(marks, -risks, "left") + np.searchsorted(marks, -risks, "right")
    return summing_by_class(labels, ranks, 2 * len(marks) + 1)


def auroc(labels: Flags, risks: Floats) -> Measure:
    """The chance that a positive has a higher risk than a negative, with a tie counted as half."""
    ranked = by_rank(labels, risks)

    def measure(weights: Floats) -> dict[str, Floats]:
        positives, negatives = ranked(weights)
        outranked_by = positives.cumsum(axis=0) - positives / 2
        pairs = positives.sum(axis=0) * negatives.sum(axis=0)
        return {"auroc": ratio(np.einsum("rw,rw->w", negatives, outranked_by), pairs)}

    return measure


def auroc_within_folds(labels: Flags, risks: Floats, folds: Indices) -> Measure:
    """The same, of the pairs whose two risks come from one fit.

    A fold with many outcomes is scored by a fit that saw few, so pooled risks understate a weak model in a small study.
    """
    parts = [(own, auroc(labels[own], risks[own])) for own in (folds == fold for fold in np.unique(folds))]

    def measure(weights: Floats) -> dict[str, Floats]:
        ordered, pairs = np.zeros((2, weights.shape[1]))
        for own, of_fold in parts:
            theirs = weights[own & labels].sum(axis=0) * weights[own & ~labels].sum(axis=0)
            ordered += np.nan_to_num(of_fold(weights[own])["auroc"]) * theirs
            pairs += theirs
        return {"auroc_within_folds": ratio(ordered, pairs)}

    return measure


def precision(labels: Flags, risks: Floats) -> Measure:
    """Average precision, and the PPV in each of `TOP_SHARES`, where samples tied at the edge share the places left."""
    ranked = by_rank(labels, risks)

    def measure(weights: Floats) -> dict[str, Floats]:
        positives, negatives = ranked(weights)
        sizes = positives + negatives
        found, flagged = positives.cumsum(axis=0), sizes.cumsum(axis=0)
        summed = np.nansum(positives * ratio(found, flagged), axis=0)
        metrics = {"auprc": np.where(found[-1] < flagged[-1], ratio(summed, found[-1]), np.nan)}
        for name, share in TOP_SHARES.items():
            places = share * flagged[-1]
            edge = (flagged < places).sum(axis=0), np.arange(weights.shape[1])
            left_out = ratio(flagged[edge] - places, sizes[edge])
            metrics[name] = ratio(found[edge] - left_out * positives[edge], places)
        return metrics

    return measure


def lowest_in_top(risks: Floats, share: float) -> float:
    """The lowest risk that has a place among the top `share` of samples."""
    return float(-np.quantile(-risks, share, method="inverted_cdf"))
