"""Gradient-boosted trees on window features."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ehrvec.models.estimator import Labelled, RiskModel, SearchSpace, cross_entropy
from ehrvec.models.inputs.window_features import WindowFeatures
from ehrvec.models.progress import Progress
from ehrvec.models.samples import Samples
from ehrvec.models.saving import Arrays, nested, under
from ehrvec.models.trees import Trees

_SCORING_BATCH_SIZE = 512
# With nothing to stop on, a short fit errs towards the base rate.
_TREES_WITHOUT_VALIDATION = 60


@dataclass(eq=False, repr=False)
class Boosting(RiskModel):
    """scikit-learn's histogram gradient boosting on `WindowFeatures` and the static features.

    Args:
        groups: For each code, its group, from 0.
        vectors: One standardised vector a code.
        max_groups: The most groups that are counted.
        max_directions: The most principal directions of the summed vectors that are kept.
        learning_rate: The shrinkage of each tree.
        max_depth: Of each tree.
        min_samples_leaf: The fewest training samples in a leaf.
        l2: The penalty on the leaves' values.
        feature_share: The share of features that each split may choose from.
        max_trees: The most trees.
        patience: Trees without a better validation loss after which training stops.
        random_state: Seed of each split's features, and of the samples that set the bins.

    Attributes:
        features_: The fitted `WindowFeatures`.
        trees_: The trees up to the best validation loss. Scoring needs nothing of scikit-learn.
    """

    search_space: ClassVar[SearchSpace] = {
        "max_depth": (2, 3, 4, 6),
        "min_samples_leaf": (20, 50, 100),
        "l2": (3.0, 30.0, 100.0),
        "feature_share": (0.1, 0.2, 0.5),
    }

    groups: NDArray[np.integer[Any]]
    vectors: NDArray[np.float32]
    max_groups: int = 64
    max_directions: int = 32
    learning_rate: float = 0.05
    max_depth: int = 2
    min_samples_leaf: int = 20
    l2: float = 30.0
    feature_share: float = 0.1
    max_trees: int = 1000
    patience: int = 30
    random_state: int = 0

    def _fit(self, training: Labelled, validation: Labelled, progress: Progress) -> list[dict[str, float]]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        self.features_ = WindowFeatures.fit(training, self.groups, self.vectors, self.max_groups, self.max_directions)
        can_stop = validation.has_both_classes
        classifier = HistGradientBoostingClassifier(
            learning_rate=self.learning_rate,
            max_iter=self.max_trees if can_stop else min(self.max_trees, _TREES_WITHOUT_VALIDATION),
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            l2_regularization=self.l2,
            max_features=float(self.feature_share),
            max_bins=63,
            early_stopping=can_stop,
            n_iter_no_change=self.patience,
            random_state=self.random_state % 2**32,
        )
        held_out = {"X_val": self._matrix(validation.samples), "y_val": validation.labels} if can_stop else {}
        classifier.fit(self._matrix(training.samples), training.labels, **held_out)
        # The scores are negated losses, and start with that of no trees.
        count = int(np.argmax(classifier.validation_score_)) if can_stop else classifier.n_iter_
        self.trees_ = Trees.of(classifier, count).rounded()
        progress(1, 1)
        if can_stop:
            scores = enumerate(zip(classifier.train_score_, classifier.validation_score_, strict=True))
            return [{"trees": float(n), "train_loss": -float(a), "validation_loss": -float(b)} for n, (a, b) in scores]
        splits = {"train_loss": training, "validation_loss": validation}
        losses = {name: cross_entropy(self._logits(x), y) for name, (x, y) in splits.items() if len(y)}
        return [{"trees": float(count)} | losses]

    def forget_training(self) -> None:
        super().forget_training()
        self.trees_ = self.trees_.rounded()

    def _rows(self, samples: Samples) -> NDArray[np.float32]:
        return np.hstack([samples.static, self.features_.of(samples)])

    def _matrix(self, samples: Samples) -> NDArray[np.float64]:
        """The rows in the type that scikit-learn would otherwise copy them to."""
        matrix, filled = np.empty((len(samples), self._rows(samples.take([])).shape[1])), 0
        for part in samples.batches():
            matrix[filled : filled + len(part)] = self._rows(part)
            filled += len(part)
        return matrix

    def _logits(self, samples: Samples) -> NDArray[np.floating]:
        return np.concatenate([self.trees_.predict(self._rows(part)) for part in samples.batches(_SCORING_BATCH_SIZE)])

    def _contributions(self, samples: Samples) -> NDArray[np.floating]:
        rows, static_size = self._rows(samples), samples.static.shape[1]
        without_codes = np.where(np.arange(rows.shape[1]) < static_size, rows, 0)
        return self.features_.spread(samples, self.trees_.credit(without_codes, rows)[:, static_size:])

    def _state(self) -> Arrays:
        return nested("features", self.features_._asdict()) | nested("trees", self.trees_._asdict())

    def _restore(self, state: Arrays) -> None:
        self.features_ = WindowFeatures(**under("features", state))
        self.trees_ = Trees(**under("trees", state))
