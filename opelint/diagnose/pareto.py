"""The shape of the largest weights."""

import math

import numpy as np

from opelint.arrays import Floats

MIN_DISTINCT = 10
"""A judgement: fewer values cannot show a shape."""
_PRIOR_SHAPE, _PRIOR_ROWS = 0.5, 10
"""The weak prior of Vehtari and others' Pareto-smoothed importance sampling."""
_LEAST_POINTS, _QUARTILE_FACTOR = 30, 3
"""The grid of rates, as Pareto-smoothed importance sampling has it."""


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
    points = _LEAST_POINTS + math.isqrt(size)
    spread = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    rates = 1 / excess[-1] + spread / (_QUARTILE_FACTOR * excess[round(size / 4) - 1])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    likelihood = size * (np.log(-rates / shapes) - shapes - 1)
    posterior = np.nan_to_num(np.exp(likelihood - np.nanmax(likelihood)))
    shape = np.log1p(-np.average(rates, weights=posterior) * excess).mean()
    return float((size * shape + _PRIOR_ROWS * _PRIOR_SHAPE) / (size + _PRIOR_ROWS))
