import numpy as np
import polars as pl
import pytest

import opelint
from tests.logs import BETTER, CLICK_RATE, finding, policies, sound_log, with_times

PRODUCTION = np.eye(6)[3]
TABLE = policies(production=PRODUCTION, new=BETTER)


def production_and_bucket():
    bucket = sound_log(6_000, np.ones(6)).with_columns(arm=pl.lit("uniform"))
    production = sound_log(54_000, PRODUCTION, seed=1).with_columns(arm=pl.lit("production"))
    return pl.concat([bucket, production]).sample(fraction=1, shuffle=True, seed=0)


LOG = production_and_bucket()


@pytest.mark.parametrize("log", [LOG, LOG.drop("propensity")])
def test_production_and_a_random_bucket_are_a_good_log(log):
    report = opelint.check(log, TABLE, logger_column="arm")
    found, mixture = report.policies["new"], 0.9 * PRODUCTION + 0.1 / 6
    assert (report.baseline, list(report.policies), report.findings) == ("production", ["new"], [])
    assert found.lift.covers((BETTER - PRODUCTION) @ CLICK_RATE)
    weights = (BETTER / mixture)[LOG["action"]]
    assert found.estimates["ips"].estimate == pytest.approx(
        np.mean(weights * LOG["reward"].to_numpy())
    )


def test_without_the_option_the_remedy_names_it():
    assert "--logger-column" in finding(opelint.check(LOG, TABLE, policy="new"), "OVL004").remedy


def test_the_baseline_is_the_last_days_logger_and_its_own_rows_can_stand_for_it():
    old = sound_log(30_000).with_columns(model=pl.lit("old"))
    live = sound_log(10_000, BETTER, seed=1).with_columns(model=pl.lit("live"))
    log = with_times(pl.concat([old, live]))
    report = opelint.check(log, uniform=True, logger_column="model", pool_periods=True)
    assert (report.baseline, report.policies["uniform"].verdict) == ("live", "worse")
    assert report.baseline_value.estimate == pytest.approx(live["reward"].mean())


def test_a_named_logger_makes_support_exact():
    logger = [0.3, 0.3, 0.2, 0.1, 0.1, 0]
    report = opelint.check(
        sound_log(logger=logger), policies(live=logger, new=BETTER), logger="live"
    )
    assert report.policies["new"].missing_support == pytest.approx(0.1)


def test_wide_scores_are_told_from_wide_probabilities():
    scores = pl.DataFrame({"action": range(6), "model": CLICK_RATE * 9})
    table = pl.DataFrame({"action": range(6), "mixed": BETTER})
    found = opelint.check(sound_log(), [scores, table], choose="greedy").policies
    assert (found["model"].form, found["mixed"].form) == ("scores", "wide")
    assert found["model"].value.covers(CLICK_RATE.max())
