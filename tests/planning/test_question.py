"""Plans follow the question: its baseline, direction, ratio and guardrails."""

import numpy as np
import polars as pl
import pytest

import opelint
from opelint.planning.power import LiftNoise
from tests.logs import BETTER, CLICK_RATE, LOGGER, WORSE, policies, sound_log
from tests.planning.test_plan import NEW, TIMID, planned

NEAR = BETTER + np.array([0.02, 0, 0, 0, -0.02, 0])
ERRORS = 1.959964 + 0.841621


def with_revenue(log):
    return log.with_columns(
        revenue=log["reward"] * np.random.default_rng(1).gamma(4, 5, len(log)), one=1.0
    )


def test_a_baseline_near_the_candidate_needs_the_rows_of_their_difference():
    plan = planned(sound_log(20_000), policies(new=BETTER, old=NEAR), baseline="old", lift="0.5%")
    variance = ((BETTER - NEAR) ** 2 / LOGGER) @ (CLICK_RATE * (1 - CLICK_RATE))
    needed = variance * (ERRORS / (0.005 * NEAR @ CLICK_RATE)) ** 2
    assert needed < plan.rows_for_lift < 2 * needed


def test_the_baselines_overlap_must_reach_the_goal_too():
    table = policies(new=TIMID, old=BETTER)
    whole = opelint.plan(sound_log(2_000, TIMID), table, baseline="old")
    plan = whole.policies["new"]
    assert (plan.overlap, whole.baseline_overlap, plan.blend) == ("strong", "weak", 0)
    assert plan.summary.startswith("This log cannot judge the baseline 'old'.")
    assert "reached" not in whole.to_text()
    later = opelint.check(sound_log(plan.rows_for_moderate, TIMID, seed=1), table, baseline="old")
    assert later.policies["new"].verdict != "untrusted"


def test_only_uniform_traffic_cures_the_baselines_missing_support():
    log = sound_log(logger=[0.5, 0.3, 0.2, 0, 0, 0])
    whole = opelint.plan(log, policies(new=WORSE, old=BETTER), baseline="old", rows=50_000)
    plan = whole.policies["new"]
    assert plan.rows_for_moderate is plan.exploration["candidate"]["moderate"] is None
    assert plan.exploration["uniform"]["moderate"].share > 0
    assert "baseline's choices" in " ".join(whole.to_text().split())


@pytest.mark.parametrize(("goal", "direction"), [("reward", 1), ("-reward", -1)])
def test_the_ab_test_starts_from_the_baseline_in_the_goals_direction(goal, direction):
    table = policies(new=LOGGER, old=BETTER)
    plan = opelint.plan(sound_log(), table, reward=goal, baseline="old", lift="30%")
    rows, control = plan.policies["new"].ab_test.rows_per_arm, plan.baseline_value.estimate
    rates = [[control], [control * (1 + 0.3 * direction)]]
    a, b = np.random.default_rng(0).binomial(rows, rates, (2, 20_000)) / rows
    z = direction * (b - a) / np.sqrt((a + b) * (1 - (a + b) / 2) / rows)
    assert np.mean(z > 1.96) == pytest.approx(0.8, abs=0.015)


def test_a_drop_is_a_gain_where_less_is_better():
    log, table = sound_log(), policies(new=WORSE)
    plan, report = (
        planned(log, table, reward="-reward"),
        opelint.check(log, table, reward="-reward"),
    )
    assert plan.ab_test_at_estimate.lift == -report.policies["new"].relative_lift.estimate > 0
    assert report.decision.ab_test.rows_per_arm > plan.ab_test_at_estimate.rows_per_arm
    assert planned(log, table).ab_test_at_estimate is None


def test_exploration_costs_the_opposite_where_less_is_better():
    log = sound_log(20_000, TIMID)
    more, less = (
        planned(log, reward=g).exploration["uniform"]["strong"] for g in ("reward", "-reward")
    )
    assert less.cost.estimate == pytest.approx(-more.cost.estimate)
    assert less.cost.estimate > 0


def test_the_ab_test_of_a_ratio_uses_the_delta_method():
    log = with_revenue(sound_log())
    ratio = log["revenue"].sum() / log["reward"].sum()
    variance = ((log["revenue"] - ratio * log["reward"]) ** 2).mean() / log["reward"].mean() ** 2
    rows = planned(log, reward="revenue/reward").ab_test.rows_per_arm
    assert rows == pytest.approx(2 * variance * (ERRORS / (0.05 * ratio)) ** 2, abs=1)


def test_a_ratio_to_a_constant_is_planned_as_a_mean():
    log, table = with_revenue(sound_log(20_000, TIMID)), policies(new=BETTER, old=LOGGER)
    mean, ratio = (
        planned(log, table, reward=g, baseline="old") for g in ("revenue", "revenue/one")
    )
    assert ratio.ab_test.rows_per_arm == pytest.approx(mean.ab_test.rows_per_arm, rel=0.01)
    assert ratio.rows_for_lift == pytest.approx(mean.rows_for_lift, rel=0.1)
    assert ratio.rows_for_strong == pytest.approx(mean.rows_for_strong, rel=0.1)


def test_the_planned_rows_prove_an_unchanged_guardrail():
    def log(rows, seed):
        left = np.random.default_rng([seed, 1]).random(rows) < 0.1
        return sound_log(rows, seed=seed).with_columns(left=pl.Series(left).cast(float))

    def check(rows, seed):
        return opelint.check(log(rows, seed), NEW, guardrail="-left:10%", resamples=10).policies[
            "new"
        ]

    plan = planned(log(1_000, 0), guardrail="-left:10%").guardrails["left"]
    assert (
        f"'left' within 10%, if it is unchanged, takes about {plan.need.rows:,}"
        in check(1_000, 0).outlook
    )
    held = [
        check(plan.need.rows, seed).metrics["left"].guardrail == "held" for seed in range(1, 11)
    ]
    assert sum(held) >= 8
    assert plan.ab_test.lift == 0.1
    assert "Without a margin" in opelint.plan(log(1_000, 0), NEW, guardrail="-left").to_text()


def test_only_the_interval_rules_a_lift_out():
    table, seen = policies(new=LOGGER + 0.1 * (BETTER - LOGGER)), set()
    for seed in range(20):
        log = sound_log(20_000, click_rate=[0.1], seed=seed)
        found = opelint.check(log, table, resamples=10).policies["new"]
        if found.verdict == "inconclusive":
            summary = planned(log, table, lift="0.5%").summary
            assert ("bolder" in summary) == (found.relative_lift.high < 0.005)
            seen.add("bolder" in summary)
    assert seen == {True, False}


def test_no_blend_is_offered_on_nine_matching_rows():
    log = pl.concat(
        [
            sound_log(2_000, [1, 1]).with_columns(propensity=0.49775),
            sound_log(9, [1]).with_columns(pl.col("action") + 2, propensity=0.0045),
        ]
    )
    assert planned(log, policies(new=[0, 0, 1])).blend == 0


def test_a_plan_measures_each_lift_once(monkeypatch):
    built, build = [], LiftNoise.__init__
    monkeypatch.setattr(LiftNoise, "__init__", lambda *given: built.append(build(*given)))
    planned(sound_log(click_rate=[0.1]), lift="10%")
    assert len(built) == 1
