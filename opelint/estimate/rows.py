"""A batch made ready for the second pass, and a policy's weights in it."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opelint.arrays import Floats
from opelint.caching import cached
from opelint.engine.batch import Batch
from opelint.engine.profile import SEGMENT
from opelint.estimate.grouping import Grouping
from opelint.estimate.setup import BY_CELL, BY_SEGMENT, Setup
from opelint.inputs.hashing import GOLDEN
from opelint.policies.expectation import Scores
from opelint.policies.joining import Tables
from opelint.policies.lookup import Choices

_Value = TypeVar("_Value")


class Rows:
    """The usable rows of a batch, in their groups and buckets: what all policies share."""

    def __init__(self, everything: Batch, tables: Tables, setup: Setup) -> None:
        self.everything, self.tables, self.setup = everything, tables, setup
        self.batch = batch = everything.usable()
        self.x: Floats = setup.orientation.apply(batch.reward)
        # Scaled to a mean of 1, row weights change no sample size, and equal ones change nothing.
        self.u = batch.row_weight / setup.mean_row_weight
        self.ones = np.ones(len(batch))
        self.cell = setup.cells.locate(batch.position, batch.action)
        self.bucket = setup.bucket(batch.unit)
        self.groupings = {name: self._grouping(name) for name in setup.definitions}
        self._shared: dict[Callable[[Rows], Any], Any] = {}

    def _grouping(self, name: str) -> Grouping:
        definition, zeros = self.setup.definitions[name], np.zeros_like(self.bucket)
        group, bucket = zeros, self.bucket
        if name == BY_CELL:
            # Rows with one saved propensity share its error, so they share a bucket.
            hashes = self.batch.propensity.view(np.uint64) * GOLDEN >> np.uint64(48)
            group, bucket = self.cell, hashes.view(np.int64) & (definition.buckets - 1)
        elif name == BY_SEGMENT and self.setup.segments:
            group = self.setup.segments.find(self.batch.codes(SEGMENT))
            bucket = bucket % definition.buckets
        return Grouping(group, definition.groups, bucket, definition.buckets)

    @cached
    def scores(self) -> Scores | None:
        """The reward model's predictions."""
        model = self.setup.model or self.tables.predictions
        return model.scores(self.batch) if model and self.tables.policies else None

    @cached
    def context_predictions(self) -> Floats | None:
        """Of the reward, from the features alone."""
        model = self.setup.context_model
        return model.scores(self.batch).logged if model else None

    def shared(self, compute: Callable[["Rows"], _Value]) -> _Value:
        """Something that a diagnostic needs for every policy, computed once."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        found: _Value = self._shared[compute]
        return found


class Weighed:
    """One policy in one batch."""

    def __init__(self, rows: Rows, choices: Choices) -> None:
        self.rows, self.choices, self.name = rows, choices, choices.name
        self.w = rows.setup.weighting.weights(rows.batch, choices)
        self.weight = self.w * rows.u
        self.v = self.w - 1
        """The difference from the baseline's weight."""

    @cached
    def direct(self) -> Floats:
        """The model's value of the policy in each row's context."""
        assert self.rows.scores is not None
        return self.choices.expected(self.rows.batch, self.rows.scores)
