"""The scikit-learn models. Each fits one estimator per fold, and predicts rows × actions.

Matrices hold a row per feature, as `Encoder` makes them: the context's, then the action's.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.threads import one_native_thread

Predict = Callable[[Ints, Ints], Floats]
NEWTON_WIDTH = 1_000
DENSE_CELLS = 20_000_000
_MAX_LOGIT = 300.0
_ENCODING = Lock()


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

    def __init__(self, training: TrainingSet) -> None: ...

    def predictor(self, contexts: Floats, fold: Ints, actions: Floats) -> Predict:
        """A function of a context's and an action's column numbers, which broadcast."""


class Linear:
    """Its score is a context's part plus an action's part, so each is computed once."""

    max_categories: ClassVar[int] = 2_000
    labels: ClassVar[tuple[str, str]] = ("ridge regression", "logistic regression")

    def __init__(self, training: TrainingSet) -> None:
        from sklearn.linear_model import LogisticRegression, Ridge

        self.binary, self.sizes = training.binary, list(training.sizes)
        design = one_hot(training.matrix, self.sizes)
        estimator = Ridge(random_state=training.seed)
        if training.binary:
            estimator = LogisticRegression(C=0.5, random_state=training.seed)
        if training.binary and "solver" not in training.params:
            rows, width = design.shape
            solver = "newton-cholesky" if width <= NEWTON_WIDTH else "newton-cg"
            estimator.set_params(solver=solver, tol=1e-6)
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

    def predictor(self, contexts: Floats, fold: Ints, actions: Floats) -> Predict:
        folds = np.arange(len(self.intercepts))[:, None]
        own = self.intercepts.take(fold) + self._score(contexts, 0, fold)
        by_action = self._score(actions, len(contexts), folds).ravel()
        offset = fold * actions.shape[1]
        if not self.binary:
            return lambda state, action: (
                own.take(state) + by_action.take(offset.take(state) + action)
            )
        # Odds multiply, which saves an exponential for every pair.
        own, by_action = (np.exp(-part.clip(-_MAX_LOGIT, _MAX_LOGIT)) for part in (own, by_action))

        def predict(state: Ints, action: Ints) -> Floats:
            odds_against: Floats = by_action.take(offset.take(state) + action)
            odds_against *= own.take(state)
            odds_against += 1
            return np.reciprocal(odds_against, out=odds_against)

        return predict

    def _score(self, matrix: Floats, first: int, fold: Ints) -> Floats:
        """The part of the score that comes from the features `first`, `first + 1`, and so on."""
        score = np.zeros(np.broadcast_shapes(matrix.shape[1:], fold.shape))
        for feature, values in enumerate(matrix, first):
            known, at = ~np.isnan(values), sum(max(size, 1) for size in self.sizes[:feature])
            values = values if known.all() else np.where(known, values, 0)
            if self.sizes[feature]:
                score += self.coefficients[at + values.astype(np.int64), fold] * known
            else:
                score += self.coefficients[at].take(fold) * values
        return score


@dataclass
class _OneAtATime:
    """scikit-learn's encoder of categories, which empties and refills the warning filters.

    Threads that overlap there leave them empty, and every later call warns. The trees, which take
    most of the time, still run side by side.
    """

    encoder: Any

    def transform(self, pairs: Floats) -> Any:
        with _ENCODING:
            return self.encoder.transform(pairs)


class Boosted:
    max_categories: ClassVar[int] = 250
    labels: ClassVar[tuple[str, str]] = ("gradient boosting", "gradient boosting")

    def __init__(self, training: TrainingSet) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if training.binary else HistGradientBoostingRegressor
        # Rewards are mostly noise, so the trees are kept small and their leaves large.
        estimator = kind(
            max_iter=60,
            max_leaf_nodes=15,
            min_samples_leaf=100,
            l2_regularization=10.0,
            early_stopping=False,
            categorical_features=[size > 0 for size in training.sizes],
            random_state=training.seed,
        ).set_params(**training.params)
        self.binary = training.binary
        self.estimators = training.fit_folds(estimator, training.matrix.T)
        for fitted in self.estimators:
            if getattr(fitted, "_preprocessor", None) is not None:
                fitted._preprocessor = _OneAtATime(fitted._preprocessor)

    def predictor(self, contexts: Floats, fold: Ints, actions: Floats) -> Predict:
        def predict(state: Ints, action: Ints) -> Floats:
            state, action = np.broadcast_arrays(state, action)
            predictions, folds = np.empty(state.shape), fold.take(state)
            for number, estimator in enumerate(self.estimators):
                if (own := folds == number).any():
                    pairs = np.hstack([contexts.T[state[own]], actions.T[action[own]]])
                    predictions[own] = self._predict(estimator, pairs)
            return predictions

        return predict

    def _predict(self, estimator: Any, pairs: Floats) -> Any:
        if isinstance(estimator, float):
            return estimator
        with one_native_thread():
            return estimator.predict_proba(pairs)[:, 1] if self.binary else estimator.predict(pairs)


LEARNERS: dict[str, type[Learner]] = {"logistic": Linear, "boosted": Boosted}


def one_hot(matrix: Floats, sizes: Sequence[int]) -> Any:
    """A sparse row per case, with a column per number and per category. NaN becomes nothing."""
    widths = np.maximum(np.array(sizes, dtype=np.int32), 1)
    categorical, known = np.array(sizes, dtype=bool), ~np.isnan(matrix)
    values = np.where(known, matrix, 0)
    columns = np.repeat((widths.cumsum(dtype=np.int32) - widths)[:, None], matrix.shape[1], axis=1)
    columns[categorical] += values[categorical].astype(np.int32)
    values[categorical] = known[categorical]
    starts = np.arange(matrix.shape[1] + 1, dtype=np.int32) * len(sizes)
    shape = (matrix.shape[1], int(widths.sum()))
    design = sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape=shape)
    design.eliminate_zeros()
    return design
