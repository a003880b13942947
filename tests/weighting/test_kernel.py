"""Amounts under --bandwidth, against a row-by-row reference."""

import numpy as np
import polars as pl
import pytest

import opelint
from benchmarks.kernel import HEALTHY, price_log, price_table
from opelint.facts.plans import TRAFFICS
from tests.logs import finding, spoil, with_events, with_times

LOG, PRICES = price_log(), HEALTHY["tailored"]
TABLE = price_table({"new": PRICES})


def check(log=LOG, table=TABLE, bandwidth=0.1, **options):
    return opelint.check(log, table, bandwidth=bandwidth, resamples=50, **options)


def weights(log, chosen, bandwidth=0.1):
    found = []
    for own, price, density in zip(chosen, log["action"], log["propensity"], strict=True):
        distance = abs(own - price) / bandwidth
        found.append(0.75 * (1 - distance**2) / bandwidth / density if distance < 1 else 0)
    return np.array(found)


def value(log, prices, bandwidth=0.1, metric="reward"):
    chosen = [prices[segment] for segment in log["segment"]]
    return np.average(log[metric], weights=weights(log, chosen, bandwidth))


def test_every_bandwidth_of_the_sweep_matches_the_reference():
    report = check(batch_rows=700)
    policy = report.policies["new"]
    assert (report.findings, report.log.actions) == ([], 1)
    assert [point.bandwidth for point in policy.blur.sweep] == [0.025, 0.05, 0.1, 0.2, 0.4]
    for point in policy.blur.sweep:
        expected = value(LOG, PRICES, point.bandwidth) - LOG["reward"].mean()
        assert point.lift.estimate == pytest.approx(expected)
    assert policy.verdict == "better" and policy.blur.holds_to == 0.2
    assert "blurred by up to ±0.1" in policy.reason


def test_a_table_per_event_from_text_files(tmp_path):
    log, chosen = with_events(LOG), np.random.default_rng(1).uniform(1.1, 1.9, len(LOG))
    log.write_csv(tmp_path / "log.csv")
    log.select("event_id", action=chosen).reverse().write_csv(tmp_path / "new.csv")
    policy = check(tmp_path / "log.csv", tmp_path / "new.csv").policies["new"]
    expected = (weights(log, chosen) * log["reward"].to_numpy()).mean()
    assert policy.estimates["ips"].estimate == pytest.approx(expected)


def test_baselines_metrics_and_segments():
    log = LOG.with_columns(sold=(pl.col("reward") > 0).cast(float))
    report = check(log, price_table(HEALTHY), baseline="dear", metric=["sold"], by="segment")
    policy, dear = report.policies["tailored"], HEALTHY["dear"]
    assert policy.lift.estimate == pytest.approx(value(log, PRICES) - value(log, dear))
    assert policy.metrics["sold"].value.estimate == pytest.approx(value(log, PRICES, 0.1, "sold"))
    for segment in policy.segments:
        own = log.filter(segment=int(segment.name))
        assert segment.value.estimate == pytest.approx(value(own, PRICES))


def test_the_unit_of_the_amounts_changes_nothing():
    cents = (100 * pl.col("action")).alias("action")
    log = LOG.with_columns(cents, pl.col("propensity") / 100)
    ours, theirs = (
        each.policies["new"] for each in (check(), check(log, TABLE.with_columns(cents), 10))
    )
    assert vars(ours.lift) == pytest.approx(vars(theirs.lift))
    unaware = opelint.check(log, TABLE.with_columns(cents))
    assert "give --bandwidth" in finding(unaware, "OVL004").message


def test_a_sound_log_with_everything_is_quiet():
    log = with_times(with_events(price_log(20_000, slope=0))).drop("propensity")
    log = log.with_columns(pl.col("action") / 2).with_columns(served_action="action")
    table = TABLE.with_columns(pl.col("action") / 2)
    assert check(log, table, 0.05, propensity=2, features=["segment"]).findings == []


def test_half_of_the_kernel_is_lost_at_the_edge():
    report = check(table=price_table({"new": [2.0] * 3}))
    assert report.policies["new"].blur.outside == pytest.approx(0.5, abs=0.01)
    assert finding(report, "OVL004").cause == "OVL010"


def test_a_gap_inside_the_range_is_missing_support():
    log = LOG.filter(~pl.col("action").is_between(1.4, 1.5))
    log = log.with_columns(pl.col("propensity") * len(LOG) / len(log))
    assert check(log).policies["new"].errors == ["OVL004"]


@pytest.mark.parametrize(
    ("log", "table", "code"),
    [
        (spoil(LOG, "propensity", [3], 0.0), TABLE, "LOG001"),
        (LOG.with_columns(propensity=0.0), TABLE, "LOG001"),
        (spoil(LOG, "action", [3], float("inf")), TABLE, "LOG002"),
        (LOG.with_columns(action=pl.lit("red")), TABLE, "LOG002"),
        (LOG.with_columns(pl.col("propensity") / 2), TABLE, "LOG004"),
        (LOG, pl.concat([TABLE, TABLE.with_columns(action=1.5)]), "POL003"),
        (LOG, spoil(TABLE, "action", [1], None), "POL001"),
        (LOG, TABLE.head(2), "POL004"),
    ],
)
def test_faults_are_still_found(log, table, code):
    assert finding(check(log, table), code)


@pytest.mark.parametrize(
    "given",
    [
        {"uniform": True},
        {"baseline": "uniform"},
        {"logger": "new"},
        {"slates": "whole"},
        {"oracle": LOG},
        {"table": TABLE.with_columns(probability=1.0)},
        {"log": LOG.drop("propensity")},
        {"log": LOG.with_columns(position=pl.col("segment"))},
    ],
)
def test_what_needs_discrete_actions_is_refused(given):
    with pytest.raises(opelint.OpelintError, match="--bandwidth"):
        check(**given)


def test_uniform_traffic_does_not_reach_beyond_the_range():
    plan = opelint.plan(LOG, price_table({"new": [2.0] * 3}), bandwidth=0.1)
    exploration = plan.policies["new"].exploration
    assert [bool(exploration[each]["moderate"]) for each in TRAFFICS] == [False, True]


def test_a_small_segment_with_a_shorter_range_has_its_own_edge():
    random = np.random.default_rng(0)
    is_rich = random.random(20_000) < 0.04
    top = np.where(is_rich, 20, 30)
    columns = {"rich": is_rich, "action": random.uniform(10, top), "propensity": 1 / (top - 10)}
    log = pl.DataFrame(columns | {"reward": random.poisson(1 + 9 * is_rich)})
    table = pl.DataFrame({"rich": [False, True], "action": [15.0, 25.0]})
    assert finding(check(log, table, bandwidth=1), "OVL010")


def test_amounts_on_a_coarse_grid_are_refused():
    with pytest.raises(opelint.OpelintError, match=r"steps of 0\.1,"):
        check(LOG.with_columns(pl.col("action").round(1)))
