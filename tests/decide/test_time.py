from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtri

import opelint
from benchmarks import periods
from benchmarks.periods import World, checked
from opelint.estimate.sequential import TIGHTEST_AT, sequential_alpha
from tests.logs import finding


def world(seed=1, rows=60_000, days=14):
    return World(np.random.default_rng(seed), rows, days)


def naive_lift(log, candidate):
    weights = candidate[log["action"]] / log["propensity"].to_numpy()
    return np.average(log["reward"], weights=weights) - log["reward"].mean()


def time(moment):
    return datetime.fromisoformat(moment).replace(tzinfo=None)


@pytest.mark.parametrize("make", [periods.shipped, periods.novelty, periods.sooner])
def test_the_lift_is_that_of_the_stretch_and_the_value_that_of_the_whole_log(make):
    log, candidate = case = make(world())
    (report, new), (_, pooled) = checked(case), checked(case, pool_periods=True)
    assert (pooled.verdict, pooled.lift_since) == ("better", None)
    assert new.verdict != "better"
    since, until = time(new.lift_since or "2000-01-01"), time(new.lift_until or "2100-01-01")
    stretch = log.filter(pl.col("timestamp").is_between(since, until, closed="left"))
    assert new.lift.estimate == pytest.approx(naive_lift(stretch, candidate))
    assert f"That rests on the {len(stretch):,} rows" in report.decision.explanation
    assert (new.value, new.estimates) == (pooled.value, pooled.estimates)


def test_each_day_has_the_lift_of_its_own_rows_in_any_order():
    log, candidate = periods.novelty(world())
    _, new = checked((log.sample(fraction=1, shuffle=True, seed=0), candidate))
    days = log.group_by(pl.col("timestamp").dt.truncate("1d"), maintain_order=True)
    expected = [
        (start, len(rows), pytest.approx(naive_lift(rows, candidate))) for (start,), rows in days
    ]
    assert [(time(each.start), each.rows, each.lift.estimate) for each in new.periods] == expected


@pytest.mark.parametrize(("days", "length"), [(1, timedelta(hours=1)), (400, timedelta(weeks=1))])
def test_periods_suit_the_span(days, length):
    _, new = checked(periods.scatter(world(rows=20_000, days=days)))
    assert time(new.periods[1].start) - time(new.periods[0].start) == length


def test_rows_without_a_time_count_in_the_whole_log_alone():
    log, candidate = periods.steady(world())
    undated = log.with_columns(pl.when(pl.int_range(pl.len()) % 10 > 0).then("timestamp"))
    _, new = checked((undated, candidate))
    assert sum(each.rows for each in new.periods) == undated["timestamp"].count()
    assert new.lift.estimate == pytest.approx(naive_lift(log, candidate))


def test_scatter_widens_the_lift_to_about_that_of_days_as_units():
    report, new = checked(periods.scatter(world(rows=200_000)))
    daily = [each.lift.estimate for each in new.periods]
    assert finding(report, "TIM003")
    assert new.lift.width == pytest.approx(2 * 2.16 * np.std(daily, ddof=1) / np.sqrt(14), rel=0.1)


def test_rewards_that_are_late_in_every_day_leave_no_verdict():
    report, new = checked(periods.sooner(world(rows=200_000, days=6)))
    assert (new.verdict, finding(report, "TIM004").severity) == ("untrusted", "error")


def test_a_sequential_interval_is_at_its_tightest_about_half_as_wide_again():
    widths = [ndtri(sequential_alpha(0.025, TIGHTEST_AT * x)) / ndtri(0.025) for x in (0.5, 1, 2)]
    assert min(widths) == widths[1] == pytest.approx(1.55, abs=0.01)
    case = periods.steady(world())
    plain, sequential = checked(case)[1], checked(case, sequential=True)[1]
    assert 1.5 < sequential.lift.width / plain.lift.width < 1.7
    assert sequential.value.width > 1.5 * plain.value.width


def test_false_verdicts_are_rare_in_a_slice_of_the_changing_worlds():
    makers = periods.shipped, periods.snapshot, periods.novelty, periods.scatter, periods.sooner
    verdicts = [
        checked(make(world(seed, 30_000)))[1].verdict for make in makers for seed in range(6)
    ]
    assert verdicts.count("better") <= 3


def test_a_collapse_on_the_newest_day_is_not_passed_over_as_late_rewards():
    for seed in range(4):
        w = world(seed, 100_000, 28)
        action, propensity = w.actions(periods.UNIFORM)
        sold_out = (w.time > 27) & (action >= 6)
        log = w.log(action, propensity, periods.APPEAL[action] * ~sold_out)
        assert checked((log, periods.leaning(2.0)))[1].verdict != "better"


def test_a_plan_rests_on_the_rows_of_todays_logger():
    log, candidate = periods.shipped(world())
    since = time(checked((log, candidate))[1].lift_since)
    with pytest.warns(UserWarning, match="the logger changed"):
        plan = opelint.plan(log, pl.DataFrame({"action": range(8), "new": candidate}))
    assert plan.used_rows == (log["timestamp"] >= since).sum()
