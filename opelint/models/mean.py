"""The default model, which needs nothing but the Profile's sums."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.cells import Cells
from opelint.errors import OpelintError
from opelint.inputs.log import Log
from opelint.policies.expectation import Scores

IMAGINED_ROWS = 100
"""A cell with this many rows is pulled halfway to the overall mean. A judgement."""


@dataclass
class MeanModel:
    """The mean reward per action and position, shrunk toward the overall mean."""

    cells: Cells
    table: Floats
    """A row per fold, and a column per cell with a last one for unseen cells."""

    @classmethod
    def fit(cls, cells: Cells, rows: int, cross_fit: bool) -> Self:
        """`rows` is how many rows the cells' weights amount to."""
        weight, reward = cells.weight[None], cells.reward[None]
        if cross_fit:
            weight, reward = weight - cells.fold_weight.T, reward - cells.fold_reward.T
        totals = weight.sum(axis=1, keepdims=True)
        overall = reward.sum(axis=1, keepdims=True) / np.where(totals > 0, totals, np.inf)
        imagined = IMAGINED_ROWS * (cells.weight.sum() / max(rows, 1) or 1)
        table = np.hstack([(reward + imagined * overall) / (weight + imagined), overall])
        # Each batch reads a cell's folds side by side, which then takes no copy.
        return cls(cells, np.asfortranarray(table))

    def columns(self, log: Log) -> dict[str, pl.Expr]:
        if len(self.cells) and self.cells.has_positions != ("position" in log.roles):
            raise OpelintError(
                f"the reward model's log and {log.name} must both have positions, or neither."
            )
        return {}

    def scores(self, batch: Batch) -> Scores:
        cells, folds = self.cells, len(self.table)
        fold = batch.fold % folds
        position = cells.positions.find(batch.position)
        by_cell = self.table.T.ravel()

        def at(position: Ints, fold: Ints, action: Ints) -> Floats:
            return by_cell.take(cells.find(position, action) * folds + fold)

        def predict(state: Ints, action: Ints) -> Floats:
            return at(state // folds - 1, state % folds, action)

        logged = at(position, fold, cells.actions.find(batch.action))
        return Scores(
            "the model", (position + 1) * folds + fold, logged, cells.actions.find, predict
        )
