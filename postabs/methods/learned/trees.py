"""Tree ensembles as plain arrays, so that nothing is pickled.

scikit-learn fits them, and numpy runs them.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from postabs.errors import InputError

_ROWS_AT_ONCE = 256  # keeps the walk in cache


class _Tree(NamedTuple):
    """One tree. Each array has one entry a node."""

    is_leaf: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray


@dataclass(frozen=True)
class Trees:
    """All nodes of all trees, end to end. A row's output is the sum of its leaves."""

    roots: np.ndarray  # trees
    feature: np.ndarray  # nodes
    threshold: np.ndarray  # nodes
    children: np.ndarray  # nodes x 2, left and right; a leaf is its own child
    value: np.ndarray  # nodes

    @classmethod
    def _join(cls, trees: list[_Tree]) -> "Trees":
        sizes = [len(tree.value) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes = _Tree(*map(np.concatenate, zip(*trees, strict=True)))

        children = np.column_stack([nodes.left, nodes.right])
        children = children + np.repeat(roots, sizes)[:, None]
        children[nodes.is_leaf] = np.flatnonzero(nodes.is_leaf)[:, None]

        # Features are float32, so rounding a threshold down changes no comparison.
        threshold = nodes.threshold.astype(np.float32)
        rounded_up = threshold > nodes.threshold
        threshold = np.where(rounded_up, np.nextafter(threshold, -np.inf), threshold)
        return cls(
            roots=roots,
            feature=np.where(nodes.is_leaf, 0, nodes.feature).astype(np.int16),
            threshold=threshold,
            children=children.astype(np.int32),
            value=nodes.value.astype(np.float32),
        )

    @classmethod
    def of_boosting(cls, model: Any) -> "Trees":
        """A HistGradientBoostingClassifier's log-odds."""
        baseline_share = model._baseline_prediction.item() / len(model._predictors)
        trees = []
        for (predictor,) in model._predictors:
            nodes = predictor.nodes
            tree = _Tree(
                is_leaf=nodes["is_leaf"] > 0,
                feature=nodes["feature_idx"],
                threshold=nodes["num_threshold"],
                left=nodes["left"],
                right=nodes["right"],
                value=nodes["value"] + baseline_share,
            )
            trees.append(tree)
        return cls._join(trees)

    @classmethod
    def of_forest(cls, model: Any) -> "Trees":
        """A RandomForestClassifier's probability of the second class."""
        trees = []
        for estimator in model.estimators_:
            nodes = estimator.tree_
            tree = _Tree(
                is_leaf=nodes.children_left < 0,
                feature=nodes.feature,
                threshold=nodes.threshold,
                left=nodes.children_left,
                right=nodes.children_right,
                value=nodes.value[:, 0, 1] / len(model),
            )
            trees.append(tree)
        return cls._join(trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The output for each row of `features`, which is rows x features."""
        features = np.ascontiguousarray(features, np.float32)
        totals = np.zeros(len(features))
        for first in range(0, len(features), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            leaves = self._leaves(features[part])
            totals[part] = self.value.take(leaves).sum(axis=1, dtype=float)
        return totals

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        """Walk every row down every tree at once. The result is rows x trees."""
        feature = self.feature.astype(int)
        children = self.children.ravel().astype(int)
        row_starts = np.arange(len(rows))[:, None] * rows.shape[1]  # in `rows`, flat
        nodes = np.tile(self.roots, (len(rows), 1))
        while True:
            values = rows.take(row_starts + feature.take(nodes))
            goes_right = values > self.threshold.take(nodes)
            next_nodes = children.take(2 * nodes + goes_right)
            if np.array_equal(next_nodes, nodes):
                return nodes
            nodes = next_nodes

    def save(self, path: Path) -> None:
        """Write the arrays as safetensors."""
        path.write_bytes(save(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> "Trees":
        """Read what `save` wrote."""
        try:
            return cls(**load_file(path))
        except (OSError, SafetensorError, TypeError) as error:
            raise InputError(f"{path}: damaged ({error})") from None
