import json
import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import opelint
from opelint import OpelintError
from tests.logs import BETTER, CLICK_RATE, LOGGER, finding, policies, sound_log, with_times

NEW = policies(new=BETTER)
TIMID = np.array([0.7, 0.28, 0.005, 0.005, 0.005, 0.005])


def planned(log, table=NEW, **options):
    return opelint.plan(log, table, **options).policies["new"]


def overlap(log, table=NEW):
    return opelint.check(log, table, resamples=10).policies["new"].overlap


@pytest.mark.parametrize(("lift", "power"), [(0.05, 0.8), (0.3, 0.95)])
def test_the_ab_test_matches_the_two_proportion_formula(lift, power):
    log = with_times(sound_log(7_000), days=7)
    control = log["reward"].mean()
    treated = control * (1 + lift)
    pooled = (control + treated) / 2
    expected = (
        stats.norm.ppf(0.975) * math.sqrt(2 * pooled * (1 - pooled))
        + stats.norm.ppf(power) * math.sqrt(control * (1 - control) + treated * (1 - treated))
    ) ** 2 / (treated - control) ** 2
    test = planned(log, lift=lift, power=power).ab_test
    assert test.rows_per_arm == math.ceil(expected)
    assert test.days == pytest.approx(2 * expected / 1_000, rel=1e-3)


def test_the_ab_test_has_its_power_in_simulation():
    log = sound_log()
    rows, control = planned(log, lift="20%").ab_test.rows_per_arm, log["reward"].mean()
    a, b = np.random.default_rng(0).binomial(rows, [[control], [1.2 * control]], (2, 20_000)) / rows
    z = (b - a) / np.sqrt((a + b) * (1 - (a + b) / 2) / rows)
    assert np.mean(z > 1.96) == pytest.approx(0.8, abs=0.01)


def test_repeated_users_lengthen_the_ab_test():
    log = with_times(sound_log(2_000).with_row_index("user_id"))
    once, thrice = planned(log).ab_test, planned(pl.concat([log] * 3)).ab_test
    assert thrice.rows_per_arm == pytest.approx(3 * once.rows_per_arm, abs=3)
    assert thrice.units_per_arm == pytest.approx(once.units_per_arm, abs=1)
    assert math.isnan(thrice.days_if_same_users), "seeing 2,000 users more often never suffices"


def test_the_planned_rows_reach_their_grade_without_much_waste():
    log = with_times(sound_log(2_000, TIMID), days=2)
    plan = planned(log)
    per_event = (BETTER**2 / TIMID).sum() / (TIMID @ CLICK_RATE)
    assert plan.overlap == "weak"
    assert plan.rows_at_best["strong"] < 100 * per_event < plan.rows_for_strong < 300 * per_event
    assert plan.days_for_strong == pytest.approx(plan.rows_for_strong / 1_000)
    assert overlap(sound_log(plan.rows_for_moderate, TIMID, seed=1)) == "moderate"
    assert overlap(sound_log(plan.rows_for_strong, TIMID, seed=1)) == "strong"


@pytest.mark.parametrize(("traffic", "other"), [("uniform", np.ones(6) / 6), ("candidate", BETTER)])
def test_exploration_cures_missing_support_and_more_data_does_not(traffic, other):
    logger = np.array([0.5, 0.3, 0.2, 0, 0, 0])
    plan = planned(sound_log(logger=logger), rows=50_000)
    assert (plan.rows_for_moderate, plan.rows_for_strong, plan.rows_for_lift) == (None, None, None)
    assert "No amount" in plan.summary
    share = plan.exploration[traffic]["strong"].share
    assert overlap(sound_log(50_000, logger + share * (other - logger))) == "strong"
    assert overlap(sound_log(50_000, logger + share / 3 * (other - logger))) == "moderate"


def test_the_cost_of_exploring_covers_the_truth():
    found = planned(sound_log(20_000, TIMID), days=None, rows=20_000).exploration["uniform"][
        "strong"
    ]
    assert found.cost.covers(found.share * (TIMID @ CLICK_RATE - CLICK_RATE.mean()))


def test_the_blend_is_the_largest_that_the_log_can_judge():
    log = sound_log(2_000, TIMID)
    share = planned(log).blend
    blends = [policies(new=TIMID + step * (BETTER - TIMID)) for step in (share, share + 0.01)]
    assert [overlap(log, blend) for blend in blends] == ["moderate", "weak"]
    assert planned(sound_log(logger=LOGGER)).blend == 1


def test_check_carries_the_plans_line():
    log = sound_log(2_000, TIMID)
    plan, report = planned(log), opelint.check(log, NEW)
    assert f"{plan.rows_for_moderate:,} rows" in plan.summary
    assert finding(report, "OVL003").remedy == report.policies["new"].next_step == plan.summary
    assert plan.summary in report.decision.steps[1]


def test_a_stray_timestamp_does_not_change_the_rate():
    log = with_times(sound_log(7_000))
    stray = log.with_columns(log["timestamp"].dt.epoch("us").scatter(0, 0).cast(pl.Datetime))
    assert opelint.plan(stray, NEW).rows_per_day == pytest.approx(1_000, rel=0.01)


def test_a_proven_winner_is_sent_to_the_test_and_a_zero_mean_has_no_relative_lift():
    plan = planned(sound_log().with_columns(pl.col("reward") - pl.col("reward").mean()))
    assert plan.summary.endswith("Run an A/B test.")
    assert (plan.rows_for_lift, plan.ab_test) == (None, None)


def test_broken_inputs_come_before_any_plan():
    assert "LOG001" in planned(sound_log().with_columns(pl.col("propensity") * 100)).mend_first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lift": 5}, "5% or 0.05"),
        ({"days": 7}, "no timestamps"),
        ({"days": 7, "rows": 9}, "not both"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(OpelintError, match=message):
        planned(sound_log(100), **options)


def test_the_command_prints_text_and_json(cli, tmp_path):
    with_times(sound_log(2_000, TIMID)).write_parquet(tmp_path / "log.parquet")
    NEW.write_csv(tmp_path / "new.csv")
    text = cli("plan", "log.parquet", "new.csv", "--lift", "10%", "--days", 14)
    plan = json.loads(cli("plan", "log.parquet", "new.csv", "--output-format", "json").stdout)
    assert text.returncode == 0
    assert f"{plan['policies']['new']['rows_for_moderate']:,} rows" in text.stdout
    assert max(map(len, text.stdout.splitlines())) <= 80
