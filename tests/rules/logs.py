"""The logs and policies of the rules' cases."""

import numpy as np
import polars as pl

from benchmarks import estimated, kernel, periods
from tests.logs import (
    BETTER,
    LOGGER,
    policies,
    sound_log,
    spoil,
    with_events,
    with_times,
)
from tests.weighting.slates import LIVE, fixed_slate, score_table, slate_log

LOG, NEW = sound_log(), policies(new=BETTER)
P, REWARD, NUMBER = pl.col("propensity"), pl.col("reward"), pl.int_range(pl.len())
RANDOM = sound_log(20_000, logger=np.ones(6), seed=5)
TIMED = with_times(sound_log(20_000))
LONG_TAIL = sound_log(20_000, logger=0.8 ** np.arange(40))
SLOTS = LOG.with_columns(position=NUMBER % 3)
# The logger all but never takes the last action; row 7 is the exception.
RARE = spoil(spoil(sound_log(logger=LOGGER[:5]), "action", [7], 5), "propensity", [7], 2e-5)
LUCKY = spoil(RARE, "reward", [7], 1.0)
PRICES, BLURRED = kernel.price_log(), {"bandwidth": 0.1}
INSIDE, ON_EDGE = (kernel.price_table({"new": [1.2, 1.5, top]}) for top in (1.85, 2.0))


def revenue(sigma, rows=5_000):
    return sound_log(rows).with_columns(REWARD * np.random.default_rng(0).lognormal(0, sigma, rows))


def by_position(positions):
    return NEW.join(pl.DataFrame({"position": positions}), how="cross")


def one_assignment_per_user():
    users = sound_log(300).with_row_index("user_id")
    return pl.concat([users] * 40)


def own_actions():
    """Per event, the candidate's own choice and its probability."""
    choice = np.random.default_rng(1).choice(6, size=len(LOG), p=BETTER)
    return with_events(LOG).select("event_id", action=choice, probability=BETTER[choice])


def pareto_weights():
    propensity = np.random.default_rng(0).random(50_000) ** 0.85
    return sound_log(50_000).with_columns(propensity=propensity)


def with_distribution(last):
    probabilities = [0.25, 0.25, 0.25, 0.25 - last, last, 0.0]
    log = sound_log(logger=probabilities)
    return log.with_columns(
        available_actions=pl.lit(list(range(6))), logging_distribution=pl.lit(probabilities)
    )


def near_tie():
    """Two different mixtures that have the same mean reward on `LOG`."""
    rate = LOG.group_by("action").agg(REWARD.mean()).sort("action")["reward"]
    share = (rate[3] - rate[0]) / (rate[4] - rate[0])
    return policies(one=[0, 0, 0, 1], other=[1 - share, 0, 0, 0, share])


def predictions(values):
    return {"predictions": pl.DataFrame({"action": range(6), "prediction": values})}


def clicked_sessions():
    log = sound_log(20_000).with_columns(user_id=NUMBER // 4)
    return log.filter(REWARD.max().over("user_id") > 0)


def down_sampled():
    return sound_log(60_000).filter((REWARD > 0) | (NUMBER % 5 == 0))


def with_feature(values):
    noise = np.random.default_rng(1).normal(size=len(LOG))
    return {"log": LOG.with_columns(signal=values + 0.1 * noise), "options": {"features": "signal"}}


def by_branch():
    explores = np.random.default_rng(1).random(len(LOG)) < 0.3
    action = sound_log(logger=np.ones(6))["action"] * pl.Series(explores)
    return LOG.with_columns(action=action, propensity=np.where(explores, 0.05, 0.7))


SLATE_LOG, RANKING = slate_log(5_000), fixed_slate(0, 1, 2)
COPIED = SLATE_LOG.with_columns(REWARD.first().over("event_id"))
SCORES, SOFTMAX = score_table(live=LIVE, new=LIVE / 2), {"logger": "live", "choose": "softmax:1"}


def two_loggers(*explored):
    """The action does not matter, and the first country is the richer."""
    random = np.random.default_rng(3)
    country = random.integers(2, size=30_000)
    explores = random.random(len(country)) < np.take(explored, country)
    return pl.DataFrame(
        {
            "logger": np.where(explores, "uniform", "live"),
            "action": np.where(explores, random.integers(3, size=len(country)), 0),
            "reward": random.random(len(country)) < np.take([0.3, 0.05], country),
        }
    )


def over_time(world):
    log, candidate = world(periods.World(np.random.default_rng(1), 60_000, 14))
    return log, pl.DataFrame({"action": range(periods.ACTIONS), "new": candidate})


def unlogged(logger):
    return estimated.world(0, logger, rows=5_000)[:2]


def mislogged():
    log, candidate = estimated.confounded(0, gamma=1.01)
    return log.with_columns(propensity=0.5), candidate


ESTIMATED = {"estimate_propensities": True, "features": "x*,segment"}
POOLED = pl.DataFrame({"action": [0, 1, 2], "live": [1.0, 0, 0], "new": [0.0, 0.5, 0.5]})
POOLING = {"logger_column": "logger"}
