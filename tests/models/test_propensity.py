import numpy as np
import polars as pl
import pytest

import opelint
from benchmarks.estimated import checked, confounded, world
from opelint import OpelintError
from opelint.estimate.slope import slope
from opelint.facts.candidate import TauPoint
from tests.logs import finding, with_times


def test_a_log_without_propensities_is_linted_and_told_its_ways_forward(cli, tmp_path):
    log = world(0, rows=2_000)[0].with_columns(event_id=pl.int_range(2_000) // 2, chance=0.25)
    log.write_csv(tmp_path / "log.csv")
    run = cli("check", "log.csv", "--uniform")
    text = " ".join(run.stdout.split())
    assert run.returncode == 1
    assert "duplicate-event" in text
    ways = ["--propensity, if 'chance'", "--logger", "--estimate-propensities", "From now on"]
    assert sorted(ways, key=text.index) == ways


def test_the_lift_covers_where_the_features_hold_all_that_the_logger_knew():
    log, table, lift = world(4, rows=20_000)
    report = checked(log, table, by="segment")
    new = report.policies["new"]
    assert new.lift.covers(lift)
    assert new.lift.estimate == pytest.approx(new.estimates["dr"].estimate - log["reward"].mean())
    assert "by the features alone" in report.decision.explanation
    assert report.log.propensities.max < 1


@pytest.mark.parametrize("sign", [1, -1])
def test_gamma_stays_under_that_of_a_hidden_confounder_that_makes_the_whole_lift(sign):
    log, table = confounded(0, gamma=1.5, rows=20_000)
    report = checked(log.with_columns(pl.col("reward").cast(pl.Float64) * sign), table)
    new = report.policies["new"]
    assert new.verdict == ("better" if sign > 0 else "worse")
    assert 1.1 < new.gamma < 1.5
    assert f"{new.gamma:.2f}" in report.decision.explanation


def test_a_feature_that_repeats_the_action_makes_the_logger_predictable():
    log, table, _ = world(0, rows=3_000)
    assert finding(checked(log.with_columns(shown=pl.format("a{}", "action")), table), "LOG016")


def test_estimating_needs_features():
    with pytest.raises(OpelintError, match="needs --features"):
        opelint.check(*world(0, rows=1_000)[:2], estimate_propensities=True)


def test_hillstroms_verdicts_are_those_under_its_true_propensities(data):
    arms = ["No E-Mail", "Mens E-Mail", "Womens E-Mail"]
    inputs = data / "hillstrom" / "hillstrom.csv.gz", pl.DataFrame({"policy": arms, "action": arms})
    question = {"action": "treatment", "reward": "visit", "metric": ["conversion", "spend"]}
    question |= {
        "baseline": "No E-Mail",
        "features": "recency,history,mens,womens,zip_code,newbie,channel",
    }
    true, estimated = (
        [
            [each.verdict, *(metric.verdict for metric in each.metrics.values())]
            for each in report.policies.values()
        ]
        for report in (
            opelint.check(*inputs, propensity="1/3", **question),
            opelint.check(*inputs, estimate_propensities=True, **question),
        )
    )
    assert estimated == true
    assert true[0][0] == "better"


@pytest.mark.parametrize(("estimates", "tau"), [([5, 5, 5], 1), ([0, 5, 5], 10), ([0, 0, 9], 100)])
def test_slope_takes_the_smallest_tau_that_agrees_with_all_larger_ones(estimates, tau):
    points = zip(estimates, np.array([0.1, 1, 2]), (1, 10, 100), strict=True)
    assert slope([TauPoint(x, x - half, x + half, at) for x, half, at in points]).tau == tau


def test_a_feature_that_repeats_the_reward_leaves_no_verdict():
    log, table, _ = world(0, rows=3_000)
    report = checked(log.with_columns(dwell=pl.col("reward") * 9.0), table)
    assert (finding(report, "EST008").severity, report.policies["new"].verdict) == (
        "error",
        "untrusted",
    )


def test_a_feature_with_more_values_than_the_model_tells_apart_is_refused():
    log, table, _ = world(0, rows=3_000)
    with pytest.raises(OpelintError, match="'shop' has 500 values"):
        checked(log.with_columns(shop=pl.format("s{}", pl.int_range(3_000) % 500)), table)


def test_a_logger_that_only_changed_its_one_action_did_not_explore():
    log, table = confounded(0, gamma=1.1, rows=4_000)
    log = with_times(log.with_columns(action=pl.int_range(4_000) // 2_000))
    assert finding(opelint.check(log, table, estimate_propensities=True, features="x0"), "LOG016")


def test_gamma_is_that_of_a_held_guardrail_where_that_turns_first():
    log, table = confounded(0, gamma=2, rows=20_000)
    log = log.with_columns(kept=np.random.default_rng(5).random(len(log)) < 0.5)
    options = {"estimate_propensities": True, "features": "x0"}
    alone, guarded = (
        opelint.check(log, table, **options, guardrail=each).policies["new"]
        for each in ([], ["kept:4%"])
    )
    assert guarded.guardrails("held") == ["kept"]
    assert 1 < guarded.gamma < 1.2 < alone.gamma
