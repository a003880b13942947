import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score

import opelint
from opelint import OpelintError
from tests.estimate import reference
from tests.logs import BETTER, CLICK_RATE, LOGGER, WORSE, policies, sound_log

NEW = policies(new=BETTER)
EFFECT = np.array([-1.0, -0.5, 0, 0.3, 1, -0.2])
ITEMS = pl.DataFrame({"action": range(6), "price": EFFECT, "brand": list("aabbcc")})


def log_with_features(rows=3_000, seed=0, clicks=True):
    random, log = np.random.default_rng(seed), sound_log(rows, seed=seed)
    age, mobile = random.normal(size=rows), random.random(rows) < 0.4
    score = age + mobile + EFFECT[log["action"]] - 1
    reward = random.random(rows) < expit(score) if clicks else score + random.normal(size=rows)
    return log.with_columns(
        reward=reward.astype(float), f_age=age, f_device=np.where(mobile, "mobile", "desktop")
    )


def design(log, action=None):
    action = log["action"].to_numpy() if action is None else np.full(len(log), action)
    mobile = (log["f_device"] == "mobile").to_numpy()
    return np.column_stack([log["f_age"], mobile, ~mobile, np.eye(6)[action]])


def by_hand(log, predicted):
    """DM and DR from a prediction per row and action."""
    action, reward = log["action"].to_numpy(), log["reward"].to_numpy()
    direct = predicted @ BETTER
    correction = BETTER[action] / LOGGER[action] * (reward - predicted[np.arange(len(log)), action])
    return direct.mean(), (direct + correction).mean()


def model_estimates(report):
    return tuple(report.policies["new"].estimates[name].estimate for name in ("dm", "dr"))


def converged_logistic():
    return LogisticRegression(C=0.5, tol=1e-10, max_iter=1_000)


def test_cross_fitting_equals_scikit_learn_fold_by_fold():
    log = log_with_features()
    folds = np.array([reference.fold({"row": row + 1}) for row in range(len(log))])
    predicted = np.empty((len(log), 6))
    for fold in range(5):
        own, others = log.filter(folds == fold), log.filter(folds != fold)
        model = converged_logistic().fit(design(others), others["reward"])
        predicted[folds == fold] = np.transpose(
            [model.predict_proba(design(own, a))[:, 1] for a in range(6)]
        )
    report = opelint.check(log, NEW, reward_model="logistic", features="f_*", batch_rows=700)
    logged = predicted[np.arange(len(log)), log["action"]]
    assert model_estimates(report) == pytest.approx(by_hand(log, predicted), rel=1e-4)
    assert report.model.auc == pytest.approx(roc_auc_score(log["reward"], logged), abs=1e-3)
    assert report.model.r2 == pytest.approx(r2_score(log["reward"], logged), abs=1e-4)
    assert report.findings == []


def test_other_rewards_get_a_regression():
    train, log = log_with_features(seed=1, clicks=False), log_with_features(clicks=False)
    model = Ridge().fit(design(train), train["reward"])
    predicted = np.transpose([model.predict(design(log, action)) for action in range(6)])
    report = opelint.check(
        log, NEW, reward_model="logistic", features="f_age,f_device", train=train
    )
    assert model_estimates(report) == pytest.approx(by_hand(log, predicted), rel=1e-3)


@pytest.mark.parametrize(("decimals", "tolerance"), [(1, 1e-6), (9, 0.01)])
def test_boosting_equals_scikit_learn(decimals, tolerance):
    """A feature with over 255 values gets bins of our own, whose edges differ slightly."""
    train, log = log_with_features(seed=1), log_with_features(500)
    train = train.with_columns(pl.col("f_age").round(decimals))
    params = {"max_iter": 5, "max_leaf_nodes": 8, "min_samples_leaf": 20, "l2_regularization": 0.0}
    model = HistGradientBoostingClassifier(**params, categorical_features=[1])
    model.fit(train.select("f_age", "action").to_numpy(), train["reward"])
    cases = (log.select("f_age", action=action).to_numpy() for action in range(6))
    predicted = np.transpose([model.predict_proba(rows)[:, 1] for rows in cases])
    typed = [f"{name}={value}" for name, value in params.items()]
    report = opelint.check(
        log, NEW, reward_model="boosted", features="f_age", train=train, model_params=typed
    )
    assert model_estimates(report) == pytest.approx(by_hand(log, predicted), rel=tolerance)


def test_no_row_is_scored_by_a_model_that_saw_it():
    noise = sound_log(1_500, click_rate=[0.3]).with_columns(
        f=np.random.default_rng(9).random(1_500)
    )
    greedy = {"max_iter": 15, "min_samples_leaf": 1, "max_leaf_nodes": 200, "learning_rate": 0.5}
    report = opelint.check(noise, NEW, reward_model="boosted", features="f", model_params=greedy)
    assert report.model.auc == pytest.approx(0.5, abs=0.05)
    assert "EST003" in [finding.code for finding in report.findings]
    with pytest.raises(OpelintError, match="shares rows"):
        opelint.check(noise, NEW, reward_model="logistic", train=noise)


def test_mrdr_fits_with_its_own_weights():
    train, log = log_with_features(seed=1), log_with_features()
    action = train["action"].to_numpy()
    weight = BETTER[action] * (1 - LOGGER[action]) / LOGGER[action] ** 2
    model = converged_logistic().fit(design(train), train["reward"], weight / weight.mean())
    predicted = np.transpose([model.predict_proba(design(log, a))[:, 1] for a in range(6)])
    report = opelint.check(
        log, NEW, reward_model="logistic", features="f_*", train=train, mrdr=True
    )
    assert report.policies["new"].estimates["mrdr"].estimate == pytest.approx(
        by_hand(log, predicted)[1], rel=1e-4
    )


def test_a_fitted_model_and_a_csv_give_the_same_as_train(tmp_path):
    train, log = log_with_features(seed=1), log_with_features()
    options = {"reward_model": "logistic", "features": "f_*", "action_features": ITEMS}
    direct = opelint.check(log, NEW, train=train, **options)
    train.write_csv(tmp_path / "train.csv")
    model = opelint.fit_model(tmp_path / "train.csv", **options)
    assert model_estimates(opelint.check(log, NEW, reward_model=model)) == pytest.approx(
        model_estimates(direct)
    )
    assert direct.model.auc > 0.7


def test_boosting_takes_a_feature_with_no_values():
    log = sound_log(500).with_columns(f=pl.lit(None, pl.Float64))
    assert opelint.check(log, NEW, reward_model="boosted", features="f").model.r2 > -0.1


def test_the_sample_is_bounded_and_awkward_features_are_harmless():
    log = log_with_features(20_000).with_columns(
        f_epoch=1.7e9 + pl.int_range(pl.len()),
        f_empty=pl.lit(None, pl.Float64),
        f_age=pl.when(pl.int_range(pl.len()) % 50 > 0).then("f_age"),
    )
    model = opelint.check(log, NEW, reward_model="logistic", features="f_*", train_rows=2_000).model
    fitted_on = re.search(r"([\d,]+) rows of the log", model.description)[1]
    assert int(fitted_on.replace(",", "")) == pytest.approx(2_000, rel=0.05)
    assert "converge" not in model.description
    assert model.auc > 0.7


def test_a_sample_keeps_the_rare_rewards_and_stays_calibrated():
    log = sound_log(200_000, click_rate=CLICK_RATE / 10)
    rates = log.group_by("action").agg(pl.col("reward").mean()).sort("action")["reward"].to_numpy()
    report = opelint.check(log, NEW, reward_model="logistic", train_rows=8_000, resamples=10)
    assert model_estimates(report)[0] == pytest.approx(BETTER @ rates, rel=0.05)


def test_users_predictions_join_by_key_and_are_needed_only_where_a_candidate_goes():
    log = sound_log(300)
    predicted = np.random.default_rng(0).random((300, 6))
    table = pl.DataFrame(
        {
            "row": np.arange(1, 301).repeat(6),
            "action": np.tile(range(6), 300),
            "prediction": predicted.ravel(),
        }
    ).reverse()
    assert model_estimates(opelint.check(log, NEW, predictions=table)) == pytest.approx(
        by_hand(log, predicted)
    )
    two = table.filter(pl.col("action") < 2)
    found = opelint.check(log, policies(old=WORSE), predictions=two).policies["old"]
    assert found.estimates["dm"].estimate == pytest.approx((predicted @ WORSE).mean())
    with pytest.raises(OpelintError, match="no prediction for action '2' in row 1 "):
        opelint.check(log, NEW, predictions=two)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward_model": "logistc"}, "Did you mean 'logistic'"),
        ({"features": "f_age", "reward_model": "mean"}, "--features cannot be used"),
        ({"reward_model": "logistic", "features": "reward"}, "is the log's reward"),
        ({"reward_model": "logistic", "features": "g_*"}, r"no column like 'g_\*'"),
        ({"reward_model": "logistic", "model_params": "D=1"}, "Invalid parameter 'D'"),
        ({"reward_model": "logistic", "action_features": ITEMS.head(5)}, "no row for action '5'"),
        ({"reward_model": "logistic", "action_features": pl.concat([ITEMS] * 2)}, "row 7 repeats"),
        ({"train": sound_log(seed=7).with_columns(position=1)}, "must both have positions"),
        (
            {
                "reward_model": "logistic",
                "action_features": ITEMS.with_columns(
                    pl.col("price").cast(str).replace("0.3", "?")
                ),
            },
            "not in row 4",
        ),
        ({"predictions": ITEMS}, "needs the columns 'action' and 'prediction'"),
        ({"predictions": ITEMS.with_columns(prediction=None)}, "first in row 1"),
        ({"predictions": ITEMS, "mrdr": True}, "--mrdr cannot be used with --predictions"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(OpelintError, match=message):
        opelint.check(log_with_features(500), NEW, **options)
