"""For amounts such as prices: a row counts by how near it is to the candidate's own amount."""

import numpy as np

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.grouping import Grouping
from opelint.engine.index import Index
from opelint.engine.profile import Profile
from opelint.errors import OpelintError
from opelint.facts.rows import Span
from opelint.inputs.amounts import AMOUNT, DENSITY, MIN_DENSITY
from opelint.policies.choices import Choices, Decider
from opelint.weighting.base import Blurring, Weighting

SWEEP = (1, 0.25, 0.5, 2, 4)
"""Multiples of the given bandwidth. Verdicts rest on the first. A judgement: two doublings each way
show a trend, and each costs a set of tables."""
MIN_CONTEXT_ROWS, MISSED_GAPS = 50, 10
"""A key with so many rows has a range of its own, longer by this many of their mean gaps. A
judgement: uniform amounts miss ten mean gaps at one end with a chance of about exp(-10)."""
STEPS = 2**16
"""A judgement: so many that a step is far narrower than any useful bandwidth."""


class Kernel(Weighting):
    """Epanechnikov's. It ends at the bandwidth, so a candidate can stay within the logged range."""

    def __init__(self, bandwidth: float, logged: Span) -> None:
        self.bandwidth, self.logged = bandwidth, logged
        self._step = (logged.high - logged.low) / STEPS
        # 3/5 is the integral of the squared kernel.
        self.blurring = Blurring(bandwidth, logged, STEPS, 0.6 * self._step / bandwidth)
        self.name = f"bandwidth {bandwidth:g}"
        self.assumes = (f"The candidate's choices are blurred by up to ±{bandwidth:g}.",)

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        distance = (_chosen(policy) - batch.numbers(AMOUNT)) / self.bandwidth
        kernel = 0.75 * np.maximum(1 - distance**2, 0)
        # The probability is 1 where the candidate's table covers the row, and 0 elsewhere.
        weights: Floats = policy.probability * kernel / (self.bandwidth * batch.numbers(DENSITY))
        return weights

    def chances(self, batch: Batch) -> Floats:
        return (batch.numbers(DENSITY) * self._step).clip(MIN_DENSITY, 1)

    def outside(self, policy: Decider) -> Floats:
        """In each row, the share of the blurred choice that lies beyond the logged range."""
        chosen, (low, high) = _chosen(policy), _range_in_context(policy)
        below = _mass_below((np.maximum(low, self.logged.low) - chosen) / self.bandwidth)
        above = _mass_below((chosen - np.minimum(high, self.logged.high)) / self.bandwidth)
        return policy.probability * (below + above)


def kernels(bandwidth: float, profile: Profile) -> tuple[Kernel, ...]:
    if len(profile.cells.slots) > 1:
        raise OpelintError(
            "--bandwidth needs one action per event, and the log has several positions. "
            "Check each position on its own."
        )
    return tuple(Kernel(bandwidth * factor, profile.amount_span) for factor in SWEEP)


def _chosen(policy: Decider) -> Floats:
    assert isinstance(policy, Choices) and policy.lookup.amounts is not None
    chosen: Floats = policy.lookup.amounts[policy.index].take(policy.entry)
    return chosen


def _range_in_context(policy: Decider) -> tuple[Floats, Floats]:
    """For each row, that of the batch's rows with its key, and as much more as they may miss."""
    assert isinstance(policy, Choices)
    contexts, context = Index.of(policy.context)
    grouping, rows = Grouping(context, len(contexts)), np.bincount(context)
    amounts = grouping.in_order(policy.located.batch.numbers(AMOUNT))
    low, high = (grouping.reduce(end, amounts) for end in (np.minimum, np.maximum))
    room = np.where(rows >= MIN_CONTEXT_ROWS, MISSED_GAPS * (high - low) / rows, np.inf)
    return (low - room).take(context), (high + room).take(context)


def _mass_below(distance: Floats) -> Floats:
    within = distance.clip(-1, 1)
    mass: Floats = (1 + within) ** 2 * (2 - within) / 4
    return mass
