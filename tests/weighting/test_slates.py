import re

import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from opelint.engine.local import Engine
from tests.logs import finding, numbers, spoil
from tests.weighting.slates import (
    APPEAL,
    ITEMS,
    LIVE,
    SLATES,
    SLOTS,
    click_rates,
    fixed_slate,
    marginal_table,
    marginals,
    plackett_luce,
    score_table,
    slate_log,
    value,
)

NEW = LIVE + 2 * APPEAL
SCORES, LOG = score_table(live=LIVE, new=NEW), slate_log()
BY_SCORES = {"logger": "live", "choose": "softmax:1"}


def checked(log, table=SCORES, **options):
    return opelint.check(log, table, resamples=20, **options)


def by_hand(weighting):
    action, reward = (LOG[column].to_numpy().reshape(-1, SLOTS) for column in ("action", "reward"))
    steps = plackett_luce(NEW, action) / plackett_luce(LIVE, action)
    new, live = (marginals(plackett_luce(each).prod(axis=1)) for each in (NEW, LIVE))
    bias = np.array([1, 0.6, 0.3])
    weights = {
        "independent": (new / live)[np.arange(SLOTS), action],
        "position": (bias @ new / (bias @ live))[action],
        "cascade": steps.cumprod(axis=1),
        "whole": steps.prod(axis=1, keepdims=True),
    }
    return (weights[weighting] * reward).mean()


@pytest.mark.parametrize("weighting", ["independent", "position", "cascade", "whole"])
@pytest.mark.parametrize("per_event", [False, True])
def test_each_weighting_equals_its_formula_however_events_are_scattered(
    weighting, per_event, monkeypatch
):
    monkeypatch.setattr(Engine, "partition_rows", 400_000)
    log = LOG.drop("propensity").sample(fraction=1, shuffle=True, seed=0)
    table = SCORES.join(LOG.select("event_id").unique(), how="cross") if per_event else SCORES
    bias = {"position_bias": "1,0.6,0.3"} if weighting == "position" else {}
    report = checked(log, table, slates=weighting, batch_rows=7_000, **BY_SCORES, **bias)
    assert list(report.policies) == ["new"]
    assert report.policies["new"].weighting == weighting
    assert report.policies["new"].estimates["ips"].estimate == pytest.approx(by_hand(weighting))
    assert report.policies["new"].verdict == "better"


def test_scores_and_their_table_of_marginals_agree_in_every_estimator():
    table = marginal_table(marginals(plackett_luce(NEW).prod(axis=1)))
    found = [
        numbers(
            checked(LOG, each, slates="independent", **options).to_dict()["policies"]["new"][
                "estimates"
            ]
        )
        for each, options in ((table, {}), (SCORES, {"policy": "new", "choose": "softmax:1"}))
    ]
    assert found[0] == pytest.approx(found[1])


def test_the_pseudoinverse_of_a_uniform_ranking_equals_the_matrix_form():
    log, indicators = (
        slate_log(scores=np.zeros(ITEMS)),
        np.eye(ITEMS)[SLATES].reshape(len(SLATES), -1),
    )
    target = marginals(plackett_luce(NEW).prod(axis=1))
    shown = np.eye(ITEMS)[log["action"]].reshape(-1, SLOTS * ITEMS)
    weights = shown @ np.linalg.pinv(indicators.T @ indicators / len(SLATES)) @ target.ravel()
    found = checked(log, marginal_table(target), slates="additive").policies["new"]
    assert found.estimates["ips"].estimate == pytest.approx(
        np.mean(weights.repeat(SLOTS) * log["reward"].to_numpy())
    )
    assert found.value.covers(value(NEW, "independent"))


@pytest.mark.parametrize(
    "options",
    [BY_SCORES, {"conditional_propensity": "step", "policy": "new", "choose": "softmax:1"}],
)
def test_auto_weighs_whole_slates_where_it_can(options):
    found = checked(slate_log(user="stops"), **options).policies["new"]
    truth = value(NEW, "stops") - value(LIVE, "stops")
    assert (found.weighting, found.assumes) == ("whole", [])
    assert found.lift.covers(truth)
    assert found.lift_by_weighting["independent"].estimate > 1.2 * truth


def test_a_mere_reordering_is_no_gain_where_users_stop_at_a_click():
    chances = plackett_luce(LIVE).prod(axis=1)
    best_first = np.array([np.bincount(slot, chances, ITEMS) for slot in np.sort(SLATES).T])
    report = checked(slate_log(user="stops"), marginal_table(best_first))
    assert report.policies["new"].verdict in ("untrusted", "inconclusive")
    assert "--logger" in finding(report, "OVL006").remedy


def test_independent_users_lose_little_to_the_allowance():
    auto, told = (
        checked(LOG, fixed_slate(0, 1, 5), slates=s).policies["new"]
        for s in ("auto", "independent")
    )
    assert auto.lift.width < 1.3 * told.lift.width


def test_a_fixed_ranker_judges_another_order_and_nothing_else():
    random, shown = np.random.default_rng(0), np.array([2, 0, 1])
    clicks = random.random((20_000, SLOTS)) < APPEAL[shown] * [1, 0.6, 0.3]
    log = LOG.select("event_id", "position", action=np.tile(shown, 20_000), reward=clicks.ravel())
    report = checked(log, score_table(sorted=APPEAL, other=-APPEAL), position_bias=[1, 0.6, 0.3])
    found, rates = report.policies["sorted"], APPEAL @ np.eye(ITEMS)[[0, 1, 2]].T - APPEAL[shown]
    assert found.verdict == "better" and found.lift.covers(np.mean(rates * [1, 0.6, 0.3]))
    assert finding(report, "OVL004").policy == "other"


def test_the_position_bias_is_estimated_from_random_positions():
    log = slate_log(60_000, "tires", np.zeros(ITEMS))
    found = checked(log, fixed_slate(0, 1, 2), slates="position").policies["new"]
    chances = [float(each) for each in re.findall(r"\d[\d.]*", found.assumes[0])]
    assert chances == pytest.approx([1, 0.6, 0.3], abs=0.02)
    assert found.value.covers(click_rates("tires")[0].mean())


def test_a_row_that_cannot_be_used_spoils_no_other_event():
    found = checked(spoil(LOG, "reward", [2, 7], None), **BY_SCORES).policies["new"]
    assert found.lift.estimate == pytest.approx(
        checked(LOG, **BY_SCORES).policies["new"].lift.estimate, rel=0.01
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slates": "whole"}, "--conditional-propensity"),
        ({"slates": "additive"}, "ranks uniformly"),
        ({"position_bias": "1,0.6,0.3"}, "--logger"),
        ({"position_bias": "1,0.6", **BY_SCORES}, "3 positions"),
        ({"choose": "softmax"}, "temperature"),
        ({"choose": "nwe=greedy"}, "Did you mean 'new'"),
        ({"logger": "lve"}, "Did you mean 'live'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(OpelintError, match=message):
        checked(LOG, **options)


def named(log, *names):
    return log.with_columns(pl.col("position").replace_strict([1, 2, 3], names))


@pytest.mark.parametrize("names", [("top", "middle", "bottom"), ("slot_1", "slot_2", "slot_3")])
def test_named_positions_keep_their_order_however_the_rows_are_sorted(names):
    shuffled = named(LOG, *names).sort("event_id", "action").drop("step")
    found, expected = (opelint.check(log, SCORES, **BY_SCORES) for log in (shuffled, LOG))
    assert found.policies["new"].lift.estimate == pytest.approx(
        expected.policies["new"].lift.estimate
    )


@pytest.mark.parametrize(
    "log", [named(LOG, "hero", "rail", "footer"), LOG.filter(pl.col("position") != 2)]
)
def test_scores_are_not_ranked_into_slots_whose_place_is_unknown(log):
    with pytest.raises(OpelintError, match="each slot's place from the top"):
        opelint.check(log, SCORES, **BY_SCORES)


def test_a_sample_of_rows_is_not_weighed_as_whole_slates():
    log = slate_log(user="stops").sample(fraction=0.3, seed=0)
    new = opelint.check(log, SCORES, **BY_SCORES).policies["new"]
    assert new.weighting == "independent"
    assert new.verdict == "untrusted" or new.lift.covers(value(NEW, "stops") - value(LIVE, "stops"))
    with pytest.raises(OpelintError, match="Sample whole events"):
        opelint.check(log, SCORES, slates="whole", **BY_SCORES)


@pytest.mark.parametrize(("options", "state"), [({}, "unproven"), ({"logger": "live"}, "broken")])
def test_a_guardrail_of_the_whole_event_is_not_held_slot_by_slot(options, state):
    """Orders follow item 5, and truly fall by 18%."""
    has_item = (LOG["action"].to_numpy().reshape(-1, SLOTS) == 5).any(axis=1)
    orders = np.random.default_rng(0).random(len(has_item)) < 0.1 + 0.3 * has_item
    log = LOG.with_columns(order=orders.repeat(SLOTS))
    report = opelint.check(log, SCORES, choose="softmax:1", guardrail="order:10%", **options)
    assert report.policies["new"].metrics["order"].guardrail == state


def test_the_summary_names_the_weighting_and_the_lifts_under_the_others():
    text = " ".join(str(opelint.check(LOG, SCORES, **BY_SCORES)).split())
    assert "The propensities are those of 'live'." in text
    assert re.search(r"weighed as 'whole'; its lift would be .+ as 'independent'", text)
