"""A batch made ready for the second pass, and a policy's weights in it."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Floats, Ints
from opelint.caching import cached, remembered
from opelint.engine.batch import MAX_MAGNITUDE, Batch
from opelint.engine.grouping import Grouping
from opelint.engine.outcomes import SEGMENT, Outcomes
from opelint.estimate.setup import (
    BY_CELL,
    BY_PERIOD,
    BY_SEGMENT,
    BY_SEGMENT_AND_CELL,
    MetricSetup,
    Setup,
)
from opelint.inputs.hashing import GOLDEN
from opelint.policies.choices import Choices, Decider
from opelint.policies.expectation import Scores
from opelint.policies.joining import Tables
from opelint.policies.logger import LoggedPropensities, Mixture
from opelint.policies.ranking import choices_of

_Value = TypeVar("_Value")


class Rows:
    """Rows of a batch, in their groups and buckets: what all policies share."""

    def __init__(self, everything: Batch, batch: Batch, tables: Tables, setup: Setup) -> None:
        self.everything, self.tables, self.setup = everything, tables, setup
        slots, repeats = setup.cells.slots, not setup.slates.never_repeats
        self.choices = {
            choices.name: choices
            for lookup in tables.policies
            for choices in choices_of(lookup, batch, slots, repeats)
        }
        if setup.propensity_model:
            batch = batch.with_values(
                {}, {"propensity": setup.propensity_model.propensities(batch)}
            )
        self.logged_propensity = batch.propensity
        self.logger: Decider = LoggedPropensities(batch, slots, setup.slates.uniform_ranking)
        if setup.loggers:
            self.logger = Mixture(
                [(share, self.choices[name]) for name, share in setup.loggers.items()]
            )
            # A rule reports the rows that it could not have written.
            rebuilt = self.logger.probability
            batch = batch.with_values(
                {}, {"propensity": np.where(rebuilt > 1 / MAX_MAGNITUDE, rebuilt, 1)}
            )
        self.batch = batch
        # Scaled to a mean of 1, row weights change no sample size, and equal ones change nothing.
        self.u = batch.row_weight / setup.mean_row_weight
        # A cell or a unit that only rows without the reward have shares the first one's place.
        self.cell = np.maximum(setup.cells.locate(batch.position, batch.action), 0)
        self.bucket: NDArray[np.integer] = np.maximum(
            setup.bucket(batch.unit), 0, dtype=np.int32, casting="unsafe"
        )
        self.groupings = {name: self._grouping(name) for name in setup.definitions}

    def _grouping(self, name: str) -> Grouping:
        definition, bucket = self.setup.definitions[name], self.bucket
        group: NDArray[np.integer] = np.zeros(len(bucket), dtype=np.uint8)
        if name == BY_CELL:
            group, bucket = self.cell, self._propensity_hash & (definition.buckets - 1)
        elif name == BY_SEGMENT:
            group, bucket = self._segment, _remainder(bucket, definition.buckets)
        elif name == BY_SEGMENT_AND_CELL:
            group, bucket = (
                self._segment,
                _remainder(self._propensity_hash + self.cell, definition.buckets),
            )
        elif name == BY_PERIOD and self.setup.periods:
            group = self.setup.periods.find(self.batch.codes("timestamp")).astype(np.uint8)
            bucket = _remainder(bucket, definition.buckets)
        return Grouping(group, definition.groups, bucket, definition.buckets)

    @cached
    def _propensity_hash(self) -> Ints:
        return (self.batch.propensity.view(np.uint64) * GOLDEN >> np.uint64(48)).view(np.int64)

    @cached
    def _segment(self) -> Ints:
        assert self.setup.segments is not None
        return self.setup.segments.find(self.batch.codes(SEGMENT))

    @cached
    def scores(self) -> Scores | None:
        """The reward model's predictions."""
        model = self.setup.model or self.tables.predictions
        return model.scores(self.batch) if model and self.setup.judged else None

    @cached
    def context_predictions(self) -> Floats | None:
        """Of the reward, from the features alone."""
        model = self.setup.context_model
        return model.scores(self.batch).logged if model else None

    def under(self, setup: Setup) -> "Rows":
        """The same rows, for another weighting."""
        other = copy(self)
        other.setup = setup
        return other

    def shared(self, compute: Callable[..., _Value], *arguments: Hashable) -> _Value:
        """`compute(self, *arguments)`, which a diagnostic needs for every policy, made once."""
        return remembered(self, compute, arguments)


def _remainder(values: NDArray[np.integer], divisor: int) -> NDArray[np.integer]:
    """NumPy divides by a constant several times faster than it takes `%`."""
    remainder: NDArray[np.integer] = values - values // divisor * divisor
    return remainder


class MetricRows:
    """One metric in one batch."""

    def __init__(self, rows: Rows, setup: MetricSetup) -> None:
        outcomes, orientation = Outcomes(rows.batch, setup.columns), setup.orientation
        self.rows, self.setup, self.known = rows, setup, outcomes.known
        self.numerator, self.denominator = outcomes.numerator, outcomes.denominator
        self.x = self.numerator if orientation.sign > 0 else -self.numerator
        """The oriented numerator."""
        self.x = self.above(orientation.sign * orientation.origin)

    def above(self, level: Floats | float) -> Floats:
        """How far `x` exceeds this much for each unit of the denominator."""
        return self.x - level * self.denominator if np.any(level) else self.x


class Weighed:
    """One policy in one batch."""

    def __init__(self, rows: Rows, choices: Choices) -> None:
        self.rows, self.choices, self.name = rows, choices, choices.name
        share = choices.lookup.layout.own_share
        self.w = (
            choices.probability / share
            if share
            else rows.setup.weighting.weights(rows.batch, choices, rows.logger)
        )
        self.weight = self.w * rows.u

    @cached
    def direct(self) -> Floats:
        """The model's value of the policy in each row's context."""
        assert self.rows.scores is not None
        return self.choices.expected(self.rows.scores)
