"""Weighing by group, against sums written out row by row."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

import opelint
from benchmarks.groups import check, world
from opelint.errors import OpelintError

WORLD = world(1, spread=0.1)
ACTION, REWARD = (WORLD.log[name].to_numpy() for name in ("action", "reward"))
LIVE, NEW = (WORLD.table.filter(policy=name)["probability"].to_numpy() for name in ("live", "new"))
CATALOGUE = WORLD.options["action_features"]
GROUP = CATALOGUE["category"].to_numpy()
W = np.array([NEW[g == GROUP].sum() / LIVE[g == GROUP].sum() for g in GROUP])[ACTION]


def test_value_bias_and_chi2():
    new = check(WORLD, batch_rows=3_000)
    assert new.estimates["ips"].estimate == pytest.approx((W * REWARD).mean())
    means = np.array([REWARD[GROUP[ACTION] == g].mean() for g in GROUP])[ACTION]
    missed = ((NEW / LIVE)[ACTION] - W) @ (REWARD - means) / W.sum()
    assert new.groups.bias.estimate == pytest.approx(-missed)
    counts = np.array([np.bincount(ACTION, each) for each in (REWARD, 1 - REWARD)])
    chi2 = sum(chi2_contingency(counts[:, g == GROUP]).statistic for g in range(10))
    assert (new.groups.test.chi2, new.groups.test.degrees) == (pytest.approx(chi2), 90)
    assert "assumes that actions with the same 'category'" in check(world(0)).reason


def test_offcem():
    q = np.linspace(0.05, 0.15, 100)
    new = check(WORLD, predictions=pl.DataFrame({"action": range(100), "prediction": q}))
    value = (W * (REWARD - q[ACTION])).mean() + NEW @ q
    assert new.lift.estimate == pytest.approx(value - REWARD.mean())


def test_logging_distribution_and_scores():
    log = WORLD.log.head(2_000).with_columns(
        available_actions=list(range(100)), logging_distribution=LIVE.tolist()
    )
    scores = pl.DataFrame({"policy": "new", "action": range(100), "score": np.log(NEW)})
    new = check(WORLD._replace(log=log, table=scores), logger=None, choose=["softmax:1"])
    assert new.estimates["ips"].estimate == pytest.approx((W * REWARD)[:2_000].mean())


def test_a_change_within_groups_gets_no_narrow_interval():
    of = world(2, actions=5_000, spread=0.05, tilt=0)
    lift = check(of).lift
    assert lift.covers(of.lift)
    by_action = check(of, action_group=None, action_features=None).lift
    assert lift.width > 0.8 * by_action.width


def test_metrics_segments_baselines_and_plans():
    of = world(0)
    of = of._replace(
        log=of.log.with_columns(shop=pl.int_range(pl.len()) % 2, cost=pl.col("action"))
    )
    new = check(of, by="shop", metric=["cost", "cost/reward"], uniform=True, baseline="uniform")
    assert all(np.isfinite(each.lift.width) for each in (new, *new.segments, *new.metrics.values()))
    assert "new" in opelint.plan(of.log, of.table, **of.options).policies


def test_an_embedding_is_a_feature_per_element():
    vectors = np.random.default_rng(0).normal(size=(100, 3))
    lists, columns = (
        check(WORLD, reward_model="logistic", action_features=CATALOGUE.hstack(each)).lift
        for each in (pl.DataFrame({"embedding": vectors.tolist()}), pl.DataFrame(vectors))
    )
    assert lists.estimate == pytest.approx(columns.estimate)


def test_a_large_catalogue_is_told_of_groups_and_gains_by_them():
    of = world(0, actions=5_000)
    one = pl.DataFrame({"policy": "new", "action": [9], "probability": 1.0})
    of = of._replace(table=pl.concat([of.table.filter(policy="live"), one]))
    assert "--action-group" in check(of, action_group=None, action_features=None).next_step
    assert check(of).verdict != "untrusted"


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"logger": None}, "whole group"),
        ({"action_features": None}, "needs --action-features"),
        ({"action_features": CATALOGUE.head(99)}, "no row for action '99'"),
        ({"action_features": pl.concat([CATALOGUE] * 2)}, "repeats action"),
        ({"slates": "cascade"}, "cannot be used"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(OpelintError, match=says):
        check(WORLD, **options)


def test_a_guardrail_that_differs_within_groups_is_judged_by_action():
    alike = world(0)
    live, new = (
        alike.table.filter(policy=name)["probability"].to_numpy() for name in ("live", "new")
    )
    group = alike.options["action_features"]["category"].to_numpy()
    by_group = np.array([new[g == group].sum() / live[g == group].sum() for g in group])
    margin = np.where(new / live > by_group, 0.2, 1.8)
    log = alike.log.with_columns(margin=margin[alike.log["action"].to_numpy()])
    found = opelint.check(log, alike.table, guardrail="margin", **alike.options).policies["new"]
    assert found.metrics["margin"].guardrail == "broken"
    assert found.metrics["margin"].lift.covers((new - live) @ margin)
