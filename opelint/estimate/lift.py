"""The lift: one policy's mean minus another's, on the same rows.

A row's part in it is `δ = v·e`: the difference of the two weights, times the reward's residual.
Each end of the normal interval is padded by `κ`, the largest part that the log holds or might have
held on that side:

    ends = L ± (s·κ + z·√(V + κ²)),    s = (z² − 1.96²)/3

`s` grows as the Cornish-Fisher term for skew does, where many comparisons push `z` far out. On the
side of the larger `κ`, a log that lacks such rows understates `V` too. So there it is at least what
it would be if every row's reward varied as the log's does.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from opelint.arrays import Floats
from opelint.estimate.means import ABOVE, BELOW, DIFFERENCE, WEIGHT, WEIGHT_DIFFERENCE, WeightedMean
from opelint.estimate.scale import Orientation, RewardScale
from opelint.estimate.terms import LOGGER, Combination
from opelint.estimate.value import ALPHA, Allowance
from opelint.facts.interval import Interval


def paired_error(mean: WeightedMean, baseline: WeightedMean) -> Combination:
    return mean.error() + baseline.error(sign=-1)


def lifts(
    mean: WeightedMean,
    baseline: WeightedMean,
    scale: RewardScale,
    allowance: Allowance,
    alpha: float,
) -> list[Interval]:
    """One for each group. `alpha` is the chance of missing on each side."""
    table, error = mean.table, paired_error(mean, baseline)
    effect = table.design_effect(error)
    variance, pooled = (
        effect * table.squares(error),
        effect * squared_distance(mean, baseline) * mean.logged_variance,
    )
    z = _quantile(alpha, effect, mean.independent_sums)
    skew = (z**2 - ndtri(ALPHA) ** 2) / 3

    def reach(part: Floats, opposite: Floats) -> Floats:
        padded = np.maximum(variance + part**2, pooled * (part >= opposite))
        length: Floats = skew * part + z * np.sqrt(padded + allowance.variance)
        return length

    down, up = (effect * part / mean.weight for part in _largest_parts(mean, scale))
    estimate = mean.estimate - baseline.estimate
    below, above = reach(down, up), reach(up, down)
    if scale.is_ratio:
        own, other = mean.fieller(z), baseline.fieller(z)
        below, above = below * np.maximum(own[0], other[1]), above * np.maximum(own[1], other[0])
    low, high = estimate - allowance.below - below, estimate + allowance.above + above
    turned = Orientation(0.0, scale.orientation.sign)
    return [turned.interval(*each) for each in np.transpose([estimate, low, high]).tolist()]


def squared_distance(mean: WeightedMean, baseline: WeightedMean) -> Floats:
    """Σv², of the normalised weights: the lift's variance, for rewards whose own is 1."""
    weights: Combination = [
        (1 / mean.weight, mean.term(WEIGHT)),
        (-1 / baseline.weight, baseline.term(WEIGHT)),
    ]
    return mean.table.squares(weights)


def _quantile(alpha: float, design_effect: Floats, independent_sums: Floats) -> Floats:
    """Normal for the rows' own variance, and Student's for the part that only buckets show."""
    normal, student = -ndtri(alpha), -stdtrit(np.maximum(independent_sums - 1, 1), alpha)
    z: Floats = student + (normal - student) / design_effect
    return z


def _largest_parts(mean: WeightedMean, scale: RewardScale) -> tuple[Floats, Floats]:
    """Downward and upward: the largest that occurs, or the most extreme `v` with a typical `e`."""
    table, logged = mean.table, mean.of(LOGGER)
    above, below = logged.typical(ABOVE), logged.typical(BELOW)
    v, part = mean.term(WEIGHT_DIFFERENCE), mean.term(DIFFERENCE)
    heavier, lighter = table.highest[v], table.deepest[v]
    down = np.max([table.deepest[part], lighter * above, heavier * below], axis=0)
    rare = scale.tail.missed(mean.efficiency * mean.rows / scale.rows)
    up = np.max([table.highest[part], heavier * np.maximum(above, rare), lighter * below], axis=0)
    return down, up
