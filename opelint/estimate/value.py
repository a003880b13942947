"""A policy's value: SNIPS with a gamma interval, padded by one imagined row of the largest weight.

The padding follows Fay and Feuer's interval for weighted counts: it stands for the heavy row that
the log happened not to hold. Rewards are oriented here: `x ≥ 0`, with the long tail to the right.
"""

import numpy as np
from scipy.special import gammaincinv

from opelint.arrays import Floats
from opelint.estimate.means import RAW_WEIGHT, REWARD, WEIGHT, WeightedMean
from opelint.estimate.scale import RewardScale
from opelint.estimate.terms import LOGGER
from opelint.facts.interval import Interval

ALPHA = 0.025
"""The chance of missing on each side."""
DOUBTFUL_DEVIATIONS = 3
DOUBTFUL_MULTIPLE = 10
"""Choices that the log cannot see are taken to earn within three standard deviations of the rest,
and at most ten times as much."""


def values(
    mean: WeightedMean, scale: RewardScale, doubtful: Floats | float = 0.0, alpha_low: float = ALPHA
) -> list[Interval]:
    """One for each group. `doubtful` is the share of choices that the log may say nothing about."""
    alphas = (alpha_low, ALPHA)[:: scale.orientation.sign]
    below, above = support_allowance(mean, doubtful)
    low = _gamma_quantile(mean, 0.0, alphas[0]) - below
    high = _gamma_quantile(mean, imagined_reward(mean, scale), 1 - alphas[1]) + above
    ends = mean.estimate, np.maximum(low, 0), np.minimum(high, scale.ceiling)
    return [scale.orientation.interval(*each) for each in np.transpose(ends).tolist()]


def support_allowance(mean: WeightedMean, doubtful: Floats | float) -> tuple[Floats, Floats]:
    """How far the doubtful choices can move the mean, down and up."""
    logged, table = mean.of(LOGGER), mean.table
    weight = logged.term(WEIGHT)
    variance = table.squares(logged.deviations(logged.estimate)) / table.product(weight, weight)
    reach = DOUBTFUL_DEVIATIONS * np.sqrt(variance)
    most = DOUBTFUL_MULTIPLE * np.fmax(mean.estimate, logged.estimate)
    return doubtful * np.fmin(mean.estimate, reach), doubtful * np.fmin(most, reach)


def imagined_reward(mean: WeightedMean, scale: RewardScale) -> Floats:
    """A typical event's size, or the one that repeats the largest term of the sum."""
    table, logged = mean.table, mean.of(LOGGER)
    weight, reward = mean.term(WEIGHT), logged.term(REWARD)
    heaviest, weighted_events = table.highest[weight], table.product(reward, logged.term(WEIGHT))
    # In a down-sampled log the heaviest row is no event, and events weigh less than it.
    heaviest_event = table.highest[mean.term(RAW_WEIGHT)] * weighted_events / table.total(reward)
    event = np.nan_to_num(table.product(reward, reward) / weighted_events, nan=1.0)
    efficiency = mean.effective_size / logged.effective_size / mean.design_effect
    typical_weight = table.product(weight, weight) / mean.weight
    unseen = scale.tail.unseen(efficiency * logged.weight / scale.rows) * typical_weight / heaviest
    event = np.nan_to_num(heaviest_event / heaviest, nan=1.0) * np.fmax(
        event, scale.median + unseen
    )
    reward_size: Floats = np.fmax(event, table.highest[mean.term(REWARD)] / heaviest)
    return reward_size


def padded(mean: WeightedMean, reward: Floats | float) -> tuple[Floats, Floats]:
    """The mean and its variance, had there been one more row of the largest weight."""
    table = mean.table
    heaviest = table.highest[mean.term(WEIGHT)]
    heaviest = np.where(heaviest > 0, heaviest, 1.0)
    total = mean.weight + heaviest
    centre = (table.total(mean.term(REWARD)) + heaviest * reward) / total
    squares = table.squares(mean.deviations(centre)) + (heaviest * (reward - centre)) ** 2
    return centre, squares / total**2


def _gamma_quantile(mean: WeightedMean, reward: Floats | float, level: float) -> Floats:
    centre, variance = padded(mean, reward)
    variance = variance * mean.design_effect
    quantile = gammaincinv(centre**2 / variance, level) * variance / centre
    return np.where((centre > 0) & (variance > 1e-24 * centre**2), quantile, centre)
