"""The logger as a policy: by its logged propensities, or by its own tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.caching import cached
from opelint.engine.batch import Batch
from opelint.engine.events import Slots, events_of
from opelint.engine.index import ABSENT, Index
from opelint.inputs.hashing import combine
from opelint.policies.choices import Choices, without_replacement
from opelint.policies.expectation import Scores


@dataclass
class LoggedPropensities:
    batch: Batch
    slots: Slots
    uniform_ranking: bool
    """Whether every slate without repeats was as likely as any other."""

    @property
    def probability(self) -> Floats:
        return self.batch.propensity

    @cached
    def prefix(self) -> Floats:
        batch, events = self.batch, self.batch.shared(events_of, self.slots)
        steps = batch.propensity
        if batch.has("conditional_propensity"):
            steps = batch.numbers("conditional_propensity")
        elif self.uniform_ranking:
            steps = without_replacement(steps, events.slot)
        return events.product_from_top(steps)

    def in_slot(self, slot: int) -> Floats:
        """Known only for a fixed ranker, whose propensities are 1, and for a uniform logger."""
        elsewhere = self.slots.of(self.batch.position) != slot
        return np.where((self.probability == 1) & elsewhere, 0, self.probability)


@dataclass
class Mixture:
    """Each event was given to one of several policies, with these shares."""

    parts: Sequence[tuple[float, Choices]]

    @cached
    def probability(self) -> Floats:
        return self._mixed(lambda choices: choices.probability)

    @cached
    def prefix(self) -> Floats:
        return self._mixed(lambda choices: choices.prefix)

    def in_slot(self, slot: int) -> Floats:
        return self._mixed(lambda choices: choices.in_slot(slot))

    def possible_actions(self) -> Scores | None:
        """As a model that predicts 1 for each action that any part could have taken."""
        parts = [choices for _, choices in self.parts]
        if not all(choices.lookup.layout.has_action for choices in parts):
            return None
        states, state = Index.of(combine([each.state for each in parts], len(parts[0].state)))
        actions, _ = Index.of(np.concatenate([each.lookup.actions.keys for each in parts]))
        own_numbers = [np.append(each.lookup.actions.find(actions.keys), ABSENT) for each in parts]

        def predict(state: Ints, action: Ints) -> Floats:
            rows = states.firsts.take(state)
            found = zip(parts, own_numbers, strict=True)
            total = sum(
                choices.of_actions(rows, numbers.take(action)) for choices, numbers in found
            )
            return np.greater(total, 0).astype(np.float64)

        return Scores("the logger", state, np.ones(len(state)), actions.find, predict)

    def _mixed(self, of: Callable[[Choices], Floats]) -> Floats:
        mixed: Floats = np.sum([share * of(choices) for share, choices in self.parts], axis=0)
        return mixed
