"""Rows that differ only in their resampling unit are weighed once.

Logs repeat themselves: a few actions, positions, propensities and rewards make a few thousand
*kinds* of row. All arithmetic is done per kind, and only the sums per bucket visit every row.
In a log that does not repeat itself, each row is its own kind.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.index import GLANCE, Index
from opelint.engine.merging import scatter
from opelint.inputs.hashing import GOLDEN

MIN_ROWS = 2**16
REPETITIVE = 0.85
"""Kinds are sought in so many rows, if at most this share of the first ones are distinct."""


class Kinds:
    def __init__(self, rows: Batch, columns: Sequence[str] | None) -> None:
        """Rows are alike if their folds and these columns are; with `None`, none are."""
        self.rows = self.batch = rows
        self.count: Floats | None = None
        self.kind: Ints | None = None
        if columns is None or len(rows) < MIN_ROWS:
            return
        glance = _fingerprints(Batch(rows.frame.head(MIN_ROWS // 2), rows.missing_reward), columns)
        if len(Index.of(glance)[0]) <= REPETITIVE * len(glance):
            kinds, self.kind = Index.of(_fingerprints(rows, columns))
            self.batch = Batch(rows.frame[kinds.firsts], rows.missing_reward)
            self.count = scatter(self.kind, None, len(kinds))

    def per_row(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.kind is None else values.take(self.kind)

    def counted(self, values: Floats) -> Floats:
        """Values that add up to their sum over all rows."""
        return values if self.count is None else values * self.count

    def rows_in(self, wanted: Bools) -> int:
        return int(np.count_nonzero(wanted) if self.count is None else self.count[wanted].sum())

    def first_rows(self, wanted: Bools, most: int) -> Ints:
        """The indices of the first few rows of the wanted kinds."""
        if self.kind is None:
            return np.flatnonzero(wanted)[:most]
        most, reach = min(most, self.rows_in(wanted)), GLANCE
        while len(found := np.flatnonzero(wanted.take(self.kind[:reach]))) < most:
            reach *= 8
        return found[:most]

    def kind_of(self, row: int) -> int:
        return row if self.kind is None else int(self.kind[row])

    def largest(self, values: Floats, keep: int) -> Floats:
        """Values among which are the `keep` largest of all rows."""
        if self.count is None:
            return values
        order = np.argsort(-values)
        needed = order[: np.searchsorted(self.count.take(order).cumsum(), keep) + 1]
        return values.take(needed).repeat(np.minimum(self.count.take(needed), keep).astype(int))


def _fingerprints(batch: Batch, columns: Sequence[str]) -> Ints:
    hashes = (batch.fold + 1).view(np.uint64) * GOLDEN
    for column in columns:
        is_number = batch.frame.schema[column] == pl.Float64
        hashes *= GOLDEN
        hashes ^= hashes >> np.uint64(29)
        hashes += (batch.numbers(column) if is_number else batch.codes(column)).view(np.uint64)
    return hashes.view(np.int64)
