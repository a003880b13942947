"""Filling the tables of terms from one batch."""

from collections.abc import Mapping

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.means import (
    ABOVE,
    BELOW,
    DIFFERENCE,
    DISTANCE,
    RAW_WEIGHT,
    ROWS,
    WEIGHT_DIFFERENCE,
    mean_columns,
)
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.terms import LOGGER, Term, TermTable


class MetricTerms:
    """One metric's terms. It starts with the logger's, which all others are paired with."""

    def __init__(
        self,
        tables: Mapping[str, TermTable],
        rows: Rows,
        metric: str,
        x: Floats,
        centres: Mapping[str, Floats],
    ) -> None:
        """`centres` has each group's mean of `x`, for the groupings that get intervals."""
        self._tables, self._rows, self._metric, self._x = tables, rows, metric, x
        self._logged = mean_columns(LOGGER, metric, rows.u, x)
        self._residuals = {
            name: rows.u * (x - rows.groupings[name].per_row(centres[name]))
            for name in tables
            if name in centres
        }
        self.add_mean(LOGGER, rows.ones, rows.u)
        self.add_sums(LOGGER, {ROWS: rows.ones})
        for name, residual in self._residuals.items():
            above = np.maximum(residual, 0)
            self._add_sizes(name, {ABOVE: above, BELOW: above - residual})

    def add_mean(self, policy: str, w: Floats, weight: Floats) -> None:
        """`weight` is `w` times the row weight."""
        columns = mean_columns(policy, self._metric, weight, self._x)
        for name, table in self._tables.items():
            grouping = self._rows.groupings[name]
            table.add_sums(grouping, columns)
            if name in self._residuals:
                table.add_products(grouping, columns, self._logged)
                table.add_highest(grouping, columns | self._named(policy, {RAW_WEIGHT: w}))

    def add_candidate(self, policy: Weighed) -> None:
        self.add_mean(policy.name, policy.w, policy.weight)
        for name, residual in self._residuals.items():
            parts = {WEIGHT_DIFFERENCE: policy.v, DIFFERENCE: policy.v * residual}
            table, grouping = self._tables[name], self._rows.groupings[name]
            table.add_highest(grouping, self._named(policy.name, parts))
            table.add_deepest(grouping, self._named(policy.name, parts))

    def add_distance(self, median: float) -> None:
        distance = self._rows.u * np.abs(self._x - median)
        for name in self._residuals:
            self._add_sizes(name, {DISTANCE: distance})

    def add_sums(self, policy: str, kinds: Mapping[str, Floats]) -> None:
        """Further terms, of which nothing but the sums is needed."""
        for name in self._residuals:
            self._tables[name].add_sums(self._rows.groupings[name], self._named(policy, kinds))

    def _add_sizes(self, name: str, kinds: Mapping[str, Floats]) -> None:
        """Terms of the logger's that need their sums and their squares."""
        table, grouping = self._tables[name], self._rows.groupings[name]
        for term, values in self._named(LOGGER, kinds).items():
            table.add_sums(grouping, {term: values})
            table.add_products(grouping, {term: values}, {})

    def _named(self, policy: str, kinds: Mapping[str, Floats]) -> dict[Term, Floats]:
        return {Term(policy, self._metric, kind): values for kind, values in kinds.items()}
