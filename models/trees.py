"""A sum of decision trees, held as plain arrays."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Trees(NamedTuple):
    """The nodes of all trees in one sequence. A row goes left if its feature is at most the threshold.

    Both children of a leaf are the leaf itself.
    """

    intercept: NDArray[np.float64]
    roots: NDArray[np.int64]
    features: NDArray[np.int64]
    thresholds: NDArray[np.float64]
    children: NDArray[np.int64]
    values: NDArray[np.float64]

    @classmethod
    def of(cls, classifier: Any, count: int) -> Self:
        """The first trees of a `HistGradientBoostingClassifier`, which has no public way to them."""
        trees = [predictor.nodes for (predictor,) in classifier._predictors]
        sizes = np.array([len(tree) for tree in trees])
        roots = sizes.cumsum() - sizes
        nodes = np.concatenate(trees)[: sizes[:count].sum()]
        children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[: len(nodes), None]
        return cls(
            intercept=classifier._baseline_prediction.ravel(),
            roots=roots[:count],
            features=nodes["feature_idx"].astype(np.int64),
            thresholds=nodes["num_threshold"].copy(),
            children=np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children),
            values=nodes["value"].copy(),
        )

    def rounded(self) -> Self:
        """Nearly the same trees, from whose digits the training samples cannot be counted.

        The intercept is the log odds of the outcome rate, and a node's value is a ratio of its samples' counts.
        """
        intercept, nodes = self.intercept.round(1), np.arange(len(self.values))
        in_first_tree = nodes < (self.roots[1] if len(self.roots) > 1 else len(nodes))
        values = (self.values + in_first_tree * (self.intercept - intercept)).round(3)
        return self._replace(intercept=intercept, values=np.where(self.children[:, 0] == nodes, values, 0))

    def predict(self, rows: NDArray[np.floating]) -> NDArray[np.float64]:
        """The log odds. Memory grows with rows times trees."""
        nodes = np.tile(self.roots, (len(rows), 1))
        starts, cells, children = np.arange(len(rows))[:, None] * rows.shape[1], rows.ravel(), self.children.ravel()
        while True:
            following = children[2 * nodes + (cells[starts + self.features[nodes]] > self.thresholds[nodes])]
            if np.array_equal(following, nodes):
                return np.asarray(self.intercept + self.values[nodes].sum(axis=1))
            nodes = following

    def credit(self, starts: NDArray[np.floating], ends: NDArray[np.floating]) -> NDArray[np.float64]:
        """Each feature's share of the change in the log odds along the straight line from each start to its end.

        Every jump goes to the feature whose threshold was crossed, which is what integrated gradients come to for a
        step function. The line is cut into pieces on the way down each tree. A piece that reaches a leaf gives the
        leaf's value to the feature that opened it, and takes that value from the one that closed it.
        """
        count, width = ends.shape
        row, node = np.arange(count).repeat(len(self.roots)), np.tile(self.roots, count)
        span = np.tile([-np.inf, np.inf], (len(row), 1))
        # The line's own ends are opened and closed by a spare column.
        cause = np.full((len(row), 2), width)
        credit = np.zeros((count, width + 1))
        while len(row):
            leaf = self.children[node, 0] == node
            np.add.at(credit, (row[leaf, None], cause[leaf]), self.values[node[leaf], None] * [1, -1])
            row, node, span, cause = row[~leaf], node[~leaf], span[~leaf], cause[~leaf]
            feature, threshold = self.features[node], self.thresholds[node]
            start, end = starts[row, feature].astype(np.float64), ends[row, feature]
            first, last = (self.children[node, (value > threshold).astype(np.intp)] for value in (start, end))
            crossing = np.divide(threshold - start, end - start, out=np.full(len(row), np.inf), where=first != last)
            cut = (span[:, 0] < crossing) & (crossing < span[:, 1])
            node = np.concatenate([np.where(crossing <= span[:, 0], last, first), last[cut]])
            later_span, later_cause = span[cut], cause[cut]
            span[cut, 1] = later_span[:, 0] = crossing[cut]
            cause[cut, 1] = later_cause[:, 0] = feature[cut]
            row, span, cause = np.append(row, row[cut]), np.vstack([span, later_span]), np.vstack([cause, later_cause])
        return credit[:, :width]
