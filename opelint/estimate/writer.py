"""Filling the tables of terms from one batch."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.means import (
    ABOVE,
    BELOW,
    DIFFERENCE,
    DISTANCE,
    EXPOSED,
    IMPORTANCE,
    LOST,
    RAW_WEIGHT,
    RESIDUAL,
    REWARD,
    ROWS,
    WEIGHT,
    WEIGHT_DIFFERENCE,
)
from opelint.estimate.rows import MetricRows, Weighed
from opelint.estimate.setup import BY_PERIOD, WHOLE
from opelint.estimate.terms import LOGGER, Columns, Sums, Term, TermTable

_SIZES = (ABOVE, BELOW, DISTANCE)


class MetricTerms:
    """One metric's terms. The logger's and the baseline's come first, for others to pair with."""

    def __init__(
        self,
        tables: Mapping[str, TermTable],
        values: MetricRows,
        baseline: Weighed | None,
    ) -> None:
        """Without a `baseline`, that is the logger."""
        self._tables, self._values, self._rows = tables, values, values.rows
        rows, centres = values.rows, values.setup.centres
        self._baseline_w = baseline.w if baseline else 1.0
        self._summed = [name for name in tables if name in centres]
        # The whole log's products and extremes are those of its periods; see `with_whole`.
        self._residuals = {
            name: rows.u * values.above(rows.groupings[name].per_row(centres[name]))
            for name in self._summed
            if not (name == WHOLE and BY_PERIOD in tables)
        }
        self._paired: dict[Term, Floats] = {}
        self._paired |= self.add_mean(LOGGER, rows.batch.ones, rows.u)
        if baseline:
            self._paired |= self.add_mean(baseline.name, baseline.w, baseline.weight)
        self.add_sums(LOGGER, {ROWS: values.known})
        distance = rows.u * np.abs(values.above(values.setup.oriented_median))
        for name, residual in self._residuals.items():
            above = np.maximum(residual, 0)
            self._add_sizes(name, {ABOVE: above, BELOW: above - residual, DISTANCE: distance})

    def add_mean(self, policy: str, w: Floats, weight: Floats) -> Columns:
        """`weight` is `w` times the row weight."""
        values, columns = self._values, self._named(policy, self._parts(policy, weight))
        for name, table in self._tables.items():
            grouping = self._rows.groupings[name]
            table.add_sums(grouping, columns)
            if name in self._residuals:
                table.add_products(grouping, columns, self._paired)
                table.add_highest(grouping, columns | self._named(policy, {RAW_WEIGHT: w}))
            if name in self._residuals and not values.setup.is_bounded:
                self._add_extremes(name, policy, {RESIDUAL: w * self._residuals[name]})
        return columns

    def _parts(self, policy: str, weight: Floats) -> dict[str, Floats]:
        """The numerator and the denominator of a policy's mean, by kind."""
        values, rows, weighting = self._values, self._rows, self._rows.setup.weighting
        if weighting.averages_one or values.setup.columns.denominator:
            is_plain = values.denominator is rows.batch.ones
            return {
                WEIGHT: weight if is_plain else weight * values.denominator,
                REWARD: weight * values.x,
            }
        exposed = weight * rows.batch.shared(weighting.exposure)
        return {
            WEIGHT: rows.u * values.denominator,
            REWARD: weight * values.x,
            IMPORTANCE: weight,
            EXPOSED: exposed,
        }

    def add_candidate(self, policy: Weighed) -> None:
        if policy.name != self._rows.setup.baseline:
            self.add_mean(policy.name, policy.w, policy.weight)
        if self._values.known is not self._rows.batch.ones:
            self.add_sums(policy.name, {LOST: policy.weight * (1 - self._values.known)})
        v = policy.w - self._baseline_w
        for name, residual in self._residuals.items():
            self._add_extremes(name, policy.name, {WEIGHT_DIFFERENCE: v, DIFFERENCE: v * residual})

    def add_sums(self, policy: str, kinds: Mapping[str, Floats]) -> None:
        """Further terms, of which nothing but the sums is needed."""
        for name in self._summed:
            self._tables[name].add_sums(self._rows.groupings[name], self._named(policy, kinds))

    def _add_extremes(self, name: str, policy: str, kinds: Mapping[str, Floats]) -> None:
        table, grouping = self._tables[name], self._rows.groupings[name]
        table.add_highest(grouping, self._named(policy, kinds))
        table.add_deepest(grouping, self._named(policy, kinds))

    def _add_sizes(self, name: str, kinds: Mapping[str, Floats]) -> None:
        """Terms of the logger's that need their totals and their squares."""
        table, grouping = self._tables[name], self._rows.groupings[name]
        for term, values in self._named(LOGGER, kinds).items():
            table.add_totals(grouping, {term: values})
            table.add_products(grouping, {term: values}, {})

    def _named(self, policy: str, kinds: Mapping[str, Floats]) -> dict[Term, Floats]:
        metric = self._values.setup.name
        return {Term(policy, metric, kind): values for kind, values in kinds.items()}


def with_whole(tables: dict[str, TermTable]) -> dict[str, TermTable]:
    """The finished tables, in which the whole log has taken what it lacks from its periods."""
    if BY_PERIOD not in tables:
        return tables
    whole, pooled = tables[WHOLE], tables[BY_PERIOD].pooled(slice(None))
    sizes = Sums({term: of for term, of in pooled.sums.items() if term.kind in _SIZES})
    return tables | {WHOLE: whole + replace(pooled, definition=whole.definition, sums=sizes)}
