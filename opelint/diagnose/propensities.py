"""Whether actions occur as often as their propensities say."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.diagnose.e_values import log_e_value
from opelint.engine.batch import FOLDS
from opelint.engine.cells import Cells
from opelint.engine.grouping import Grouping
from opelint.engine.index import Index
from opelint.estimate.means import ROWS, WEIGHT, WeightedMean
from opelint.estimate.rows import Rows
from opelint.estimate.terms import LOGGER
from opelint.facts.log import CellEvidence
from opelint.merging import Mergeable
from opelint.tolerances import PROPENSITY_TOLERANCE

TESTED_CELLS = 512
MIN_EXPECTED_ROWS = 30
GROUPS_PER_FOLD = 128
"""Frequencies are kept for the commonest cells, in this many groups of each fold's units."""


@dataclass(frozen=True)
class CellExcess:
    """How much more often the tested cells occur than their propensities say."""

    cells: Ints
    expected_rows: Floats
    by_group: Floats
    """A row per cell and a column per group of units, which add up to the relative excess."""
    error: Floats

    @property
    def mean(self) -> Floats:
        mean: Floats = self.by_group.sum(axis=1)
        return mean

    @property
    def common(self) -> float:
        """An excess that all cells share, as when 1/8 is saved as 0.12; 0 for a shortfall."""
        return max(
            0.0, float(np.nan_to_num(self.mean @ self.expected_rows / self.expected_rows.sum()))
        )


@dataclass
class Frequencies(Mergeable):
    """A row per tested cell, or per position of one, and a column per group of units."""

    inverse_propensity: Floats
    position_rows: Floats
    position_weight: Floats
    all_inverse_propensities: float
    rows: int

    @classmethod
    def gather(cls, rows: Rows) -> Self:
        cells = rows.setup.cells
        bucket = rows.batch.fold * GROUPS_PER_FOLD + (rows.bucket & (GROUPS_PER_FOLD - 1))
        tested, inverse = cells.commonest[:TESTED_CELLS], rows.u / rows.batch.propensity

        def sums(wanted: Ints, keys: Ints, *columns: Floats) -> list[Floats]:
            # What is not tested falls into a spare first group.
            index, _ = Index.of(wanted)
            grouping = Grouping(
                index.find(keys) + 1, len(index) + 1, bucket, FOLDS * GROUPS_PER_FOLD
            )
            return [grouping.by_bucket(column)[1:] for column in columns]

        (by_cell,) = sums(tested, rows.cell, inverse)
        positions = cells.position.take(tested), cells.position.take(rows.cell)
        position_rows, position_weight = sums(*positions, rows.batch.ones, rows.u)
        return cls(by_cell, position_rows, position_weight, float(inverse.sum()), len(inverse))

    def excess(self, cells: Cells) -> CellExcess:
        tested = cells.commonest[:TESTED_CELLS]
        weight = self.position_weight[Index.of(cells.position.take(tested))[1]]
        total = weight.sum(axis=1, keepdims=True)
        ratio = self.inverse_propensity.sum(axis=1, keepdims=True) / total
        error = np.linalg.norm((self.inverse_propensity - ratio * weight) / total, axis=1)
        by_group = (self.inverse_propensity - weight) / total
        # A cell that was among the commonest by luck would seem too frequent.
        expected = cells.weight[tested] / ratio[:, 0]
        untested = cells.weight[cells.commonest[TESTED_CELLS : TESTED_CELLS + 1]].sum()
        row_weight = cells.weight.sum() / max(self.rows, 1)
        fair = (expected > 2 * untested) & (expected > MIN_EXPECTED_ROWS * row_weight) & (error > 0)
        return CellExcess(tested[fair], expected[fair], by_group[fair], error[fair])

    def _all_cells(self, cells: Cells) -> float:
        """The mean of 1/propensity estimates the actions at a position, seen or not."""
        actions = self.all_inverse_propensities / max(self.rows, 1)
        return max(len(cells), len(cells.positions) * actions)

    def test(self, cells: Cells, max_row_weight: float) -> CellEvidence:
        """Each action's `[shown] / propensity` must average at most 1 at each position."""
        tested = cells.commonest[:TESTED_CELLS]
        if not len(tested):
            return CellEvidence(-math.inf)
        _, position = Index.of(cells.position.take(tested))
        weight, counts = self.position_weight[position], self.position_rows[position]
        by_cell = _excess(self.inverse_propensity, weight, counts, max_row_weight)
        evidence = np.array([log_e_value(cell) for cell in by_cell])
        excess = self.inverse_propensity.sum(axis=1) / weight.sum(axis=1)
        worst = int(evidence.argmax())
        return CellEvidence(
            float(np.logaddexp.reduce(evidence)) - math.log(self._all_cells(cells)),
            *cells.labels(tested[worst]),
            excess=float(excess[worst]),
            share_in_excess=float(cells.weight[tested][excess > 1.1].sum() / cells.weight.sum()),
        )


def excess_weight_evidence(mean: WeightedMean, max_row_weight: float) -> float:
    """The log of the e-value against "this policy's weights average at most 1"."""
    logged = mean.of(LOGGER)
    terms = mean.term(WEIGHT), logged.term(WEIGHT), logged.term(ROWS)
    weight, total, rows = (mean.table.sums[term][0] for term in terms)
    return log_e_value(_excess(weight, total, rows, max_row_weight))


def _excess(weighted: Floats, total: Floats, rows: Floats, max_row_weight: float) -> Floats:
    """Each bucket's mean of `u·(w/1.02 − 1)`, scaled so that it cannot fall below −1."""
    return (weighted / (1 + PROPENSITY_TOLERANCE) - total) / (max_row_weight * np.maximum(rows, 1))
