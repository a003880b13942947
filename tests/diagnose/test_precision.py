import numpy as np
import polars as pl
import pytest

import opelint
from opelint.diagnose.precision import Rounding
from tests.logs import policies, sound_log

RATES = [0.05, 0.3, 0.1, 0.5, 0.2, 0.4]


def exact_logger(seed):
    return np.random.default_rng(seed).dirichlet(np.full(6, 4))


def counted(logger, seed):
    return np.random.default_rng(seed).multinomial(10_000, logger) / 10_000


SAVINGS = {
    "float32": lambda logger, _: logger.astype(np.float32),
    "three digits": lambda logger, _: pl.Series(logger).round_sig_figs(3).to_numpy(),
    "three decimals": lambda logger, _: logger.round(3),
    "counted from draws": counted,
}


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_the_logger_is_no_better_than_itself_and_a_real_lift_still_shows(saved):
    verdicts = []
    for seed in range(10):
        logger = exact_logger(seed)
        log = sound_log(100_000, logger, RATES, seed)
        log = log.with_columns(propensity=saved(logger, seed)[log["action"]])
        table = policies(same=logger, new=0.8 * logger + 0.2 * (np.arange(6) == 3))
        found = opelint.check(log, table, resamples=10).policies
        verdicts.append((found["same"].verdict, found["new"].verdict))
    assert verdicts.count(("inconclusive", "better")) >= 9


@pytest.mark.parametrize(
    "logger", [[0.5, 0.5], [0.3, 0.7], [0.905, *[0.005] * 19], exact_logger(0)]
)
def test_round_or_exact_propensities_leave_a_small_step_sharp(logger):
    logger = np.array(logger)
    log = sound_log(50_000, logger, RATES)
    step = 0.99 * logger + 0.01 * (np.arange(len(logger)) == 1)
    lift = opelint.check(log, policies(step=step), resamples=10).policies["step"].lift
    reward = log["reward"].to_numpy()
    parts = ((step / logger)[log["action"]] - 1) * (reward - reward.mean())
    assert lift.width < 1.5 * 3.92 * parts.std() / len(log) ** 0.5


@pytest.mark.parametrize(
    ("saved", "relative_error"),
    [
        ([0.012, 0.345, 0.643], 0.0005 / 0.012),
        ([0.0123, 0.345, 0.643], 0.00005 / 0.0123),
        ([0.00123, 0.0456, 0.953], 0.000005 / 0.00123),
        ([0.05, 0.25, 0.7], 0),
        ([1 / 7, 6 / 7], 0),
    ],
)
@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_the_last_saved_digit_is_found(saved, relative_error, stored):
    saved = np.array(saved, stored).astype(float)
    found = Rounding.of(saved).relative_error(saved)[0]
    assert found == pytest.approx(relative_error, abs=1e-6)


def test_a_segment_has_its_own_allowance():
    """The actions' effects are opposite in the two segments, and cancel in the whole log."""
    logger = exact_logger(0)
    halves = [
        sound_log(200_000, logger, rates, seed)
        for seed, rates in enumerate([RATES, 0.55 - np.array(RATES)])
    ]
    log = pl.concat(halves).with_columns(
        pl.col("propensity").round(3), half=pl.int_range(pl.len()) // 200_000
    )
    found = opelint.check(log, policies(same=logger), by="half", resamples=10).policies["same"]
    assert {segment.verdict for segment in found.segments} == {"inconclusive"}


@pytest.mark.parametrize("logger", [[1 / 7, 6 / 7], [1 / 8] * 8])
def test_two_decimals_make_no_winner_and_no_charge_of_down_sampling(logger):
    log = sound_log(50_000, logger, RATES).with_columns(pl.col("propensity").round(2))
    report = opelint.check(log, policies(same=logger), resamples=10)
    assert report.policies["same"].verdict in ("inconclusive", "untrusted")
    assert "LOG011" not in report.policies["same"].errors
