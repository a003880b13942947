"""The shape of the largest weights and rewards."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from opelint.arrays import Floats
from opelint.engine.merging import Moments
from opelint.measure.log_sums import LogSums
from opelint.measure.sums import Total

MIN_DISTINCT = 10
MIN_FITTED = 8
MIN_LEVELS = 6
"""Ratings and a few price points have no tail; nor have rewards that pile up at a cap."""
MAX_POWER = 0.9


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

    def dilution(self, growth: Total, cautious: bool = False) -> Total:
        """How much less each event counts in a log with `growth` times as many.

        That log holds larger rewards, which add far more to the variance than to the mean.
        """
        if not self.sigma:
            return 1.0

        sigma = self.cautious_sigma if cautious else self.sigma

        def worth(events: Total) -> Total:
            z = -ndtri(1 / events)
            return ndtr(z - sigma) ** 2 / ndtr(z - 2 * sigma)

        growth = np.maximum(growth, 1)
        by_power_law = growth ** np.clip(2 * self.power - 1, 0, 0.35)
        return np.maximum(worth(self.events) / worth(self.events * growth), by_power_law)

    def unseen(self, efficiency: Total) -> Total:
        """The one reward that makes up for the tail missed by this share of the events.

        The factors are set in `benchmarks/calibration.py`'s worlds.
        """
        events, sigma = np.maximum(self.events * efficiency, 2), self.cautious_sigma
        z = -ndtri(1 / events)
        excess = np.exp(sigma**2 / 2) * ndtr(sigma - z) * events - np.exp(sigma * z)
        beyond_power = max(0.0, self.power / (1 - self.power) - 0.5) * events**self.power
        beyond = np.maximum(2 * np.exp(self.mu) * excess, 3 * self.power_scale * beyond_power)
        # A large reward that the log does hold may still have missed the candidate's rows.
        missed = self.large * np.sqrt(np.minimum(self.large_events * efficiency, 1))
        return np.maximum(beyond, 0.6 * missed)


def reward_tail(sums: LogSums, moments: Moments) -> RewardTail:
    top = np.sort(sums.reward_tail.values)[::-1]
    top, events, baseline = top[top > 0], sums.events, sums.baseline
    # An order's value is often copied to every slot of its impression, and counts once.
    ties = np.unique(top, return_counts=True)[1][::-1][:MIN_LEVELS]
    bounded = len(ties) < MIN_LEVELS or ties[0] > 2 * ties[1:].max()
    copies = 1 if bounded else int(ties.min())
    top, events, largest = top[::copies], events // copies, float(top.max(initial=0.0))
    squares, cubes = np.sum(top**2), np.sum(top**3)
    facts = (
        events,
        largest,
        float(np.nan_to_num(copies * largest / baseline.distance)),
        float(np.float64(moments.m2) ** 2 / moments.m4 * baseline.rows / moments.weight),
        float(np.nan_to_num(cubes / squares)),
        float(np.nan_to_num(squares * (squares / cubes) ** 2)),
    )
    if bounded:
        return RewardTail(*facts)
    logs = np.log(top[: max(MIN_FITTED, min(events // 2, int(5 * math.sqrt(events))))])
    # Blom's normal scores of the largest ranks.
    scores = -ndtri((np.arange(len(logs)) + 0.625) / (events + 0.25))
    sigma = float(np.cov(scores, logs)[0, 1] / scores.var(ddof=1))
    cautious = min(sigma * (1 + 1 / math.sqrt(len(logs))), 10.0)
    mu = float(logs.mean() - cautious * scores.mean())
    return RewardTail(*facts, mu, sigma, cautious, *_power_law(logs, events))


def _power_law(logs: Floats, events: int) -> tuple[float, float]:
    """A cautious exponent and scale, unless the tail visibly thins out toward the top.

    Rank times the gap to the next logarithm is level under a power law, and its mean is Hill's
    estimate; under any lighter tail it is smaller at the top.
    """
    gaps = np.arange(1, len(logs)) * -np.diff(logs)
    if gaps[: max(len(gaps) // 3, 2)].mean() < 0.85 * gaps.mean():
        return 0.0, 0.0
    power = min(float(gaps.mean()) * (1 + 1 / math.sqrt(len(logs))), MAX_POWER)
    return power, math.exp(logs[-1]) * (len(logs) / events) ** power


def pareto_k(largest: Floats) -> float:
    """The shape of a generalised Pareto fit to the excesses over the smallest of `largest`.

    Zhang and Stephens' (2009) estimate, drawn slightly toward 0.5 as in Pareto-smoothed
    importance sampling. It is undefined for a few tied values, which have no tail.
    """
    ordered = np.sort(largest)
    excess = ordered[1:] - ordered[:1]
    distinct = np.count_nonzero(np.diff(ordered))
    excess = excess[excess > 0]
    size = len(excess)
    if distinct < max(MIN_DISTINCT, len(ordered) / 2):
        return math.nan
    points = 30 + math.isqrt(size)
    spread = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    rates = 1 / excess[-1] + spread / (3 * excess[round(size / 4) - 1])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    likelihood = size * (np.log(-rates / shapes) - shapes - 1)
    posterior = np.nan_to_num(np.exp(likelihood - np.nanmax(likelihood)))
    shape = np.log1p(-np.average(rates, weights=posterior) * excess).mean()
    return float((size * shape + 10 * 0.5) / (size + 10))
