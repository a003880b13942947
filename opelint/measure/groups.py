"""The bias of weighing by group, as an allowance and as a fact."""

import numpy as np

from opelint.caching import remembered
from opelint.diagnose.groups import SHOWN_ERRORS, Shortfall, WithinGroups
from opelint.estimate.means import WeightedMean
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import Allowance
from opelint.facts.groups import GroupBias, GroupTest
from opelint.facts.interval import Interval
from opelint.measure.passes import Passes
from opelint.weighting.base import Pooling


def group_allowance(passes: Passes, mean: WeightedMean, of_lift: bool = False) -> Allowance:
    """A value is always weighed without the reward model; a lift may use it."""
    if mean.policy == LOGGER or (pooling := passes.setup.weighting.pooling) is None:
        return Allowance()
    shortfall = Shortfall(mean, of_lift and _uses_model(passes, mean.metric))
    return shortfall.allowance(remembered(passes, _test, (pooling,)).actions_differ)


def without_shown_bias(
    passes: Passes, mean: WeightedMean, lifts: list[Interval], sign: int
) -> list[Interval]:
    """Where the log proves a bias, the lift moves to what weights per action give.

    `sign` is 1 for the candidate's mean, and -1 for the baseline's.
    """
    if mean.policy == LOGGER or passes.setup.weighting.pooling is None:
        return lifts
    found = Shortfall(mean, _uses_model(passes, mean.metric))
    sign *= passes.scales[mean.metric].orientation.sign
    moved = []
    for lift, z, *ends in zip(lifts, found.z, found.estimate, found.low, found.high, strict=True):
        by = Interval(*map(float, ends)).scaled(sign)
        # The far end has its allowance already.
        shifted = Interval(
            lift.estimate + by.estimate, lift.low + max(by.low, 0), lift.high + min(by.high, 0)
        )
        moved.append(shifted if z > SHOWN_ERRORS else lift)
    return moved


def group_bias(passes: Passes, policy: str) -> GroupBias | None:
    if (pooling := passes.setup.weighting.pooling) is None:
        return None
    mean = passes.mean(policy, metric=passes.setup.goal)
    with_model = _uses_model(passes, mean.metric)
    found, allowance = Shortfall(mean, with_model), group_allowance(passes, mean, of_lift=True)
    missed = Interval(found.estimate.item(), found.low.item(), found.high.item())
    of_baseline = group_allowance(passes, mean.of(passes.setup.baseline), of_lift=True)
    allowance += of_baseline.reversed() if policy != passes.setup.baseline else Allowance()
    return GroupBias(
        pooling.column,
        with_model,
        missed.scaled(-passes.scales[mean.metric].orientation.sign),
        found.z.item(),
        np.maximum(allowance.below, allowance.above).item(),
        remembered(passes, _test, (pooling,)),
    )


def _uses_model(passes: Passes, metric: str) -> bool:
    setup = passes.setup
    return setup.weighting.uses_model and setup.uses_model and metric == setup.goal


def _test(passes: Passes, pooling: Pooling) -> GroupTest:
    return passes.summary.of(WithinGroups).test(pooling, passes.logged)
