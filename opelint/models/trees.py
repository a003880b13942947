"""Reading the trees out of scikit-learn's fitted histogram gradient boosting.

It has no public way to them, so this file reads private fields, and is the only one that does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opelint.arrays import Bools, Floats


@dataclass(frozen=True)
class Split:
    feature: int
    """Its column in the matrix that the estimator was given."""
    left: slice
    right: slice
    """The tree's leaves on either side, which are numbered from left to right."""
    missing_goes_left: bool
    threshold: float
    categories: Floats | None = None
    """Those that the fit saw; `None` if the feature is a number."""
    left_categories: Floats | tuple[()] = ()

    def goes_left(self, values: Floats) -> Bools:
        if self.categories is None:
            return np.where(np.isnan(values), self.missing_goes_left, values <= self.threshold)
        # A category that the fit never saw counts as missing.
        known = np.isin(values, self.categories)
        return np.where(known, np.isin(values, self.left_categories), self.missing_goes_left)

    def edges(self) -> Floats:
        """All values above one edge and up to the next go the same way."""
        if self.categories is None:
            return np.array([self.threshold])
        return np.append(self.categories, np.nextafter(self.categories, -np.inf))


@dataclass(frozen=True)
class Tree:
    leaves: Floats
    splits: Sequence[Split]


@dataclass(frozen=True)
class Ensemble:
    """It predicts `inverse_link(baseline + one leaf of each tree)`."""

    trees: Sequence[Tree]
    baseline: float
    inverse_link: Callable[[Floats], Floats]


def constant(value: float) -> Ensemble:
    return Ensemble([Tree(np.array([value]), [])], 0.0, np.asarray)


def read_ensemble(estimator: Any) -> Ensemble:
    """Of a regressor, or of a classifier's probability for the second of two classes."""
    columns: list[tuple[int, Floats | None]] = [
        (feature, None) for feature in range(estimator.n_features_in_)
    ]
    if estimator._preprocessor is not None:
        # The trees see the categorical columns first, each category as its rank among those seen.
        seen = estimator._preprocessor.named_transformers_["encoder"].categories_
        categorical = np.flatnonzero(estimator.is_categorical_).tolist()
        columns = [
            *((at, each[~np.isnan(each)]) for at, each in zip(categorical, seen, strict=True)),
            *(column for column in columns if column[0] not in categorical),
        ]
    trees = [_read_tree(predictor, columns) for (predictor,) in estimator._predictors]
    return Ensemble(trees, estimator._baseline_prediction.item(), estimator._loss.link.inverse)


def _read_tree(predictor: Any, columns: Sequence[tuple[int, Floats | None]]) -> Tree:
    nodes, splits = predictor.nodes, []
    is_leaf = nodes["is_leaf"].astype(bool)
    # Nodes are stored depth first, so the leaves under a node are those from `start` to `stop`.
    start = is_leaf.cumsum() - is_leaf
    stop = start + 1
    for at in np.flatnonzero(~is_leaf)[::-1]:
        node = nodes[at]
        middle, stop[at] = start[node["right"]], stop[node["right"]]
        feature, categories = columns[node["feature_idx"]]
        left_categories: Floats | tuple[()] = ()
        if categories is not None:
            bitset = predictor.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4")
            bits = np.unpackbits(bitset.view(np.uint8), count=len(categories), bitorder="little")
            left_categories = categories[bits == 1]
        splits.append(
            Split(
                feature,
                left=slice(start[at], middle),
                right=slice(middle, stop[at]),
                missing_goes_left=bool(node["missing_go_to_left"]),
                threshold=float(node["num_threshold"]),
                categories=categories,
                left_categories=left_categories,
            )
        )
    return Tree(nodes["value"][is_leaf], splits)
