"""Regression trees of every depth from one deep tree."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor

from harness.estimators.median_splits import LEAF, grow_median_tree

# Up to this many distinct targets, `grow_median_tree` is quicker than scikit-learn.
MAX_LEVELS = 256


class Tree(RegressorMixin, BaseEstimator):
    """A regression tree like `DecisionTreeRegressor`, which `cut` makes shallower with no refit."""

    def __init__(
        self, criterion: str = "squared_error", max_depth: int = 5, random_state: int = 0
    ) -> None:
        self.criterion, self.max_depth, self.random_state = criterion, max_depth, random_state

    def fit(self, x: Any, y: Any) -> "Tree":
        y = np.asarray(y, dtype=float)
        if self.criterion == "absolute_error" and len(np.unique(y)) <= MAX_LEVELS:
            self.nodes_ = grow_median_tree(x, y, self.max_depth, self.random_state)
        else:
            tree = DecisionTreeRegressor(**self.get_params()).fit(x, y).tree_
            links = tree.children_left, tree.children_right, tree.feature
            self.nodes_ = np.column_stack([*links, tree.threshold, tree.value[:, 0, 0]])
        return self

    def cut(self, max_depth: int) -> "Tree":
        """The tree that a smaller `max_depth` would grow, taken from the top of this one."""
        top = Tree(self.criterion, min(max_depth, self.max_depth), self.random_state)
        top.nodes_ = self.nodes_
        return top

    def predict(self, x: Any) -> np.ndarray:
        x = np.asarray(x.toarray() if scipy.sparse.issparse(x) else x, dtype="float32")
        left, right, feature = self.nodes_[:, :3].T.astype(int)
        threshold, value = self.nodes_[:, 3:].T
        rows, at = np.arange(len(x)), np.zeros(len(x), dtype=int)
        for _ in range(self.max_depth):
            goes_left = x[rows, np.maximum(feature[at], 0)] <= threshold[at]
            at = np.where(left[at] == LEAF, at, np.where(goes_left, left[at], right[at]))
        return value[at]
