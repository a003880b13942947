"""What exploring traffic earns, against today's logger."""

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.terms import LOGGER, UNIFORM_PROBE
from opelint.estimate.value import Allowance, values
from opelint.facts.interval import Interval
from opelint.facts.plans import Traffic
from opelint.planning.inefficiency import SHARES
from opelint.planning.pairing import Pairing

MIN_EVENT_RATE = 0.4
"""A lower estimate is more often noise than true, on the worlds of `benchmarks/plans.py`."""


def cost(goal: Pairing, traffic: Traffic, share: float) -> Interval:
    """How much worse the goal gets. The traffic is taken from the logger, not from the baseline."""
    mean, value = goal.own.mean, goal.result.value
    if traffic == "uniform":
        mean = mean.of(UNIFORM_PROBE)
        (value,) = values(mean, goal.scale, Allowance())
    if goal.metric.denominator:
        # A ratio mixes by shares of its denominator, and not of the rows.
        own, logged = (
            (each.weight / goal.passes.mean(each.policy).weight) for each in (mean, goal.logged)
        )
        share = (share * own / (share * own + (1 - share) * logged)).item()
    today = goal.log.mean_reward
    change = Interval(value.estimate - today, value.low - today, value.high - today)
    return change.scaled(-goal.metric.direction * share)


def event_rates(goal: Pairing, traffic: Traffic) -> Floats | float:
    """How often a log with each share has events, against today's; never more often."""
    passes, rewards = goal.passes, goal.log.rewards
    if rewards.uncommon_rows > goal.log.used_rows / 2 and not rewards.binary:
        return 1.0
    median = passes.scales[passes.setup.reward.name].median
    policy = UNIFORM_PROBE if traffic == "uniform" else goal.own.mean.policy
    own, logged = (passes.mean(each).estimate - median for each in (policy, LOGGER))
    rates: Floats = 1 - SHARES * (1 - np.clip(np.nan_to_num(own / logged), MIN_EVENT_RATE, 1))
    return rates
