"""The logger's probabilities, fitted from the features and predicted out of fold.

A multinomial regression suits a logger that scores, and a tree one that follows rules. Their
log-probabilities are blended by the two factors that fit the held-out rows best, which also
calibrates them: a logger without chance gets probabilities near 1.
"""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from opelint.arrays import Floats, Ints
from opelint.engine.batch import FOLDS, Batch
from opelint.engine.index import Index
from opelint.engine.local import Engine
from opelint.engine.profile import Profile
from opelint.engine.sketches import scatter
from opelint.engine.threads import thread_count
from opelint.errors import OpelintError
from opelint.facts.model import PropensityFit
from opelint.inputs.log import Log
from opelint.inputs.scan import ROW
from opelint.models.features import Encoder, Feature, encoder_columns, feature_columns
from opelint.models.learners import one_hot
from opelint.models.propensity_checks import assess
from opelint.options.check import ModelOptions

MAX_ACTIONS = 200
MIN_ROWS = 200
MAX_CATEGORIES, MAX_UNTOLD = 100, 0.01
"""Rarer categories are taken as one, and may hold this share of the rows."""
TREE_ROWS, LEAF_ROWS = 20_000, 50
"""The most rows that choose the tree's splits, and the fewest of them in a leaf."""
SPLIT_COST = 8
"""With the number of actions, about what the best of many splits gains by chance."""
IMAGINED_ROWS = 5
"""Each leaf is pulled to the whole log's shares by this many."""
REGRESSION_STEPS = 200
"""Twice scikit-learn's default."""
FIRST_FACTORS, MAX_FACTOR = (0.9, 0.1), 20
"""Where the search for the blend starts, for the regression and the tree, and its bound: a logger
without chance would drive the factors to infinity."""
_FLOOR = 1e-9
"""Keeps logarithms and weights finite."""


@dataclass
class _Fold:
    """Fitted on the rows of the other folds."""

    regression: Any
    tree: Any
    by_leaf: Floats
    shares: Floats

    @classmethod
    def fit(cls, design: Any, action: Ints, weight: Floats, shares: Floats, seed: int) -> Self:
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.tree import DecisionTreeClassifier

        regression = (
            LogisticRegression(max_iter=REGRESSION_STEPS) if np.ptp(action) else DummyClassifier()
        )
        regression.fit(design, action, sample_weight=weight)
        some = slice(None, None, len(action) // TREE_ROWS + 1)
        tree = DecisionTreeClassifier(
            criterion="log_loss",
            min_samples_leaf=LEAF_ROWS,
            min_impurity_decrease=2 * (len(shares) + SPLIT_COST) / len(action[some]),
            random_state=seed,
        )
        tree.fit(design[some], action[some], sample_weight=weight[some])
        nodes = tree.tree_.node_count
        counts = scatter(tree.apply(design) * len(shares) + action, weight, nodes * len(shares))
        smoothed = counts.reshape(nodes, -1) + IMAGINED_ROWS * shares
        return cls(regression, tree, np.log(smoothed / smoothed.sum(axis=1, keepdims=True)), shares)

    def logs(self, design: Any) -> Floats:
        """Of both models' probabilities, over those of the whole log."""
        linear = np.tile(self.shares, (design.shape[0], 1))
        linear[:, self.regression.classes_] = self.regression.predict_proba(design)
        both = np.stack([np.log(linear + _FLOOR), self.by_leaf[self.tree.apply(design)]])
        logs: Floats = both - np.log(self.shares)
        return logs


@dataclass(frozen=True)
class PropensityModel:
    encoder: Encoder
    actions: Index
    folds: Sequence[_Fold]
    factors: Floats
    fit: PropensityFit

    def propensities(self, batch: Batch) -> Floats:
        action, found = self.actions.find(batch.action), np.empty(len(batch))
        design = _design(self.encoder, batch)
        for number, fold in enumerate(self.folds):
            if len(rows := np.flatnonzero(batch.fold == number)):
                chances = softmax(
                    _logits(self.factors, fold.logs(design[rows]), fold.shares), axis=1
                )
                found[rows] = chances[np.arange(len(rows)), action[rows]]
        return np.maximum(found, _FLOOR)


def fit_propensities(
    engine: Engine, log: Log, profile: Profile, features: Sequence[Feature], options: ModelOptions
) -> PropensityModel:
    cells = profile.cells
    if len(cells.actions) > MAX_ACTIONS or profile.used_rows < MIN_ROWS:
        raise OpelintError(
            f"--estimate-propensities needs at least {MIN_ROWS} rows and at most {MAX_ACTIONS} "
            f"actions; {log.name} has {profile.used_rows:,} and {len(cells.actions):,}. Describe "
            "the logger with --logger instead."
        )
    sample = _sample(engine, log, features, options.train_rows / profile.used_rows)
    # A logger may differ by slot, and change over time.
    roles = [(role, role == "position") for role in ("position", "timestamp") if sample.has(role)]
    own = [each for each in features if each.name != log.roles.get("timestamp")]
    _require_few_categories(sample, own, log)
    columns = encoder_columns(own) + roles
    encoder = Encoder.fit(sample, columns, MAX_CATEGORIES, large=0)
    design, action = _design(encoder, sample), cells.actions.find(sample.action)
    shares = scatter(cells.action, cells.weight, len(cells.actions)) / cells.weight.sum()
    weight = sample.row_weight / sample.row_weight.mean()
    if len(np.unique(sample.fold)) < FOLDS:
        raise OpelintError(f"{log.name} has too few users or events to estimate propensities from.")

    def without(fold: int) -> _Fold:
        rows = sample.fold != fold
        return _Fold.fit(design[rows], action[rows], weight[rows], shares, options.seed)

    # A regression that separates the actions never converges, and the rules tell what that means.
    with (
        warnings.catch_warnings(action="ignore"),
        ThreadPoolExecutor(thread_count(options.threads)) as pool,
    ):
        folds = [without(0), *pool.map(without, range(1, FOLDS))]
    logs = np.empty((2, len(sample), len(shares)))
    for number, fold in enumerate(folds):
        logs[:, sample.fold == number] = fold.logs(design[sample.fold == number])
    factors = _blend(logs, shares, action, weight)
    chances = softmax(_logits(factors, logs, shares), axis=1)
    fit = assess(design, chances, action, weight, sample.fold == 0, options.seed)
    return PropensityModel(encoder, cells.actions, folds, factors, fit)


def _require_few_categories(sample: Batch, features: Sequence[Feature], log: Log) -> None:
    for feature in (each for each in features if each.categorical):
        counts = np.sort(np.unique(sample.codes(feature.alias), return_counts=True)[1])
        if counts[:-MAX_CATEGORIES].sum() > MAX_UNTOLD * len(sample):
            raise OpelintError(
                f"{log.name}: feature '{feature.name}' has {len(counts):,} values or more, and "
                f"--estimate-propensities can tell {MAX_CATEGORIES} apart. Give what the logger "
                "knew about each instead, or its scores with --logger."
            )


def _sample(engine: Engine, log: Log, features: Sequence[Feature], share: float) -> Batch:
    scan = engine.recall(log.scan(["timestamp"], feature_columns(features, log.table)))
    frames = engine.fold(
        "Sampling", scan, partial(_sampled, share=share, missing_reward=log.missing_reward)
    )
    return Batch(pl.concat(frames or []).sort(ROW), log.missing_reward)


def _sampled(frame: pl.DataFrame, share: float, missing_reward: float | None) -> list[pl.DataFrame]:
    batch = Batch(frame, missing_reward)
    return [batch.where(batch.sample(share)).usable().frame]


def _design(encoder: Encoder, batch: Batch) -> Any:
    matrix = encoder.encode(batch)
    # Whether a number was known may have steered the logger too.
    unknown = np.isnan(matrix[np.equal(encoder.sizes, 0)]).any(axis=0)
    return one_hot(np.vstack([matrix, unknown]), [*encoder.sizes, 0]).astype(np.float32).toarray()


def _logits(factors: Floats, logs: Floats, shares: Floats) -> Floats:
    logits: Floats = np.tensordot(factors, logs, 1) + np.log(shares)
    return logits


def _blend(logs: Floats, shares: Floats, action: Ints, weight: Floats) -> Floats:
    rows = np.arange(len(action))

    def loss(factors: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(_logits(factors, logs, shares), axis=1)
        slopes = np.einsum("mij,ij->mi", logs, np.exp(fitted)) - logs[:, rows, action]
        return -fitted[rows, action] @ weight / len(rows), slopes @ weight / len(rows)

    factors: Floats = minimize(loss, FIRST_FACTORS, jac=True, bounds=[(0, MAX_FACTOR)] * 2).x
    return factors
