"""A policy's value: SNIPS with a gamma interval, padded by one imagined row of the largest weight.

The padding follows Fay and Feuer's interval for weighted counts: it stands for the heavy row that
the log happened not to hold. Rewards are oriented here: `x ≥ 0`, with the long tail to the right.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtri

from opelint.arrays import Floats
from opelint.estimate.means import ABOVE, BELOW, RAW_WEIGHT, RESIDUAL, REWARD, WEIGHT, WeightedMean
from opelint.estimate.scale import RewardScale
from opelint.estimate.terms import LOGGER
from opelint.facts.interval import Interval

ALPHA = 0.025
"""The chance of missing on each side."""
_LEAST_ALPHA = 1e-15
"""1 less a smaller one is 1."""


@dataclass(frozen=True)
class Allowance:
    """Error that the rows' own scatter does not show, for each group."""

    below: Floats | float = 0.0
    above: Floats | float = 0.0
    """How far a bias may reach, down and up."""
    variance: Floats | float = 0.0

    def __add__(self, other: "Allowance") -> "Allowance":
        return Allowance(
            self.below + other.below, self.above + other.above, self.variance + other.variance
        )

    def reversed(self) -> "Allowance":
        """For the estimate's negative."""
        return Allowance(self.above, self.below, self.variance)

    def as_variance(self) -> "Allowance":
        """With the bias taken to be anywhere between its limits."""
        return Allowance(variance=self.variance + (self.below + self.above) ** 2 / 12)


def values(
    mean: WeightedMean,
    scale: RewardScale,
    allowance: Allowance,
    rivals: float = 1,
    direction: int = 1,
    alpha: float = ALPHA,
) -> list[Interval]:
    """One for each group. A leader of `rivals` was lucky, which moves its worse end further out."""
    alphas = (alpha / rivals, alpha)[:: scale.orientation.sign * direction]
    if not scale.is_bounded:
        low, high = _normal_ends(mean, scale, allowance.variance, *alphas)
    else:
        low = _gamma_quantile(mean, 0.0, allowance.variance, alphas[0])
        high = _gamma_quantile(
            mean, imagined_reward(mean, scale), allowance.variance, 1 - max(alphas[1], _LEAST_ALPHA)
        )
    low = np.maximum(low - allowance.below, 0 if scale.is_bounded else -np.inf)
    ends = mean.estimate, low, np.minimum(high + allowance.above, scale.ceiling)
    return [scale.orientation.interval(*each) for each in np.transpose(ends).tolist()]


def _normal_ends(
    mean: WeightedMean,
    scale: RewardScale,
    extra_variance: Floats | float,
    below: float,
    above: float,
) -> tuple[Floats, Floats]:
    """For what is no weighted mean of the rows' own values: padded as the lift's interval is."""
    table, logged, residual = mean.table, mean.of(LOGGER), mean.term(RESIDUAL)
    heaviest, effect = table.highest[mean.term(RAW_WEIGHT)], mean.design_effect
    unseen = scale.tail.unseen(mean.efficiency * mean.rows / scale.rows / effect) / mean.efficiency
    down = np.maximum(table.deepest[residual], heaviest * logged.typical(BELOW))
    up = np.max([table.highest[residual], heaviest * logged.typical(ABOVE), unseen], axis=0)
    down, up = effect * down / mean.weight, effect * up / mean.weight
    variance = table.variance(mean.error()) + extra_variance
    lower, higher = mean.fieller(-ndtri(ALPHA) * scale.is_ratio)
    low = mean.estimate + lower * ndtri(below) * np.sqrt(variance + down**2)
    return low, mean.estimate + up - higher * ndtri(above) * np.sqrt(variance + up**2)


def imagined_reward(mean: WeightedMean, scale: RewardScale) -> Floats:
    """A typical event's size, or the one that repeats the largest term of the sum."""
    table, logged = mean.table, mean.of(LOGGER)
    weight, reward = mean.term(WEIGHT), logged.term(REWARD)
    heaviest, weighted_events = table.highest[weight], table.product(reward, logged.term(WEIGHT))
    # In a down-sampled log the heaviest row is no event, and events weigh less than it.
    heaviest_event = table.highest[mean.term(RAW_WEIGHT)] * weighted_events / table.total(reward)
    event = np.nan_to_num(table.product(reward, reward) / weighted_events, nan=1.0)
    efficiency = mean.efficiency / mean.design_effect
    typical_weight = table.product(weight, weight) / mean.weight
    unseen = scale.tail.unseen(efficiency * logged.weight / scale.rows) * typical_weight / heaviest
    event = np.nan_to_num(heaviest_event / heaviest, nan=1.0) * np.fmax(
        event, scale.median + unseen
    )
    reward_size: Floats = np.fmax(event, table.highest[mean.term(REWARD)] / heaviest)
    return reward_size


def _padded(mean: WeightedMean, reward: Floats | float) -> tuple[Floats, Floats]:
    """The mean and its variance, had there been one more row of the largest weight."""
    table = mean.table
    heaviest = table.highest[mean.term(WEIGHT)]
    heaviest = np.where(heaviest > 0, heaviest, 1.0)
    total = mean.weight + heaviest
    centre = (table.total(mean.term(REWARD)) + heaviest * reward) / total
    squares = table.squares(mean.deviations(centre)) + (heaviest * (reward - centre)) ** 2
    return centre, squares / total**2


def _gamma_quantile(
    mean: WeightedMean, reward: Floats | float, extra_variance: Floats | float, level: float
) -> Floats:
    centre, variance = _padded(mean, reward)
    variance = variance * mean.design_effect + extra_variance
    quantile = gammaincinv(centre**2 / variance, level) * variance / centre
    return np.where((centre > 0) & (variance > 1e-24 * centre**2), quantile, centre)
