"""Comparing candidates with each other, on the same resamples."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.bootstrap import percentile_interval
from opelint.estimate.means import WeightedMean
from opelint.facts.candidate import Comparison, Evaluation

# These are judgements. The rivals' are held against `benchmarks/pitfalls/comparisons.py`.
ALL_PAIRS_UP_TO = 12
FREE_RIVALS = 2
"""The padding of a value's interval already covers the luck of leading this many."""
RIVAL_ERRORS = 3
"""A rival that is this many standard errors behind does not count."""
SETTLED = 0.1
"""An estimate has settled when it moves by under this share of its interval's width."""


def chances_of_best(draws: Mapping[str, Floats]) -> dict[str, float]:
    """The share of resamples that each candidate wins; tied winners share a resample."""
    if not draws:
        return {}
    values = np.nan_to_num(np.array(list(draws.values()))[:, 1:], nan=-np.inf, neginf=-np.inf)
    wins = np.isclose(values, values.max(axis=0), rtol=1e-12, atol=0)
    return dict(zip(draws, (wins / wins.sum(axis=0)).mean(axis=1).tolist(), strict=True))


def comparisons(
    ranking: Sequence[str], draws: Mapping[str, Floats], direction: int
) -> list[Comparison]:
    """Every pair, or, of many candidates, the leader against each of the rest."""
    pairs = list(combinations(ranking, 2))
    if len(ranking) > ALL_PAIRS_UP_TO:
        pairs = pairs[: len(ranking) - 1]
    return [
        Comparison(
            first,
            second,
            percentile_interval(draws[first] - draws[second]),
            chances_of_best({name: direction * draws[name] for name in (first, second)})[first],
        )
        for first, second in pairs
    ]


def settled_tau(policies: Sequence[Evaluation]) -> float | None:
    """The smallest tau from which Switch-DR's estimates, widths and ranking stop changing.

    Every larger tau of the sweep must agree with it, and so must DR, which is the limit: a flat
    stretch that merely cuts the same heavy rows has not settled.
    """
    swept = [policy for policy in policies if policy.tau_sweep]
    if not swept:
        return None
    curves = [[*policy.tau_sweep, policy.estimates["dr"]] for policy in swept]
    estimates = np.array([[point.estimate for point in curve] for curve in curves])
    widths = np.array([[point.width for point in curve] for curve in curves])
    for at, point in enumerate(swept[0].tau_sweep):
        slack = SETTLED * widths[:, -1:] + 1e-12 * np.abs(estimates[:, -1:])
        order = np.argsort(estimates[:, at:], axis=0, kind="stable")
        if (
            (np.abs(estimates[:, at:] - estimates[:, at, None]) <= slack).all()
            and (np.abs(widths[:, at:] - widths[:, at, None]) <= slack).all()
            and (order == order[:, :1]).all()
        ):
            return point.tau
    return None


def count_rivals(means: Sequence[WeightedMean], sign: int) -> dict[str, float]:
    """For each candidate, how many could have led in its place by chance; itself included.

    A rival counts the less the further behind it is, and the more its luck is the candidate's own.
    """
    if not means:
        return {}
    errors = np.nan_to_num(np.vstack([mean.table.by_bucket(mean.error()) for mean in means]))
    covariance, value = errors @ errors.T, sign * np.hstack([mean.estimate for mean in means])
    own = np.diag(covariance)[:, None]
    of_difference = np.maximum(own + own.T - 2 * covariance, 0)
    behind = np.maximum(value[:, None] - value, 0) / np.sqrt(of_difference)
    # Equals differ by a standard error or two, and the leader of many by a little more.
    nearness = np.clip(RIVAL_ERRORS - behind, 0, 1) * np.minimum(of_difference / (2 * own), 1)
    rivals = np.maximum(1 + np.nansum(nearness, axis=1) - FREE_RIVALS, 1)
    return {mean.policy: float(count) for mean, count in zip(means, rivals, strict=True)}
