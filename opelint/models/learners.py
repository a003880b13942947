"""The scikit-learn models. Each fits one estimator per fold, and predicts rows × actions.

Matrices hold a row per feature, as `Encoder` makes them: the context's, then the action's.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse

from opelint.arrays import Bools, Floats, Ints

Predict = Callable[[Ints, Ints], Floats]
NEWTON_WIDTH = 1_000
_MAX_LOGIT = 300.0


@dataclass(frozen=True)
class Lesson:
    matrix: Floats
    sizes: Sequence[int]
    reward: Floats
    weight: Floats | None
    folds: Sequence[Bools]
    """The rows that each fold's estimator learns from."""
    binary: bool
    params: Mapping[str, Any]
    seed: int

    def constant(self, rows: Bools) -> float | None:
        """The one prediction worth making, if these rows leave nothing to learn."""
        taught = self.reward[rows if self.weight is None else rows & (self.weight > 0)]
        if len(taught) and taught.min() < taught.max():
            return None
        return float(taught[0]) if len(taught) else 0.0

    def teach(self, estimator: Any, features: Any, rows: Bools) -> Any:
        weight = None if self.weight is None else self.weight[rows]
        return estimator.fit(features, self.reward[rows], sample_weight=weight)


class Learner(Protocol):
    max_categories: ClassVar[int]
    labels: ClassVar[tuple[str, str]]
    """What it is called for other rewards, and for clicks."""

    def __init__(self, lesson: Lesson) -> None: ...

    def predictor(self, contexts: Floats, fold: Ints, actions: Floats) -> Predict:
        """A function of a context's and an action's column numbers, which broadcast."""


class Linear:
    """Its score is a context's part plus an action's part, so each is computed once."""

    max_categories: ClassVar[int] = 2_000
    labels: ClassVar[tuple[str, str]] = ("ridge regression", "logistic regression")

    def __init__(self, lesson: Lesson) -> None:
        from sklearn.linear_model import LogisticRegression, Ridge

        self.binary, self.sizes = lesson.binary, list(lesson.sizes)
        design = _one_hot(lesson.matrix, self.sizes)
        estimator = Ridge(random_state=lesson.seed)
        if lesson.binary:
            solver = "newton-cholesky" if design.shape[1] <= NEWTON_WIDTH else "newton-cg"
            estimator = LogisticRegression(C=0.5, solver=solver, tol=1e-7, random_state=lesson.seed)
            if "solver" in lesson.params:
                estimator = LogisticRegression(C=0.5, random_state=lesson.seed)
        estimator.set_params(**lesson.params)
        self.coefficients = np.zeros((design.shape[1], len(lesson.folds)))
        self.intercepts = np.zeros(len(lesson.folds))
        for fold, rows in enumerate(lesson.folds):
            constant = lesson.constant(rows)
            if constant is None:
                fitted = lesson.teach(deepcopy(estimator), design[rows], rows)
                self.coefficients[:, fold] = fitted.coef_.ravel()
                self.intercepts[fold] = np.ravel(fitted.intercept_)[0]
            else:
                self.intercepts[fold] = (2 * constant - 1) * _MAX_LOGIT if self.binary else constant

    def predictor(self, contexts: Floats, fold: Ints, actions: Floats) -> Predict:
        of_contexts = _one_hot(contexts, self.sizes[: len(contexts)])
        of_actions = _one_hot(actions, self.sizes[len(contexts) :])
        split = of_contexts.shape[1]
        by_context = of_contexts @ self.coefficients[:split] + self.intercepts
        own = np.take_along_axis(by_context, fold[:, None], axis=1).ravel()
        by_action = (of_actions @ self.coefficients[split:]).T.ravel()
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


class Boosted:
    max_categories: ClassVar[int] = 250
    labels: ClassVar[tuple[str, str]] = ("gradient boosting", "gradient boosting")

    def __init__(self, lesson: Lesson) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if lesson.binary else HistGradientBoostingRegressor
        # Rewards are mostly noise, so the trees are kept small and their leaves large.
        estimator = kind(
            max_iter=60,
            max_leaf_nodes=15,
            min_samples_leaf=100,
            l2_regularization=10.0,
            early_stopping=False,
            categorical_features=[size > 0 for size in lesson.sizes],
            random_state=lesson.seed,
        ).set_params(**lesson.params)
        self.binary = lesson.binary
        self.estimators = [
            lesson.teach(deepcopy(estimator), lesson.matrix.T[rows], rows)
            if (constant := lesson.constant(rows)) is None
            else constant
            for rows in lesson.folds
        ]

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
        return estimator.predict_proba(pairs)[:, 1] if self.binary else estimator.predict(pairs)


LEARNERS: dict[str, type[Learner]] = {"logistic": Linear, "boosted": Boosted}


def _one_hot(matrix: Floats, sizes: Sequence[int]) -> Any:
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
