"""What weighing by group misses: the differences between the actions of one group.

Per-action weights are unbiased, so the mean of `(w − w_g)·(r − group mean)` is what the grouped
estimate lacks. With a reward model, its prediction takes the place of the group's mean.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtri

from opelint.arrays import Floats
from opelint.estimate.doubly_robust import doubly_robust_metric
from opelint.estimate.means import DISTANCE, WeightedMean
from opelint.estimate.rows import MetricRows, Rows, Weighed
from opelint.estimate.terms import LOGGER, Term, TermTable
from opelint.estimate.value import ALPHA, Allowance
from opelint.facts.groups import GroupTest
from opelint.merging import Mergeable
from opelint.weighting.base import Pooling, ratio

MISSED, GAP = "missed by groups", "weight within groups"
"""`u·(w − w_g)` times the residual, and alone."""
UNTESTED_BIAS = 0.25
"""Where the log can neither show a bias nor rule it out, this share of the value is allowed for. A
judgement: with no cap, grouping would gain nothing over weights per action."""
SHOWN_ERRORS = 3
"""The three-sigma convention."""
MIN_EVENTS = 5
"""Actions with fewer expected events are tested as one, since χ² does not hold for them. The usual
rule of thumb."""
UNSHOWN_DEVIATIONS = 3
"""Choices that no row shows are taken to earn within so many mean deviations. A judgement: the log
cannot bound them."""


def add_group_terms(tables: Mapping[str, TermTable], policy: Weighed, values: MetricRows) -> None:
    rows, metric = policy.rows, values.setup
    if (pooling := rows.setup.weighting.pooling) is None:
        return
    by_action = ratio(policy.choices.probability, rows.logger.probability)
    differs = ~np.isclose(by_action, policy.w, atol=0) & (
        not policy.choices.lookup.layout.own_share
    )
    gap = rows.u * (by_action - policy.w) * differs
    oriented, is_reward = metric.orientation.apply, metric.name == rows.setup.reward.name
    for name in tables.keys() & metric.centres.keys():
        grouping = rows.groupings[name]
        # The gap averages 0 in every group, so any centre is unbiased; the group's is tightest.
        centre = (
            oriented(pooling.means.take(pooling.of_cell.take(rows.cell)))
            if is_reward and not metric.columns.denominator
            else grouping.per_row(metric.centres[name])
        )
        columns = {
            Term(policy.name, metric.name, GAP): gap * values.denominator,
            Term(policy.name, metric.name, MISSED): gap * values.above(centre),
        }
        if is_reward and rows.setup.weighting.uses_model and rows.setup.uses_model and rows.scores:
            residual = values.x - oriented(rows.scores.logged)
            columns[Term(policy.name, doubly_robust_metric(""), MISSED)] = gap * residual
        for term, column in columns.items():
            tables[name].add_sums(grouping, {term: column})
            tables[name].add_products(grouping, {term: column}, {})


class Shortfall:
    """The true oriented value minus the grouped estimate. Each array has an element per group."""

    def __init__(self, mean: WeightedMean, with_model: bool = False) -> None:
        table, logged, gap = mean.table, mean.of(LOGGER), mean.term(GAP)
        term = Term(mean.policy, doubly_robust_metric("") if with_model else mean.metric, MISSED)
        self.estimate = table.total(term) / mean.weight
        # A few heavy rows that all lack a reward would understate their own variance.
        pooled = table.product(gap, gap) * logged.logged_variance
        self.error = np.sqrt(np.fmax(table.variance([(1.0, term)]), pooled)) / mean.weight
        spread = table.total(logged.term(DISTANCE)) / logged.weight
        self._size = np.fmax(np.abs(mean.estimate), spread)
        # Choices that no row happens to show add nothing to the variance either.
        unshown = np.clip(-table.total(gap) / mean.weight, 0, 1)
        reach = -ndtri(ALPHA) * self.error + unshown * np.fmin(
            self._size, UNSHOWN_DEVIATIONS * spread
        )
        self.low, self.high = self.estimate - reach, self.estimate + reach

    @property
    def z(self) -> Floats:
        return ratio(np.abs(self.estimate), self.error)

    def allowance(self, actions_differ: bool) -> Allowance:
        """All of its interval once the log speaks against the groups; until then, up to a cap."""
        is_refuted = actions_differ | (self.z > SHOWN_ERRORS)
        cap = np.where(is_refuted, np.inf, UNTESTED_BIAS * self._size)
        return Allowance(*(np.nan_to_num(np.clip(end, 0, cap)) for end in (-self.low, self.high)))


@dataclass
class WithinGroups(Mergeable):
    """Rows and rewards per cell, and squared rewards per group, all about the group's mean."""

    rows: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def gather(cls, rows: Rows) -> Self | None:
        if (pooling := rows.setup.weighting.pooling) is None:
            return None
        pool, cells = pooling.of_cell.take(rows.cell), len(pooling.of_cell)
        residual = rows.batch.reward - pooling.means.take(pool)
        return cls(
            np.bincount(rows.cell, minlength=cells).astype(float),
            np.bincount(rows.cell, residual, cells).astype(float),
            np.bincount(pool, residual**2, len(pooling.means)).astype(float),
        )

    def test(self, pooling: Pooling, logged: WeightedMean) -> GroupTest:
        """For clicks it is Pearson's χ², summed over the groups."""
        pool, pools = pooling.of_cell, len(self.squares)
        alone = self.rows * (logged.logged_events / logged.rows).item() >= MIN_EVENTS

        def total(values: Floats) -> Floats:
            return np.bincount(pool, values, pools).astype(float)

        rows, sums, rest = total(self.rows), total(self.sums), total(self.rows * ~alone)
        of_mean = ratio(sums**2, rows)
        between = total(alone * ratio(self.sums**2, self.rows)) - of_mean
        between += ratio(total(self.sums * ~alone) ** 2, rest)
        variance = ratio(self.squares - of_mean, rows)
        varies = variance > 1e-12 * logged.logged_variance.item()
        degrees = int((total(alone.astype(float)) + (rest > 0) - 1)[varies].sum())
        chi2 = float(ratio(between, variance)[varies].sum() / logged.design_effect.item())
        return GroupTest(chi2, degrees, float(chdtrc(degrees, max(chi2, 0))) if degrees else 1.0)
