"""The largest rewards, and what they say of the still larger ones that the log lacks."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from opelint.arrays import Floats
from opelint.engine.sketches import Largest, Moments
from opelint.merging import Mergeable

MIN_FITTED = 8
MIN_LEVELS = 6
"""Ratings and a few price points have no tail; nor have rewards that pile up at a cap."""
MAX_KEPT = 10_000
"""The most rewards whose tail is fitted. It bounds memory."""
# The rest were chosen on the worlds of `benchmarks/calibration.py`, as the least that cover.
MAX_POWER = 0.9
"""The largest 1/α that is believed. At 1 the mean is infinite."""
MIN_TOP_SLOPE = 0.85
"""A power law is fitted unless the top third's slope is under this share of the whole tail's."""
LOG_NORMAL_MARGIN, POWER_LAW_MARGIN = 2, 3
"""The factors on what each fit puts beyond the reach of the sample."""
MISSED_SHARE = 0.6
"""How much of a large reward that the log holds is allowed for, should a candidate lack it."""
MAX_DILUTION_EXPONENT = 0.35
"""Under a power law, an event's worth falls with at most this power of the log's length."""
MAX_SIGMA = 10.0


@dataclass
class TailSums(Mergeable):
    events: int
    """The rows whose oriented reward is above the median."""
    largest: Largest
    """Their distances from it."""

    @classmethod
    def of(cls, above_median: Floats, log_rows: int) -> Self:
        keep = min(5 * math.isqrt(log_rows) + 10, MAX_KEPT)
        return cls(int(np.count_nonzero(above_median > 0)), Largest(above_median, keep))


@dataclass(frozen=True)
class RewardTail:
    """The largest rewards, measured from the median, and what they say of still larger ones.

    A sample of a heavy tail nearly always lacks the rare rewards that lift its mean. Two fits
    say how much: a log-normal through the upper rewards and, where it fits too, a power law.
    """

    events: int
    """The rows above the median."""
    largest: float
    top_share: float
    """The share of all rewards' distance from the median that the largest holds."""
    effective_rows: float
    """How many rows, in effect, make up the variance."""
    large: float
    """The size of the rewards that make up the variance."""
    large_events: float
    """How many of them the log holds, in effect."""
    mu: float = -math.inf
    sigma: float = 0.0
    cautious_sigma: float = 0.0
    power: float = 0.0
    """Hill's estimate: 1/α for a Pareto tail."""
    power_scale: float = 0.0

    @property
    def unseen_share(self) -> float:
        """The share of the events' mean that lies beyond the reach of this many of them."""
        return float(ndtr(self.sigma + ndtri(1 / self.events))) if self.sigma else 0.0

    def dilution(self, growth: Any, cautious: bool = False) -> Any:
        """How much less each event counts in a log with `growth` times as many.

        That log holds larger rewards, which add far more to the variance than to the mean.
        """
        if not self.sigma:
            return 1.0

        sigma = self.cautious_sigma if cautious else self.sigma

        def worth(events: Any) -> Any:
            z = -ndtri(1 / events)
            return ndtr(z - sigma) ** 2 / ndtr(z - 2 * sigma)

        growth = np.maximum(growth, 1)
        by_power_law = growth ** np.clip(2 * self.power - 1, 0, MAX_DILUTION_EXPONENT)
        return np.maximum(worth(self.events) / worth(self.events * growth), by_power_law)

    def unseen(self, efficiency: Any) -> Any:
        """The one reward that makes up for the tail missed by this share of the events."""
        events, sigma = np.maximum(self.events * efficiency, 2), self.cautious_sigma
        z = -ndtri(1 / events)
        excess = np.exp(sigma**2 / 2) * ndtr(sigma - z) * events - np.exp(sigma * z)
        beyond_power = max(0.0, self.power / (1 - self.power) - 0.5) * events**self.power
        beyond = np.maximum(
            LOG_NORMAL_MARGIN * np.exp(self.mu) * excess,
            POWER_LAW_MARGIN * self.power_scale * beyond_power,
        )
        return np.maximum(beyond, self.missed(efficiency))

    def missed(self, efficiency: Any) -> Any:
        """A large reward that the log does hold may still have missed the candidate's rows."""
        return MISSED_SHARE * self.large * np.sqrt(np.minimum(self.large_events * efficiency, 1))


def reward_tail(sums: TailSums, moments: Moments, distance: float, rows: float) -> RewardTail:
    """`distance` is the sum over all `rows` of the rewards' distance from the median."""
    top = np.sort(sums.largest.values)[::-1]
    top, events = top[top > 0], sums.events
    # An order's value is often copied to every slot of its impression, and counts once.
    ties = np.unique(top, return_counts=True)[1][::-1][:MIN_LEVELS]
    bounded = len(ties) < MIN_LEVELS or ties[0] > 2 * ties[1:].max()
    copies = 1 if bounded else int(ties.min())
    top, events, largest = top[::copies], events // copies, float(top.max(initial=0.0))
    squares, cubes = np.sum(top**2), np.sum(top**3)
    facts = (
        events,
        largest,
        float(np.nan_to_num(copies * largest / np.float64(distance))),
        float(np.float64(moments.m2) ** 2 / moments.m4 * rows / moments.weight),
        float(np.nan_to_num(cubes / squares)),
        float(np.nan_to_num(squares * (squares / cubes) ** 2)),
    )
    if bounded:
        return RewardTail(*facts)
    logs = np.log(top[: max(MIN_FITTED, min(events // 2, int(5 * math.sqrt(events))))])
    # Blom's normal scores of the largest ranks.
    scores = -ndtri((np.arange(len(logs)) + 0.625) / (events + 0.25))
    sigma = float(np.cov(scores, logs)[0, 1] / scores.var(ddof=1))
    cautious = min(sigma * (1 + 1 / math.sqrt(len(logs))), MAX_SIGMA)
    mu = float(logs.mean() - cautious * scores.mean())
    return RewardTail(*facts, mu, sigma, cautious, *_power_law(logs, events))


def _power_law(logs: Floats, events: int) -> tuple[float, float]:
    """A cautious exponent and scale, unless the tail visibly thins out toward the top.

    Rank times the gap to the next logarithm is level under a power law, and its mean is Hill's
    estimate; under any lighter tail it is smaller at the top.
    """
    gaps = np.arange(1, len(logs)) * -np.diff(logs)
    if gaps[: max(len(gaps) // 3, 2)].mean() < MIN_TOP_SLOPE * gaps.mean():
        return 0.0, 0.0
    power = min(float(gaps.mean()) * (1 + 1 / math.sqrt(len(logs))), MAX_POWER)
    return power, math.exp(logs[-1]) * (len(logs) / events) ** power
