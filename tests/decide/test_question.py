"""Several metrics, guardrails and a baseline."""

import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from tests.logs import BETTER, LOGGER, WORSE, finding, policies, sound_log, spoil

BAIT, SAFE = [0.1, 0.1, 0.1, 0.1, 0.5, 0.1], [0.17, 0.15, 0.15, 0.4, 0.09, 0.04]
TABLE = policies(bait=BAIT, safe=SAFE)


def shop_log(rows=40_000, seed=1):
    """Action 4 draws clicks, few orders and many unsubscribes."""
    log, random = sound_log(rows, seed=seed).rename({"reward": "click"}), np.random.default_rng(9)
    action = log["action"].to_numpy()
    return log.with_columns(
        revenue=pl.col("click") * np.where(action == 4, 2, 20) * random.lognormal(0, 0.5, rows),
        unsubscribe=random.random(rows) < np.where(action == 4, 0.05, 0.01),
        country=random.choice(["de", "fr"], rows),
    )


LOG = shop_log()


def checked(log=LOG, table=TABLE, **options):
    return opelint.check(log, table, resamples=50, **options)


def test_a_candidate_that_breaks_a_guardrail_is_passed_over():
    assert checked().decision.recommended == "bait"
    report = checked(guardrail=["revenue:2%", "-unsubscribe"])
    bait, safe = report.policies["bait"], report.policies["safe"]
    assert (bait.verdict, bait.guardrails("broken")) == ("better", ["revenue", "unsubscribe"])
    assert bait.metrics["unsubscribe"].lift.low > 0, "a lift keeps the metric's own sign"
    assert (safe.guardrails("held"), safe.guardrails("unproven")) == (["revenue"], ["unsubscribe"])
    assert report.decision.recommended == "safe"
    assert "Watch 'unsubscribe'" in " ".join(report.decision.steps)
    assert finding(report, "DEC004").policy == "bait"


def test_a_broken_guardrail_never_meets_the_gate():
    report = checked(policy="bait", guardrail="revenue", require_better=True)
    assert (report.passed, report.decision.outcome) == (False, "keep")
    assert checked(policy="bait", guardrail="revenue:90%", require_better=True).passed


def test_less_is_better_turns_verdicts_and_ranks_but_no_figure():
    more, less = checked(reward="unsubscribe"), checked(reward="-unsubscribe", by="country")
    assert (more.policies["bait"].verdict, less.policies["bait"].verdict) == ("better", "worse")
    assert more.policies["bait"].lift == less.policies["bait"].lift
    assert less.ranking == more.ranking[::-1]
    assert less.policies["safe"].chance_best == 1
    assert {segment.verdict for segment in less.policies["bait"].segments} == {"worse"}


@pytest.mark.parametrize("metric", ["revenue", "-unsubscribe", "revenue/click"])
@pytest.mark.parametrize("baseline", [None, "bait"])
def test_a_further_metric_equals_itself_as_the_goal(metric, baseline):
    options = {"baseline": baseline, "by": "country"}
    log = spoil(spoil(LOG, "click", range(5, 15), None), "revenue", range(10, 30), None)
    beside = checked(log, metric=metric, **options).policies["safe"]
    alone, name = (
        checked(log, reward=metric, ignore="LOG002", **options).policies["safe"],
        metric.lstrip("-"),
    )
    for found, expected in ((beside, alone), (beside.segments[0], alone.segments[0])):
        assert vars(found.metrics[name].lift) == pytest.approx(vars(expected.lift), rel=0.01)
        assert found.metrics[name].value.estimate == pytest.approx(expected.value.estimate)


def test_a_ratio_is_one_of_weighted_sums():
    w = (np.array(BAIT) / LOGGER)[LOG["action"]]
    revenue, click = LOG["revenue"].to_numpy(), LOG["click"].to_numpy()
    found = checked(reward="revenue/click").policies["bait"]
    assert found.value.estimate == pytest.approx(w @ revenue / (w @ click))
    assert found.lift.estimate == pytest.approx(found.value.estimate - revenue.sum() / click.sum())
    assert {each.estimate for each in found.estimates.values()} == {found.estimates["ips"].estimate}
    assert found.estimates["ips"].estimate == pytest.approx(found.value.estimate)


def test_a_hole_in_one_metric_costs_only_that_metric():
    report = checked(spoil(LOG, "revenue", range(4_000), None), guardrail="revenue")
    safe = report.policies["safe"]
    assert safe.lift == checked().policies["safe"].lift
    assert (safe.verdict, safe.metrics["revenue"].guardrail) == ("better", "unproven")
    assert finding(report, "LOG002").metric == "revenue"


def test_the_lift_is_against_the_baseline_which_is_no_candidate():
    table = policies(live=BETTER, new=SAFE, old=WORSE)
    assert checked(table=table, policy="new", require_better=True).passed
    report = checked(table=table, policy="new", baseline="live", require_better=True)
    new, live = report.policies["new"], checked(table=table).policies["live"]
    assert (report.baseline, list(report.policies), report.passed) == ("live", ["new"], False)
    assert (new.verdict, report.decision.headline) == ("worse", "Keep 'live'.")
    assert new.lift.estimate == pytest.approx(new.value.estimate - live.value.estimate)
    assert report.baseline_value.estimate == live.value.estimate
    assert new.drivers[0].logged_share == pytest.approx(0.4, abs=0.02)


def test_a_small_step_from_the_baseline_is_sharp():
    step = 0.98 * BETTER + 0.02 * np.eye(6)[4]
    report = checked(table=policies(live=BETTER, new=step), baseline="live")
    assert report.policies["new"].verdict == "better"


def test_a_baseline_that_the_log_cannot_judge_is_named():
    report = checked(table=policies(live=[0.5, *[0] * 5, 0.5], new=SAFE), baseline="live")
    assert report.policies["new"].verdict == "untrusted"
    assert "cannot judge the baseline 'live'" in report.decision.explanation
    assert finding(report, "OVL004").policy == "live"


def test_a_column_with_exactly_that_name_wins():
    log = LOG.rename({"revenue": "a/b:c", "unsubscribe": "-x"})
    found = checked(log, guardrail=["a/b:c", "-x", "a/b:c/click:5%"]).log.metrics
    assert [(each.metric.denominator, each.metric.direction) for each in found.values()][1:] == [
        (None, 1),
        (None, 1),
        ("click", 1),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": ["click", "revenue"]}, "--metric or --guardrail"),
        ({"guardrail": "revenue:0.02"}, "must be a percentage"),
        ({"metric": "revenu/click"}, "Did you mean 'revenue'"),
        ({"metric": "unsubscribe", "guardrail": "-unsubscribe"}, "different signs"),
        ({"baseline": "saef"}, "Did you mean 'safe'"),
        ({"baseline": "safe", "policy": "safe"}, "--baseline needs candidates"),
        ({"metric": "revenue", "features": "revenue"}, "cannot be one of --features"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(OpelintError, match=message):
        checked(**options)


def test_a_second_reward_exits_2(cli, tmp_path):
    LOG.write_parquet(tmp_path / "log.parquet")
    run = cli("check", "log.parquet", "--reward", "click", "--reward=-unsubscribe")
    assert (run.returncode, "--guardrail" in run.stderr) == (2, True)


def test_hillstroms_trial_gives_its_published_means(data):
    arms = ["No E-Mail", "Mens E-Mail", "Womens E-Mail"]
    log = pl.read_csv(data / "hillstrom" / "hillstrom.csv.gz").with_columns(propensity=1 / 3)
    report = opelint.check(
        log,
        pl.DataFrame({"policy": arms, "action": arms}),
        action="treatment",
        reward="visit",
        metric=["conversion", "spend", "spend/conversion"],
        baseline="No E-Mail",
    )
    mens = report.policies["Mens E-Mail"]
    values = [each.value.estimate for each in (mens, *mens.metrics.values())]
    baselines = [report.baseline_value, *(each.baseline_value for each in mens.metrics.values())]
    assert values == pytest.approx([0.182757, 0.012531, 1.422617, 113.5269], rel=5e-5)
    assert [each.estimate for each in baselines] == pytest.approx(
        [0.106167, 0.005726, 0.652789, 114.0027], rel=5e-5
    )
    assert [each.verdict for each in mens.metrics.values()] == ["better", "better", "inconclusive"]


def rare_action_log(rows=200_000):
    """The candidate always takes an action that the logger gives one row in a thousand."""
    return sound_log(rows, [0.999, 0.001], [0.1, 0.5]), policies(new=[0, 1])


def test_holes_in_the_candidates_own_rows_hold_no_guardrail():
    log, table = rare_action_log()
    timed_out = (pl.col("action") == 1) & (pl.int_range(pl.len()) % 8 == 0)
    log = log.with_columns(
        latency=pl.when(~timed_out).then(100.0 - 5 * pl.col("action") + pl.int_range(pl.len()) % 7)
    )
    report = checked(log, table, guardrail="-latency:5%")
    assert report.policies["new"].metrics["latency"].guardrail == "unproven"
    assert finding(report, "LOG002").severity == "error"


def test_harm_that_is_rare_under_the_logger_still_breaks_a_guardrail():
    log, table = rare_action_log()
    chance = np.where(log["action"] == 1, 0.5, 0.002)
    log = log.with_columns(unsubscribe=np.random.default_rng(3).random(len(log)) < chance)
    report = checked(log, table, guardrail="-unsubscribe")
    assert (report.decision.recommended, finding(report, "DEC004").metric) == (None, "unsubscribe")


def test_holes_do_not_lift_a_broken_guardrail():
    report = checked(spoil(LOG, "revenue", range(400), None), policy="bait", guardrail="revenue")
    assert report.policies["bait"].guardrails("broken") == ["revenue"]


def test_a_ratio_with_no_positive_denominator_is_an_error():
    report = checked(LOG.with_columns(net=-pl.col("click")), reward="revenue/net")
    assert "has no meaning" in finding(report, "LOG007").message
