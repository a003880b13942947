"""The shape of the largest weights and rewards."""

import math
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats
from opelint.summary.merging import Moments
from opelint.summary.sums import Baseline

MIN_DISTINCT = 10


@dataclass(frozen=True)
class RewardTail:
    pareto_k: float
    top_share: float
    """The share of the rewards' total distance from their median that the largest one holds."""
    effective_rows: float
    """How many rows, in effect, make up the variance."""
    largest: float


def reward_tail(largest: Floats, baseline: Baseline, moments: Moments) -> RewardTail:
    top = float(largest.max(initial=0.0))
    return RewardTail(
        pareto_k=pareto_k(largest[largest > 0]),
        top_share=float(np.nan_to_num(top / baseline.distance)),
        effective_rows=float(
            np.float64(moments.m2) ** 2 / moments.m4 * baseline.rows / moments.weight
        ),
        largest=top,
    )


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
