"""A bounded number of dense features of a sample's windows, whatever the size of the vocabulary."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, eye_array, kron

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import Labelled
from ehrvec.models.inputs.groups import column_variances, log_counts
from ehrvec.models.inputs.vocabulary import code_groups, code_vectors
from ehrvec.models.samples import Samples


class WindowFeatures(NamedTuple):
    """Each feature is a sum over a sample's entries, of a weight for the code times a weight for the window.

    Attributes:
        loadings: Shape (codes, views). A view counts a group, counts all codes, or follows a direction of the vectors.
        timings: Shape (windows, timings).
    """

    loadings: NDArray[np.float32]
    timings: NDArray[np.float32]

    @classmethod
    def fit(
        cls, training: Labelled, groups: ArrayLike, vectors: ArrayLike, max_groups: int, max_directions: int
    ) -> Self:
        """Keep the groups most correlated with the outcome, and the directions in which samples differ most."""
        samples, code_count = training.samples, training.samples.windows.shape[1]
        numbers, _ = code_groups(groups, code_count)
        table = code_vectors(vectors, code_count)
        if not np.isfinite(table).all():
            raise FitError("Some code vectors are not finite.")
        counts = log_counts(samples, numbers, by_window=False)
        residuals = training.labels - training.labels.mean()
        association = np.abs(residuals @ counts) / np.sqrt(column_variances(counts) + 1e-9)
        kept = np.argsort(-association, kind="stable")[:max_groups]
        directions = _principal_directions(samples, table)[:, :max_directions]
        loadings = np.hstack([numbers[:, None] == kept, np.ones((code_count, 1)), table @ directions])
        fading = 0.5 ** np.arange(samples.window_count)[::-1]
        timings = np.column_stack([np.ones_like(fading), fading])
        return cls(loadings.astype(np.float32), timings.astype(np.float32))

    def of(self, samples: Samples) -> NDArray[np.float32]:
        """Shape (n, timings * views). All are zero for a sample without codes."""
        features = _timed(samples, self.timings) @ self.loadings
        return np.asarray(features).reshape(len(samples), self.timings.shape[1] * self.loadings.shape[1])

    def spread(self, samples: Samples, credit: NDArray[np.float64]) -> NDArray[np.float64]:
        """Share each feature's credit among the entries, in proportion to what each added to that feature."""
        features = self.of(samples)
        rates = np.divide(credit, features, out=np.zeros_like(credit), where=features != 0)
        views = self.loadings.shape[1]
        by_window = self.timings @ rates.reshape(len(samples), self.timings.shape[1], views)
        by_entry = by_window.reshape(-1, views)[samples.entry_rows]
        return np.asarray(np.einsum("ev,ev->e", by_entry, self.loadings[samples.windows.indices]))


def _timed(samples: Samples, timings: NDArray[np.floating]) -> csr_array:
    """One row a sample and timing: for each code, the summed weights of the windows that hold it."""
    mixing = kron(eye_array(len(samples)), timings.T, format="csr").astype(np.float32)
    return mixing @ samples.like_windows(np.ones_like(samples.windows.data))


def _principal_directions(samples: Samples, vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """Of the samples' summed vectors, widest first."""
    total, products = np.zeros(vectors.shape[1]), np.zeros((vectors.shape[1],) * 2)
    for part in samples.batches():
        sums = (_timed(part, np.ones((samples.window_count, 1))) @ vectors).astype(np.float64)
        total += sums.sum(axis=0)
        products += sums.T @ sums
    return np.linalg.eigh(products - np.outer(total, total) / len(samples)).eigenvectors[:, ::-1]
