"""The (position, action) pairs that a log holds."""

from functools import cached_property

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import FOLDS, Batch
from opelint.engine.events import Slots
from opelint.engine.index import Index, pair
from opelint.engine.sketches import Tally, scatter
from opelint.inputs.hashing import combine
from opelint.inputs.ids import id_labels


def tally_cells(batch: Batch, weights: Floats) -> Tally:
    """Per cell: the weight in each fold, then the weighted reward in each fold."""
    named = [role for role in ("position", "action") if batch.has(role)]
    cells, cell = Index.of(combine([batch.codes(role) for role in named], len(batch)))
    groups, size = cell * FOLDS + batch.fold, len(cells) * FOLDS
    rewards = batch.reward * weights
    sums = [scatter(groups, values, size).reshape(-1, FOLDS) for values in (weights, rewards)]
    return Tally(
        [batch.position.take(cells.firsts), batch.action.take(cells.firsts)],
        np.hstack(sums),
        pl.DataFrame({role: batch.as_stored(role, cells.firsts) for role in named}),
    )


class Cells:
    """The cells of a whole log, numbered."""

    def __init__(self, tally: Tally) -> None:
        self.positions, self.position = Index.of(tally.keys[0])
        self.actions, self.action = Index.of(tally.keys[1])
        self._cells, _ = Index.of(pair(self.position, self.action, len(self.actions)))
        self._labels = tally.labels
        self.has_positions = "position" in tally.labels.columns
        self.fold_weight, self.fold_reward = tally.sums[:, :FOLDS], tally.sums[:, FOLDS:]
        self.weight: Floats = self.fold_weight.sum(axis=1)
        self.reward: Floats = self.fold_reward.sum(axis=1)

    def __len__(self) -> int:
        return len(self.weight)

    def find(self, position: Ints, action: Ints) -> Ints:
        """The cells at these position and action numbers, which broadcast."""
        codes = pair(position, action, len(self.actions))
        return self._cells.find(codes.ravel()).reshape(codes.shape)

    def locate(self, position_codes: Ints, action_codes: Ints) -> Ints:
        return self.find(self.positions.find(position_codes), self.actions.find(action_codes))

    @cached_property
    def commonest(self) -> Ints:
        """The cells, from the one with most rows down."""
        return np.argsort(-self.weight, kind="stable")

    @cached_property
    def slots(self) -> Slots:
        if not self.has_positions:
            return Slots(self.positions.keys, ["1"] * len(self.positions))
        return Slots(
            self.positions.keys,
            id_labels(self._labels["position"].gather(self.positions.firsts)).to_list(),
        )

    def position_weight(self) -> Floats:
        """For each cell, the weight of all rows at its position."""
        return scatter(self.position, self.weight, len(self.positions)).take(self.position)

    def action_labels(self) -> pl.Series:
        return id_labels(self._labels["action"].gather(self.actions.firsts))

    def labels(self, cell: int) -> tuple[str, str | None]:
        """A cell's action and position, as the log spells them."""
        row = {ids.name: id_labels(ids).item() for ids in self._labels.slice(int(cell), 1)}
        return row["action"], row.get("position")
