"""Calibration intercept and slope: logistic regressions of the outcome on the logit of the risk.

Beyond two sums over the positives, the likelihood is a weighted sum of a smooth function of the logit. So each
sample's weight is spread over a few nearby nodes, as polynomial interpolation prescribes, and Newton's method runs on
some 200 nodes, however many samples there are. A fit that is too steep for the nodes is made again on the samples.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from ehrvec.models.statistics.ranking import by_rank
from ehrvec.models.statistics.weights import Flags, Floats, Indices, Measure, ratio, summing, summing_columns

NEAREST_TO_CERTAIN = 1e-7
"""Risks are kept this far from 0 and 1, which is about as near to 1 as fp32 comes."""

_NODES = (np.polynomial.legendre.leggauss(5)[0] + 1) / 2
_FEWEST_PIECES = 32
_WIDEST_PIECE = 0.25
_MOST_RISE = 0.6  # Of the fitted log-odds across a piece. Up to here, interpolating a risk errs by under 1e-6.
_MOST_STEPS = 500
_TOLERANCE = 1e-7


def log_odds(risks: NDArray[np.floating]) -> Floats:
    return np.asarray(scipy.special.logit(risks.astype(np.float64).clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)))


def recalibrated(risks: NDArray[np.floating], intercept: float, slope: float) -> Floats:
    return np.asarray(scipy.special.expit(intercept + slope * log_odds(risks)))


def recalibration(labels: Flags, risks: Floats) -> Measure:
    """The intercept with the slope fixed at 1, and the slope with a free intercept. Perfect risks give 0 and 1."""
    logits = log_odds(risks)
    centre = logits.mean() if len(logits) else 0.0
    logits = logits - centre
    width = min(_WIDEST_PIECE, np.ptp(logits) / _FEWEST_PIECES) if logits.any() else 0.0
    width = width or _WIDEST_PIECE
    nodes, bins, factors = _interpolation(logits, width)
    at_nodes, ranked = summing(bins, len(nodes), factors), by_rank(labels, logits)
    of_positives = summing_columns(labels, labels * logits)

    def measure(weights: Floats) -> dict[str, Floats]:
        positives, negatives = (side > 0 for side in ranked(weights))
        both = np.asarray(positives.any(axis=0) & negatives.any(axis=0))
        # Where one threshold separates the classes, or the risks are constant, no finite slope is the best.
        overlap = both & _outranks(positives, negatives) & _outranks(negatives, positives)
        spread, observed = at_nodes(weights), of_positives(weights)
        intercept, _ = _fit(nodes, spread, observed, both, free_slope=False)
        _, slope = _fit(nodes, spread, observed, overlap, free_slope=True)
        steep = overlap & ~(abs(slope) * width <= _MOST_RISE)
        slope[steep] = _fit(logits, weights, observed, steep, free_slope=True)[1, steep]
        return {"calibration_intercept": intercept - centre, "calibration_slope": slope}

    return measure


def _outranks(some: Flags, others: Flags) -> Flags:
    """Whether the first of `some` ranks comes before the last of the `others`."""
    return np.asarray(some.argmax(axis=0) < len(others) - 1 - others[::-1].argmax(axis=0))


def _interpolation(logits: Floats, width: float) -> tuple[Floats, Indices, Floats]:
    """The nodes, and a row a sample of the nodes in its piece with their Lagrange coefficients."""
    floors, within = np.divmod(logits / width, 1)
    starts, pieces = np.unique(floors, return_inverse=True)
    factors = np.column_stack(
        [np.prod([(within - other) / (node - other) for other in _NODES if other != node], axis=0) for node in _NODES]
    )
    bins = pieces[:, None] * len(_NODES) + np.arange(len(_NODES))
    return ((starts[:, None] + _NODES) * width).ravel(), bins, factors


def _fit(logits: Floats, weights: Floats, observed: Floats, chosen: Flags, *, free_slope: bool) -> Floats:
    """A row of intercepts and one of slopes, for the `chosen` weightings. `observed` is Σwy and Σwyx."""
    fitted = np.full_like(observed, np.nan)
    going = np.flatnonzero(chosen)
    weights, observed = weights[:, going], observed[:, going]
    intercept = scipy.special.logit(observed[0] / weights.sum(axis=0))
    coefficients = np.array([intercept, np.full(len(going), 0.0 if free_slope else 1.0)])
    ends = np.array([[logits.min(initial=0)], [logits.max(initial=0)]])
    for _ in range(_MOST_STEPS):
        if not len(going):
            break
        step = _newton_step(logits, weights, observed, coefficients, free_slope)
        reach = abs(step[0] + step[1] * ends).max(axis=0)
        done, on = reach < _TOLERANCE, reach >= _TOLERANCE
        fitted[:, going[done]] = (coefficients + step)[:, done]
        # A full step can overshoot. The curvature changes by at most exp(reach) along it, so this share of it cannot.
        coefficients = coefficients[:, on] + step[:, on] * np.log1p(reach[on]) / reach[on]
        if not on.all():
            going, weights, observed = going[on], weights[:, on], observed[:, on]
    return fitted


def _newton_step(logits: Floats, weights: Floats, observed: Floats, coefficients: Floats, free_slope: bool) -> Floats:
    powers = logits ** np.arange(3)[:, None]
    risks = scipy.special.expit(coefficients[0] + coefficients[1] * logits[:, None])
    expected = weights * risks
    score = observed - np.einsum("pn,nw->pw", powers[:2], expected)
    total, first, second = np.einsum("pn,nw->pw", powers, expected * (1 - risks))
    mean = ratio(first, total)
    slope = ratio(score[1] - mean * score[0], second - mean * first) if free_slope else np.zeros_like(total)
    return np.array([ratio(score[0], total) - mean * slope, slope])
