"""A policy's *inefficiency* `E[w²]`, under today's logger and with exploration mixed in.

Every goal costs rows in proportion to it. Under another logger `p'` it is `Σπ²/p'`, which today's
log estimates for the actions that it shows; the rest is bounded.
"""

from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats
from opelint.caching import cached
from opelint.diagnose.support import counted_deficit
from opelint.diagnose.weights import WeightDistribution
from opelint.engine.bins import PROPENSITY_BINS, WEIGHT_BINS
from opelint.facts.log import LogFacts
from opelint.facts.plans import Traffic
from opelint.measure.blur import share_outside
from opelint.measure.compare import Standing
from opelint.measure.passes import Passes
from opelint.planning.caution import MAX_DOUBT
from opelint.tolerances import PROPENSITY_TOLERANCE

SHARES = np.unique([float(f"{share:.2g}") for share in np.geomspace(0.001, 1, 61)])
"""The shares of exploration that a plan may name: twenty for each factor of ten."""
# These were chosen on the worlds of `benchmarks/plans.py`.
BELIEVED_SHARE = 0.05
"""One row speaks for at most this share of a policy's probability."""
WEIGHT_DOUBT = 3
"""The factor on the variance that a log shows for its own Σw², which it understates."""


@dataclass(frozen=True)
class Inefficiency:
    """With exploration, each field has an element per share of `SHARES`."""

    estimate: Floats
    doubt: Floats | float
    """Its relative variance."""


class PolicyWeights:
    """One policy's weights in today's log, and what they would be in another."""

    def __init__(self, passes: Passes, log: LogFacts, standing: Standing) -> None:
        self._passes, self._log, self._standing = passes, log, standing
        self._name, self._rows = standing.mean.policy, max(log.used_rows, 1)
        self._distribution = passes.summary.of(WeightDistribution, self._name)
        self._audit = passes.summary.audits[self._name]
        support = standing.support
        # A gap that is only likely, among many candidates, is still no ground for a promise.
        self.lacks_support = bool((support.missing + counted_deficit(support.doubtful)).item())

    @cached
    def today(self) -> Inefficiency:
        weights, mass = self._weights
        squares = mass * weights
        doubt = np.dot(squares, weights**2) / self._rows / squares.sum() ** 2
        return Inefficiency(
            1 / self._standing.mean.efficiency, float(min(WEIGHT_DOUBT * doubt, MAX_DOUBT))
        )

    def explored(self, traffic: Traffic) -> Inefficiency:
        """With uniform traffic, or with this policy's own."""
        return self._with_uniform if traffic == "uniform" else self._with_own

    def diluted(self) -> Inefficiency:
        """With another policy's traffic, which at worst shows none of this one's choices."""
        rest = (1 - SHARES) * (not self.lacks_support)
        return Inefficiency(self.today.estimate / rest, self.today.doubt)

    @cached
    def _with_own(self) -> Inefficiency:
        (weights, mass), share = self._weights, SHARES[:, None]
        seen = self._scale * (mass * weights / (1 - share + share * weights)).sum(axis=1)
        return self._bounded(seen, self._unseen, 1 / SHARES)

    @cached
    def _with_uniform(self) -> Inefficiency:
        audit, share = self._audit, SHARES[:, None]
        squares = self._scale * self._distribution.squares_by_propensity / self._rows
        occupied = np.flatnonzero(squares)
        propensity, squares = PROPENSITY_BINS.centres[occupied], squares[occupied]
        actions = max(self._log.actions, audit.actions.count, 1)
        # Σπ², which makes E[w²] under uniform traffic; a full table gives it exactly.
        concentration = audit.squares / max(audit.contexts, 1)
        if self._passes.table_facts[self._name].logged_only:
            concentration = min(1, np.dot(squares, propensity) + self._unseen)
        if blurring := self._passes.setup.weighting.blurring:
            if share_outside(self._passes, self._name) > PROPENSITY_TOLERANCE:
                # Uniform traffic stays within the logged range.
                return Inefficiency(np.full(len(SHARES), np.inf), 0.0)
            actions, concentration = blurring.steps, blurring.concentration
        seen = (squares * propensity / ((1 - share) * propensity + share / actions)).sum(axis=1)
        on_unseen = audit.unseen_squares / (audit.squares or 1) * self.lacks_support
        return self._bounded(seen, max(self._unseen, on_unseen), actions * concentration / SHARES)

    def _bounded(self, seen: Floats, unseen: float, ceiling: Floats) -> Inefficiency:
        """`ceiling` is what the exploration would give if the rest of the log were of no use."""
        doubt = self.today.doubt if self._weights[1].sum() else 1
        return Inefficiency(
            np.clip(seen + unseen * ceiling, 1, np.maximum(ceiling, 1)),
            np.minimum(doubt, ceiling / self._rows),
        )

    @cached
    def _weights(self) -> tuple[Floats, Floats]:
        """The weights that occur, and the share of the policy's probability that each holds."""
        counts = self._distribution.counts
        occupied = np.flatnonzero(counts[1:]) + 1
        weights = WEIGHT_BINS.centres[occupied]
        return weights, weights * counts[occupied] / self._rows

    @cached
    def _unseen(self) -> float:
        """The share of the policy's probability that the log may have missed.

        A row too heavy to have been expected stands for at most its own kind, and so does not
        make up for what is missing elsewhere.
        """
        (weights, mass), support = self._weights, self._standing.support
        believed = mass * np.minimum(1, BELIEVED_SHARE * self._rows / weights)
        chance = np.sqrt(np.dot(believed, np.minimum(weights / self._rows, BELIEVED_SHARE)))
        seen = believed.sum() + chance
        return float(min(1, max(1 - seen, support.doubtful.item(), support.missing.item())))

    @property
    def _scale(self) -> float:
        """What makes the seen and the unseen probability add up to at most 1."""
        seen = 1 - self._unseen
        return seen / max(float(self._weights[1].sum()), seen) if seen else 0.0
