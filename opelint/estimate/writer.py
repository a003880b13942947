"""Filling the tables of terms from one batch."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.grouping import Grouping
from opelint.estimate.means import DISTANCE, RAW_WEIGHT, ROWS, mean_columns
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.setup import BY_CELL, GOAL
from opelint.estimate.terms import LOGGER, Columns, Term, TermTable


class TermWriter:
    """It starts with the logger's own terms, which every other policy's are paired with."""

    def __init__(self, tables: Mapping[str, TermTable], rows: Rows) -> None:
        self._tables, self._rows = tables, rows
        self._logged = mean_columns(LOGGER, GOAL, rows.u, rows.x)
        self._compared = [name for name in tables if name != BY_CELL]
        ones = np.ones(len(rows.u))
        distance = {
            Term(LOGGER, GOAL, DISTANCE): rows.u * np.abs(rows.x - rows.setup.oriented_median)
        }
        self._add_columns(self._logged, LOGGER, ones, tables)
        for table, grouping in self._each(self._compared):
            table.add_sums(grouping, distance | {Term(LOGGER, GOAL, ROWS): ones})
            table.add_products(grouping, distance, {})

    def add_mean(self, policy: str, w: Floats, weight: Floats, groupings: Iterable[str]) -> None:
        self._add_columns(mean_columns(policy, GOAL, weight, self._rows.x), policy, w, groupings)

    def add_candidate(self, policy: Weighed, counts: Mapping[str, Floats]) -> None:
        """`counts` are further terms, by kind, of which only the sums are needed."""
        self.add_mean(policy.name, policy.w, policy.weight, self._tables)
        columns = {Term(policy.name, GOAL, kind): values for kind, values in counts.items()}
        for table, grouping in self._each(self._compared):
            table.add_sums(grouping, columns)

    def _add_columns(self, columns: Columns, policy: str, w: Floats, names: Iterable[str]) -> None:
        for table, grouping in self._each(names):
            table.add_sums(grouping, columns)
        for table, grouping in self._each(name for name in names if name != BY_CELL):
            table.add_products(grouping, columns, self._logged)
            table.add_extremes(grouping, {**columns, Term(policy, GOAL, RAW_WEIGHT): w})

    def _each(self, names: Iterable[str]) -> Iterator[tuple[TermTable, Grouping]]:
        return ((self._tables[name], self._rows.groupings[name]) for name in names)
