"""What a policy would do in the rows of a batch."""

from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.events import Events, Slots, events_of
from opelint.inputs.implied import BUILT_IN
from opelint.inputs.scan import ROW
from opelint.policies.expectation import ActionLists, Scores
from opelint.policies.lookup import Lookup

_Expectations = dict[Scores, tuple[Floats, Ints]]


class Decider(Protocol):
    """A candidate or the logger, as far as a weighting needs to know it."""

    @property
    def probability(self) -> Floats:
        """Of each row's logged action in its slot."""

    @property
    def prefix(self) -> Floats:
        """Of the logged actions of each row's slot and of all slots above it, together."""

    def in_slot(self, slot: int) -> Floats:
        """Of each row's logged action, in this slot of its event instead."""


@dataclass(eq=False)
class Located:
    """A batch's place in one table, which all of its policies share."""

    lookup: Lookup
    batch: Batch
    slots: Slots
    expectations: _Expectations = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.context, self.entry = self.lookup.locate(self.batch)

    @property
    def events(self) -> Events:
        return self.batch.shared(events_of, self.slots)


class Choices:
    """Of a table of probabilities."""

    def __init__(self, located: Located, index: int, repeats: bool) -> None:
        """`repeats` says whether the log shows that a slate can hold an item twice."""
        self.located, self.index, self._repeats = located, index, repeats
        self.lookup, self.context, self.entry = located.lookup, located.context, located.entry
        self.name = located.lookup.names[index]

    @property
    def probability(self) -> Floats:
        values: Floats = self.lookup.values[self.index]
        return values.take(self.entry)

    @property
    def prefix(self) -> Floats:
        """Unless the table says more, slots are filled independently, as a fixed slate's are."""
        events, steps = self.located.events, self.probability
        if self.lookup.conditionals is not None:
            steps = self.lookup.conditionals[self.index].take(self.entry)
        elif self.lookup.layout.form == BUILT_IN and not self._repeats:
            steps = without_replacement(steps, events.slot)
        return events.product_from_top(steps)

    def in_slot(self, slot: int) -> Floats:
        located, layout = self.located, self.lookup.layout
        moved = {"position": np.full(len(located.batch), located.slots.codes[slot])}
        if layout.keyed_by(ROW):
            moved[ROW] = located.events.as_slates(located.batch.row, 0)[located.events.event, slot]
        elsewhere = Located(self.lookup, located.batch.with_values(moved, {}), located.slots)
        return self.at(elsewhere).probability

    def expected(self, scores: Scores, alone: bool = False) -> Floats:
        """Σ π(a|x)·q(x, a) in each row. Say `alone` if no other policy will use these scores."""
        located, lists = self.located, self.lookup.action_lists
        compute = partial(self.lookup.expected, located.batch, self.context, scores, lists)
        if alone:
            (values,), case = compute(slice(self.index, self.index + 1))
        else:
            if scores not in located.expectations:
                located.expectations[scores] = compute(slice(None))
            by_policy, case = located.expectations[scores]
            values = by_policy[self.index]
        expected: Floats = values.take(case)
        return expected

    def of_actions(self, rows: Ints, actions: Ints) -> Floats:
        """The probabilities of these action numbers in these rows' slots, which broadcast."""
        values: Floats = self.lookup.values[self.index]
        return values.take(self.lookup.entry_of(self.context.take(rows), actions))

    @property
    def state(self) -> Ints:
        """Rows in one state have the same probabilities."""
        return self.context

    @property
    def listed(self) -> tuple[ActionLists, int]:
        """Each state's actions, and which row of their probabilities is this policy's."""
        return self.lookup.action_lists, self.index

    def at(self, located: Located) -> "Choices":
        return Choices(located, self.index, self._repeats)


def without_replacement(uniform: Floats, slot: Ints) -> Floats:
    """From a probability of 1/K to 1/(K − slot)."""
    steps: Floats = uniform / np.maximum(
        1 - slot * uniform, np.maximum(uniform, np.finfo(float).tiny)
    )
    return steps
