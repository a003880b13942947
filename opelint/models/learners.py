"""The scikit-learn models. Each fits one estimator per fold, and predicts rows × actions.

Matrices hold a row per feature, as `Encoder` makes them: the context's, then the action's.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.threads import one_native_thread
from opelint.models.base import BOOSTED, LINEAR
from opelint.models.leaf_masks import PairScorer
from opelint.models.trees import constant, read_ensemble

Predict = Callable[[Ints, Ints], Floats]
LOGISTIC_C = 0.5
"""Twice scikit-learn's default penalty. A judgement: rewards are mostly noise."""
NEWTON_TOLERANCE = 1e-6
"""A hundredth of scikit-learn's default, so that where a fold starts from hardly matters."""
NEWTON_WIDTH = 1_000
"""Up to this many columns the Hessian is factorised, which costs their number cubed."""
DENSE_CELLS = 20_000_000
"""A design of up to 160 MB is fitted as a dense array."""
TREE_BINS = 255
"""The most that scikit-learn's trees tell apart."""
SMALL_TREES = {
    "max_iter": 60,
    "max_leaf_nodes": 15,
    "min_samples_leaf": 100,
    "l2_regularization": 10.0,
}
"""scikit-learn's defaults are 100, 31, 20 and 0. A judgement, again as rewards are mostly noise."""
_MAX_LOGIT = 300.0
"""Two odds of up to e³⁰⁰ multiply without overflow, which comes at e⁷⁰⁹."""


@dataclass(frozen=True)
class TrainingSet:
    matrix: Floats
    sizes: Sequence[int]
    reward: Floats
    weight: Floats
    folds: Sequence[Bools]
    """The rows that each fold's estimator learns from."""
    binary: bool
    params: Mapping[str, Any]
    seed: int
    threads: int

    def fit_folds(self, estimator: Any, design: Any) -> list[Any]:
        """A fitted copy of `estimator` per fold; or a number, where there is nothing to learn."""

        def fit(rows: Bools, start: Any) -> Any:
            targets = self.reward[rows & (self.weight > 0)]
            if not len(targets) or targets.min() == targets.max():
                return float(targets[0]) if len(targets) else 0.0
            features, weight = design[rows], self.weight[rows]
            if isinstance(features, np.ndarray):
                # Boosting cannot bin a feature that has no value at all.
                features[:, np.isnan(features).all(axis=0)] = 0
            with one_native_thread():
                return deepcopy(start).fit(features, self.reward[rows], sample_weight=weight)

        # The first fold goes alone: a first fit imports modules, and threads would race for them.
        first = fit(self.folds[0], estimator)
        if not isinstance(first, float) and getattr(first, "solver", "").startswith("newton"):
            # Newton's method reaches the optimum from any start, and soonest from another fold's.
            estimator = deepcopy(first).set_params(warm_start=True)
        with one_native_thread(), ThreadPoolExecutor(self.threads) as pool:
            return [first, *pool.map(partial(fit, start=estimator), self.folds[1:])]


class Learner(Protocol):
    max_categories: ClassVar[int]
    labels: ClassVar[tuple[str, str]]
    """What it is called for other rewards, and for clicks."""

    def __init__(self, training: TrainingSet, actions: Floats) -> None:
        """`actions` has a column for each action that it will be asked about."""

    def predictor(self, contexts: Floats, fold: Ints) -> Predict:
        """A function of contexts' and actions' column numbers.

        Their shapes are (n, 1) and (1, m), (n, 1) and (n, m), or (n,) and (n,).
        """


class Linear:
    """Its score is a context's part plus an action's part, so each is computed once."""

    max_categories: ClassVar[int] = 2_000
    labels: ClassVar[tuple[str, str]] = ("ridge regression", "logistic regression")

    def __init__(self, training: TrainingSet, actions: Floats) -> None:
        from sklearn.linear_model import LogisticRegression, Ridge

        self.binary, self.sizes = training.binary, list(training.sizes)
        design = one_hot(training.matrix, self.sizes)
        estimator = Ridge(random_state=training.seed)
        if training.binary:
            estimator = LogisticRegression(C=LOGISTIC_C, random_state=training.seed)
        if training.binary and "solver" not in training.params:
            rows, width = design.shape
            solver = "newton-cholesky" if width <= NEWTON_WIDTH else "newton-cg"
            estimator.set_params(solver=solver, tol=NEWTON_TOLERANCE)
            design = design.toarray() if rows * width <= DENSE_CELLS else design
        estimator.set_params(**training.params)
        self.coefficients = np.zeros((design.shape[1], len(training.folds)))
        self.intercepts = np.zeros(len(training.folds))
        for fold, fitted in enumerate(training.fit_folds(estimator, design)):
            if isinstance(fitted, float):
                self.intercepts[fold] = (2 * fitted - 1) * _MAX_LOGIT if self.binary else fitted
            else:
                self.coefficients[:, fold] = fitted.coef_.ravel()
                self.intercepts[fold] = np.ravel(fitted.intercept_)[0]
        folds = np.arange(len(training.folds))[:, None]
        self.by_action = self._part(self._score(actions, len(self.sizes) - len(actions), folds))

    def predictor(self, contexts: Floats, fold: Ints) -> Predict:
        own = self._part(self.intercepts.take(fold) + self._score(contexts, 0, fold))
        by_action, offset = self.by_action.ravel(), fold * self.by_action.shape[1]
        if not self.binary:
            return lambda state, action: (
                own.take(state) + by_action.take(offset.take(state) + action)
            )

        def predict(state: Ints, action: Ints) -> Floats:
            odds_against: Floats = by_action.take(offset.take(state) + action)
            odds_against *= own.take(state)
            odds_against += 1
            return np.reciprocal(odds_against, out=odds_against)

        return predict

    def _part(self, score: Floats) -> Floats:
        """For clicks, the odds against: they multiply, which saves an exponential per pair."""
        return np.exp(-score.clip(-_MAX_LOGIT, _MAX_LOGIT)) if self.binary else score

    def _score(self, matrix: Floats, first: int, fold: Ints) -> Floats:
        """The part of the score that comes from the features `first`, `first + 1`, and so on."""
        score = np.zeros(np.broadcast_shapes(matrix.shape[1:], fold.shape))
        starts = _column_starts(self.sizes)
        for feature, values in enumerate(matrix, first):
            known, at = ~np.isnan(values), starts[feature]
            values = values if known.all() else np.where(known, values, 0)
            if self.sizes[feature]:
                score += self.coefficients[at + values.astype(np.int64), fold] * known
            else:
                score += self.coefficients[at].take(fold) * values
        return score


class Boosted:
    """scikit-learn fits the trees, and a `PairScorer` per fold predicts from them."""

    max_categories: ClassVar[int] = 250
    """scikit-learn's trees take at most 255."""
    labels: ClassVar[tuple[str, str]] = ("gradient boosting", "gradient boosting")

    def __init__(self, training: TrainingSet, actions: Floats) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if training.binary else HistGradientBoostingRegressor
        estimator = kind(
            **SMALL_TREES,
            early_stopping=False,
            categorical_features=[size > 0 for size in training.sizes],
            random_state=training.seed,
        ).set_params(**training.params)
        self.scorers = [
            PairScorer(
                constant(fitted) if isinstance(fitted, float) else read_ensemble(fitted),
                len(training.sizes) - len(actions),
                actions,
            )
            for fitted in training.fit_folds(
                estimator, np.column_stack([*map(_coarse, training.matrix)])
            )
        ]

    def predictor(self, contexts: Floats, fold: Ints) -> Predict:
        masks, row_in_fold = [], np.empty_like(fold)
        for number, scorer in enumerate(self.scorers):
            columns = np.flatnonzero(fold == number)
            row_in_fold[columns] = np.arange(len(columns))
            masks.append(scorer.context_masks(contexts, columns))

        def predict(state: Ints, action: Ints) -> Floats:
            folds = fold.take(state).ravel()
            row, action = np.broadcast_arrays(row_in_fold.take(state), action)
            predictions = np.empty(row.shape)
            for number, scorer in enumerate(self.scorers):
                if len(own := np.flatnonzero(folds == number)):
                    pairs = scorer.predict(masks[number], row[own].ravel(), action[own].ravel())
                    predictions[own] = pairs.reshape(len(own), *row.shape[1:])
            return predictions

        return predict


def _coarse(feature: Floats) -> Floats:
    """Each value as the nearest of `TREE_BINS` quantiles, which the trees then take as their bins.

    Left to find weighted quantiles itself, scikit-learn spends nine tenths of a fit on them.
    """
    known = feature[~np.isnan(feature)]
    if len(np.unique(known)) <= TREE_BINS:
        return feature
    levels = np.quantile(known, (np.arange(TREE_BINS) + 0.5) / TREE_BINS, method="nearest")
    nearest = levels.take(((levels[1:] + levels[:-1]) / 2).searchsorted(feature))
    return np.where(np.isnan(feature), np.nan, nearest)


LEARNERS: dict[str, type[Learner]] = {LINEAR: Linear, BOOSTED: Boosted}


def _column_starts(sizes: Sequence[int]) -> Ints:
    """Each feature's first column in `one_hot`, and then the number of columns."""
    return np.cumsum([0, *(max(size, 1) for size in sizes)])


def one_hot(matrix: Floats, sizes: Sequence[int]) -> Any:
    """A sparse row per case, with a column per number and per category. NaN becomes nothing."""
    first_columns = _column_starts(sizes).astype(np.int32)
    categorical, known = np.array(sizes, dtype=bool), ~np.isnan(matrix)
    values = np.where(known, matrix, 0)
    columns = np.repeat(first_columns[:-1, None], matrix.shape[1], axis=1)
    columns[categorical] += values[categorical].astype(np.int32)
    values[categorical] = known[categorical]
    starts = np.arange(matrix.shape[1] + 1, dtype=np.int32) * len(sizes)
    shape = (matrix.shape[1], int(first_columns[-1]))
    design = sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape=shape)
    design.eliminate_zeros()
    return design
