"""The headline value and the paired lift. Everything here works on one total or on segments.

Rewards are oriented (`x ≥ 0`, long tail to the right) until `Headline` turns them back.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtri

from opelint.arrays import Floats
from opelint.diagnose.overlap import effective_size
from opelint.estimate.tails import RewardTail
from opelint.facts.results import Interval
from opelint.measure.setup import Orientation
from opelint.measure.sums import Baseline, Total, WeightSums

ALPHA = 0.025
"""The chance of missing on each side."""

Bounds = tuple[Total, Total, Total]
"""An estimate, its low end and its high end."""


@dataclass(frozen=True)
class RewardScale:
    orientation: Orientation
    median: float
    """Oriented, like `ceiling`."""
    ceiling: float
    """No mean can pass it: the larger of two-valued rewards, and otherwise infinite."""
    tail: RewardTail
    rows: int


@dataclass(frozen=True)
class Headline:
    """SNIPS with a gamma interval, padded by one imagined row of the largest weight.

    The padding follows Fay and Feuer's interval for weighted counts: it stands for the heavy
    row that the log happened not to hold.
    """

    sums: WeightSums
    baseline: Baseline
    scale: RewardScale
    design_effect: Total = 1.0
    doubtful: float = 0.0
    """The share of the candidate's choices that the log may say nothing about."""

    def value(self) -> Bounds:
        estimate, undo = self.sums.mean, self.scale.orientation.undo
        below, above = self._allowance()
        high = np.minimum(self._high(ALPHA) + above, self.scale.ceiling)
        ends = undo(np.maximum(self._low(ALPHA) - below, 0)), undo(high)
        return undo(estimate), np.minimum(*ends), np.maximum(*ends)

    def lift(self, alpha: float, design_effect: Total) -> Bounds:
        """The difference from the logged mean, on the same rows."""
        logged = self.baseline.sums
        one_event = design_effect * np.nan_to_num(logged.wwxx / (logged.w * logged.wx))
        z = -ndtri(alpha)
        ends = []
        below, above = self._allowance()
        for side, reward, allowance in ((-1, 0.0, below), (1, self._imagined_reward(), above)):
            centre, variance = self.paired(reward)
            reach = allowance + one_event + z * np.sqrt(design_effect * variance + one_event**2)
            ends.append(self.scale.orientation.sign * (centre - logged.mean + side * reach))
        estimate = self.scale.orientation.sign * (self.sums.mean - logged.mean)
        return estimate, np.minimum(*ends), np.maximum(*ends)

    def _allowance(self) -> tuple[Total, Total]:
        """How far the doubtful choices can move the mean, down and up.

        They are taken to earn within three standard deviations of the rest, and no more than ten
        times as much.
        """
        logged = self.baseline.sums
        if not self.doubtful:
            return 0.0, 0.0
        mean, reach = self.sums.mean, 3 * np.sqrt(logged.squares(logged.mean) / logged.ww)
        most = 10 * np.fmax(mean, logged.mean)
        return self.doubtful * np.fmin(mean, reach), self.doubtful * np.fmin(most, reach)

    def _padded(self, reward: Total) -> tuple[Total, Total]:
        """The mean and its variance, had there been one more row with this reward."""
        sums = self.sums
        heaviest = np.where(sums.max_w > 0, sums.max_w, 1.0)
        total = sums.w + heaviest
        mean = (sums.wx + heaviest * reward) / total
        squares = sums.squares(mean) + (heaviest * (reward - mean)) ** 2
        return mean, np.maximum(squares, 0) / total**2

    def paired(self, reward: Total) -> tuple[Total, Total]:
        """The padded mean, and the variance of its difference from the logged mean."""
        sums, logged = self.sums, self.baseline.sums
        mean, variance = self._padded(reward)
        own_variance = logged.squares(logged.mean) / logged.w**2
        covariance = sums.products(mean, logged.mean) / (logged.w * (sums.w + sums.max_w))
        return mean, np.maximum(variance + own_variance - 2 * covariance, 0)

    def _imagined_reward(self) -> Total:
        """A typical event's size, or the one that repeats the largest term of the sum."""
        sums, logged = self.sums, self.baseline.sums
        # In a down-sampled log the heaviest row is no event, and events weigh less than it.
        event_weight = np.nan_to_num(logged.wwx / logged.wx * sums.max_ratio / sums.max_w, nan=1.0)
        event = np.nan_to_num(logged.wwxx / logged.wwx, nan=1.0)
        efficiency = effective_size(sums) / effective_size(logged) / self.design_effect
        typical_weight = sums.ww / sums.w / sums.max_w
        unseen = self.scale.tail.unseen(efficiency * logged.w / self.scale.rows) * typical_weight
        event = event_weight * np.fmax(event, self.scale.median + unseen)
        return np.fmax(event, sums.max_wx / sums.max_w)

    def _low(self, alpha: float) -> Total:
        return self._gamma_quantile(*self._padded(0.0), alpha)

    def _high(self, alpha: float) -> Total:
        return self._gamma_quantile(*self._padded(self._imagined_reward()), 1 - alpha)

    def _gamma_quantile(self, mean: Total, variance: Total, level: float) -> Total:
        variance = variance * self.design_effect
        quantile = gammaincinv(mean**2 / variance, level) * variance / mean
        return np.where((mean > 0) & (variance > 1e-24 * mean**2), quantile, mean)


def interval(bounds: Bounds) -> Interval:
    return Interval(*map(float, bounds))


def design_effect(unit_sums: Floats, row_squares: float) -> float:
    """How much clustering inflates a variance, from the sums per unit of terms whose mean is 0."""
    effect = np.dot(unit_sums, unit_sums) / row_squares
    return float(effect) if np.isfinite(effect) and effect > 1 else 1.0
