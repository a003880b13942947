"""A policy's weighted mean of a metric: the terms that it needs, and what they give."""

from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats
from opelint.caching import cached
from opelint.estimate.terms import LOGGER, Combination, Term, TermTable

WEIGHT, REWARD, RAW_WEIGHT = "weight", "reward", "raw weight"
"""w·u·b, w·u·x, and w alone: `u` is the row weight, `x` the oriented reward or numerator, and
`b` the denominator, which is 1 for a plain mean."""
IMPORTANCE, EXPOSED = "importance", "exposed"
"""Where the weights are no denominator: w·u, and that times the factor that makes it average 1."""
LOST = "lost"
"""w·u in the rows that lack the metric."""
RESIDUAL = "residual"
"""w·e, for the value of a ratio."""
ROWS, DISTANCE = "rows", "distance"
"""The logger's own terms: 1, and u·|x − median|."""
ABOVE, BELOW = "above", "below"
"""The positive and the negative part of its residual `e = u·(x − mean)`."""
WEIGHT_DIFFERENCE, DIFFERENCE = "weight difference", "difference"
"""`v = w − w_baseline`, and `v·e`, which is a row's part in the lift."""
MAX_DENOMINATOR_ERROR = 0.9
"""At 1, Fieller's interval has no end."""


@dataclass(frozen=True)
class WeightedMean:
    """SNIPS of the oriented reward, in each group of a table."""

    table: TermTable
    policy: str
    metric: str

    def term(self, kind: str) -> Term:
        return Term(self.policy, self.metric, kind)

    def weights(self, kind: str = IMPORTANCE) -> Term:
        """The term of its importance weights, which are usually its denominator."""
        return self.term(kind if self.term(kind) in self.table.sums else WEIGHT)

    def of(self, policy: str) -> "WeightedMean":
        return WeightedMean(self.table, policy, self.metric)

    @cached
    def weight(self) -> Floats:
        return self.table.total(self.term(WEIGHT))

    @cached
    def estimate(self) -> Floats:
        return self.table.total(self.term(REWARD)) / self.weight

    @property
    def effective_size(self) -> Floats:
        return self.table.effective_size(self.weights())

    @property
    def efficiency(self) -> Floats:
        """Its effective size, against the logger's."""
        return self.effective_size / self.of(LOGGER).effective_size

    @property
    def lost_share(self) -> Floats:
        """The share of the policy's weight that is in rows without a value of the metric."""
        lost = self.term(LOST)
        return (
            self.table.total(lost) / self.of(LOGGER).rows
            if lost in self.table.sums
            else 0 * self.weight
        )

    def fieller(self, z: Floats | float) -> tuple[Floats, Floats]:
        """Factors on a ratio's errors, down and up: too small a denominator moves it most."""
        error = np.sqrt(self.design_effect * np.maximum(1 / self.effective_size - 1 / self.rows, 0))
        factor = 1 / (1 - np.minimum(z * error, MAX_DENOMINATOR_ERROR))
        return np.where(self.estimate < 0, factor, 1), np.where(self.estimate < 0, 1, factor)

    def typical(self, kind: str) -> Floats:
        """Σt²/Σt: the size of the values that make up a positive term's sum."""
        term = self.term(kind)
        return np.nan_to_num(self.table.product(term, term) / self.table.total(term))

    @property
    def design_effect(self) -> Floats:
        return self.table.design_effect(self.error())

    def deviations(self, centre: Floats, factor: Floats | float = 1.0) -> Combination:
        """factor·w·u·(x − centre)"""
        return [(factor, self.term(REWARD)), (-factor * centre, self.term(WEIGHT))]

    def error(self, sign: int = 1) -> Combination:
        """Each row's part in the error of the estimate, to first order."""
        return self.deviations(self.estimate, sign / self.weight)

    def mean_weight(self) -> tuple[Floats, Floats]:
        """With its standard error."""
        own, logged = self.weights(EXPOSED), self.of(LOGGER).weights(EXPOSED)
        total = self.table.total(logged)
        mean = self.table.total(own) / total
        return mean, np.sqrt(self.table.variance([(1.0, own), (-mean, logged)])) / total

    @property
    def rows(self) -> Floats:
        return self.table.total(Term(LOGGER, self.metric, ROWS))

    @property
    def effective_units(self) -> Floats:
        """(Σn)² / Σn², over the rows n of each unit."""
        by_bucket, rows = self.table.sums[Term(LOGGER, self.metric, ROWS)], self.rows
        squares, definition = np.square(by_bucket).sum(axis=1), self.table.definition
        if not definition.clustered:
            return rows
        if definition.units_share_buckets:
            # Units that share a bucket by chance add this much to the squares.
            squares = np.maximum(squares - (rows**2 - squares) / (definition.buckets - 1), rows)
        units: Floats = np.nan_to_num(rows**2 / squares)
        return units

    @property
    def independent_sums(self) -> Floats:
        """How many buckets, in effect, a variance between units rests on."""
        by_bucket = self.table.sums[Term(LOGGER, self.metric, ROWS)]
        buckets: Floats = np.nan_to_num(self.rows**2 / np.square(by_bucket).sum(axis=1))
        return buckets

    @property
    def logged_variance(self) -> Floats:
        """Of one row's reward."""
        logged = self.of(LOGGER)
        squares, u = self.table.squares(logged.deviations(logged.estimate)), logged.term(WEIGHT)
        return squares / self.table.product(u, u)

    @property
    def logged_events(self) -> Floats:
        """For clicks, their number; in general, that of the rows which make up the spread."""
        return self.table.effective_size(Term(LOGGER, self.metric, DISTANCE))
