import numpy as np
import polars as pl
import pytest

import opelint
from tests.logs import BETTER, CLICK_RATE, LOGGER, policies, sound_log

NEW, TRUTH = policies(new=BETTER), (BETTER - LOGGER) @ CLICK_RATE


def log_with_spenders(seed=0, rows=10_000):
    """Two thirds of the reward's variance is the user's own."""
    random, log = np.random.default_rng(seed), sound_log(rows, seed=seed)
    usual = random.normal(5, 0.42, rows)
    return log.with_columns(
        pl.col("reward") + usual, usual=usual, shop=random.integers(3, size=rows)
    )


def predictions(log, factor=1):
    table = log.with_row_index("row", 1).select("row", prediction=factor * pl.col("usual") + 0.08)
    return table.join(pl.DataFrame({"action": range(6)}), how="cross")


def lift(log, **options):
    return opelint.check(log, NEW, resamples=10, **options).policies["new"].lift


def test_features_and_predictions_narrow_the_lift_and_it_still_covers():
    logs = [log_with_spenders(seed) for seed in range(20)]
    plain = lift(logs[0])
    assert lift(logs[0], predictions=predictions(logs[0])).width < 0.7 * plain.width
    narrowed = [lift(log, features="usual") for log in logs]
    assert np.median([each.width for each in narrowed]) < 0.7 * plain.width
    assert sum(each.covers(TRUTH) for each in narrowed) >= 18


def test_segments_are_narrowed_too_and_the_value_is_left_alone():
    log = log_with_spenders()
    plain, narrowed = (
        opelint.check(log, NEW, by="shop", resamples=10, **options)
        for options in ({}, {"features": "usual"})
    )
    assert (plain.model.narrows_lift, narrowed.model.narrows_lift) == (False, True)
    plain, narrowed = plain.policies["new"], narrowed.policies["new"]
    assert narrowed.value == plain.value
    pairs = zip(narrowed.segments, plain.segments, strict=True)
    assert np.median([one.lift.width / other.lift.width for one, other in pairs]) < 0.7


def test_predictions_on_another_scale_are_not_used():
    log = log_with_spenders()
    assert lift(log, predictions=predictions(log, factor=100)) == lift(log)


@pytest.mark.parametrize("leak", ["reward", "action"])
def test_a_feature_that_knows_too_much_is_not_used(leak):
    log = sound_log(20_000).with_columns(later=pl.col(leak))
    assert lift(log, features="later") == lift(log)


def test_a_feature_that_tells_whether_there_is_a_reward_is_not_used():
    log = sound_log(20_000, click_rate=[0.1]).with_columns(converted=pl.col("reward"))
    log = log.with_columns(pl.col("reward") * np.random.default_rng(1).lognormal(0, 0.6, 20_000))
    assert lift(log, features="converted") == lift(log)
