"""Predictions from the trees' leaf masks, held to scikit-learn's own."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opelint.models import leaf_masks
from opelint.models.learners import Boosted, TrainingSet

ROWS, CONTEXTS, ACTIONS = 500, 60, 25
LOSSES = ("log_loss", "squared_error", "poisson", "gamma", "absolute_error")


class Recording(TrainingSet):
    """Keeps the fitted estimators, which `Boosted` lets go of."""

    def fit_folds(self, estimator, design):
        self.__dict__["estimators"] = super().fit_folds(estimator, design)
        return self.estimators


def draw(rng, sizes, cases, training):
    """Outside training there are also unseen categories, and gaps in every feature."""
    matrix = np.empty((len(sizes), cases))
    for values, size in zip(matrix, sizes, strict=True):
        if size:
            seen = rng.permutation(size)[: size * 3 // 4 if training else size]
            values[:] = rng.choice(seen, cases)
        else:
            # Thresholds lie halfway between values, so halves fall exactly on them.
            values[:] = rng.integers(-9, 9, cases) if training else rng.integers(-22, 22, cases) / 2
        values[rng.random(cases) < (rng.choice([0, 0.2]) if training else 0.1)] = np.nan
    return matrix


def random_training(rng, sizes, loss, **params):
    matrix = draw(rng, sizes, ROWS, training=True)
    effects = np.sin(np.nan_to_num(matrix, nan=0.7) * rng.normal(size=(len(sizes), 1)))
    signal = effects.sum(axis=0) + effects[0] * effects[-1] + rng.normal(size=ROWS)
    binary = loss == "log_loss"
    reward = (signal > np.median(signal)).astype(float) if binary else np.exp(signal / 2)
    # The last two folds have nothing to learn: one reward, and no rows.
    folds = [rng.random(ROWS) < 0.8, rng.random(ROWS) < 0.8, reward == reward.max(), reward < 0]
    params = {"loss": loss, "max_iter": 4, "min_samples_leaf": 2} | params
    return Recording(matrix, sizes, reward, rng.random(ROWS) + 0.5, folds, binary, params, 0, 1)


def by_scikit_learn(training, contexts, fold, actions):
    pairs = np.array([[*context, *action] for context in contexts.T for action in actions.T])
    by_fold = np.empty((len(training.folds), len(pairs)))
    for row, fitted in zip(by_fold, training.estimators, strict=True):
        if isinstance(fitted, float):
            row[:] = fitted
        else:
            row[:] = fitted.predict_proba(pairs)[:, 1] if training.binary else fitted.predict(pairs)
    return by_fold.reshape(len(by_fold), len(fold), -1)[fold, np.arange(len(fold))]


def assert_equals_scikit_learn(rng, training, context_features):
    contexts = draw(rng, training.sizes[:context_features], CONTEXTS, training=False)
    actions = draw(rng, training.sizes[context_features:], ACTIONS, training=False)
    fold = rng.choice(4, CONTEXTS, p=[0.4, 0.4, 0.1, 0.1])
    predict = pickle.loads(pickle.dumps(Boosted(training, actions))).predictor(contexts, fold)
    expected = by_scikit_learn(training, contexts, fold, actions)
    n, m = 200, 30
    for states, chosen in [((n, 1), (1, m)), ((n, 1), (n, m)), ((n,), (n,)), ((0,), (0,))]:
        state, action = rng.integers(CONTEXTS, size=states), rng.integers(ACTIONS, size=chosen)
        np.testing.assert_allclose(
            predict(state, action), expected[state, action], rtol=0, atol=1e-12, strict=True
        )


@pytest.mark.parametrize("seed", range(35))
def test_predictions_equal_scikit_learns(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(leaf_masks, "BLOCK_WORDS", int(rng.choice([7, 500, 2**16])))
    sizes = rng.choice([0, 0, 4, 12, 60], rng.integers(1, 6)).tolist()
    leaves = (2, 15, 16, 17, 32, 50, None)[seed % 7]
    training = random_training(rng, sizes, LOSSES[seed % 5], max_leaf_nodes=leaves)
    assert_equals_scikit_learn(rng, training, rng.integers(len(sizes) + 1))


@pytest.mark.parametrize("context_features", [0, 2, 4])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_samples_leaf": ROWS},
        {"categorical_features": None},
        {"categorical_features": [0, 3]},
        {"early_stopping": True},
    ],
    ids=str,
)
def test_either_side_may_lack_features_and_parameters_may_change_the_trees(
    context_features, params
):
    rng = np.random.default_rng(0)
    training = random_training(rng, [0, 12, 0, 250], "squared_error", **params)
    assert_equals_scikit_learn(rng, training, context_features)


def test_actions_that_the_trees_cannot_tell_apart_share_their_masks():
    rng = np.random.default_rng(0)
    training = random_training(rng, [0, 0], "squared_error", max_iter=30)
    actions = rng.normal(scale=5, size=(1, 100_000))
    # A byte per action and fold. Masks of their own would take 60 in each fold that has trees.
    assert len(pickle.dumps(Boosted(training, actions))) < 6 * actions.size


def test_predicting_in_threads_leaves_the_warning_filters_alone():
    training = random_training(np.random.default_rng(0), [4, 4], "log_loss")
    rows = np.arange(ROWS)
    predict = Boosted(training, training.matrix[1:]).predictor(training.matrix[:1], rows * 0)
    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(8) as pool:
        before = list(warnings.filters)
        list(pool.map(lambda _: predict(rows, rows), range(200)))
        assert (caught, warnings.filters) == ([], before)
