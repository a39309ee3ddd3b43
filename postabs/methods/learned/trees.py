"""Tree ensembles as plain arrays: scikit-learn fits them, and numpy runs them. Nothing is pickled."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from postabs.errors import InputError

_ROWS_AT_ONCE = 256  # keeps the walk in cache


@dataclass(frozen=True)
class Trees:
    """All nodes of all trees, end to end. The prediction is the sum of the leaves that a row reaches."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # left and right; a leaf is its own child
    value: np.ndarray

    @classmethod
    def _join(cls, trees: list[tuple[np.ndarray, ...]]) -> "Trees":
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        leaf, feature, threshold, left, right, value = map(
            np.concatenate, zip(*trees, strict=True)
        )
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children[leaf] = np.flatnonzero(leaf)[:, None]
        # Features are float32, so rounding a threshold down to float32 changes no comparison.
        rounded = threshold.astype(np.float32)
        rounded = np.where(rounded > threshold, np.nextafter(rounded, -np.inf), rounded)
        feature = np.where(leaf, 0, feature).astype(np.int16)
        return cls(
            roots, feature, rounded, children.astype(np.int32), value.astype(np.float32)
        )

    @classmethod
    def of_boosting(cls, model: Any) -> "Trees":
        """A HistGradientBoostingClassifier's log-odds."""
        nodes = [stage[0].nodes for stage in model._predictors]
        share = model._baseline_prediction.item() / len(nodes)
        columns = ("feature_idx", "num_threshold", "left", "right")
        return cls._join(
            [
                (n["is_leaf"] > 0, *(n[name] for name in columns), n["value"] + share)
                for n in nodes
            ]
        )

    @classmethod
    def of_forest(cls, model: Any) -> "Trees":
        """A RandomForestClassifier's probability of the second class."""
        trees: list[tuple[np.ndarray, ...]] = []
        for tree in (estimator.tree_ for estimator in model.estimators_):
            left, right, share = (
                tree.children_left,
                tree.children_right,
                tree.value[:, 0, 1] / len(model),
            )
            trees.append((left < 0, tree.feature, tree.threshold, left, right, share))
        return cls._join(trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        features = np.ascontiguousarray(features, np.float32)
        feature, children = self.feature.astype(int), self.children.ravel().astype(int)
        totals = np.zeros(len(features))
        for first in range(0, len(features), _ROWS_AT_ONCE):
            rows = features[first : first + _ROWS_AT_ONCE]
            offsets = np.arange(len(rows))[:, None] * rows.shape[1]
            nodes, before = np.tile(self.roots, (len(rows), 1)), None
            while before is None or not np.array_equal(nodes, before):
                right = rows.take(offsets + feature.take(nodes)) > self.threshold.take(
                    nodes
                )
                nodes, before = children.take(2 * nodes + right), nodes
            totals[first : first + len(rows)] = self.value.take(nodes).sum(
                axis=1, dtype=float
            )
        return totals

    def save(self, path: Path) -> None:
        path.write_bytes(save(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> "Trees":
        try:
            return cls(**load_file(path))
        except (OSError, SafetensorError, TypeError) as error:
            raise InputError(f"{path}: damaged ({error})") from None
