"""The choices of a policy of scores."""

from collections.abc import Iterator

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.caching import cached, remembered
from opelint.engine.batch import Batch
from opelint.engine.events import Slots
from opelint.engine.index import ABSENT, Index
from opelint.policies.choice_rules import rule_for
from opelint.policies.choices import Choices, Located
from opelint.policies.expectation import ActionLists, Scores
from opelint.policies.lookup import Lookup

MAX_ENTRIES = 2**21
"""The most probabilities, of items in slots, that are worked out at a time."""
_BLOCK = 2**19
"""Scores at a time: 4 MB of them."""


class ScoreLists:
    """A table's entries, with those of each context side by side."""

    def __init__(self, lookup: Lookup) -> None:
        self.lengths = np.bincount(lookup.entry_context, minlength=len(lookup.contexts) + 1)
        self.starts = self.lengths.cumsum() - self.lengths
        self.entries = np.argsort(lookup.entry_context, kind="stable")
        self.column = np.zeros(len(self.entries) + 1, dtype=np.int32)
        self.column[self.entries] = np.arange(len(self.entries)) - self.starts.repeat(self.lengths)

    def blocks(self, contexts: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Places in `contexts` with equally many items, and a row of entries for each."""
        lengths = self.lengths.take(contexts)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike, step = np.flatnonzero(lengths == length), max(1, _BLOCK // length)
            for places in np.split(alike, range(step, len(alike), step)):
                starts = self.starts.take(contexts.take(places))
                yield places, self.entries.take(starts[:, None] + np.arange(length))


class Marginals:
    """One policy's probabilities in some contexts: for each, a run of items per slot."""

    def __init__(self, lookup: Lookup, index: int, contexts: Ints, slots: int) -> None:
        lists, rule = (
            remembered(lookup, ScoreLists, ()),
            rule_for(lookup.layout.rule_of(lookup.names[index])),
        )
        self.contexts, _ = Index.of(contexts)
        self.lengths = np.append(lists.lengths.take(contexts), 0).repeat(slots)
        self.starts = self.lengths.cumsum() - self.lengths
        self.values = np.zeros(self.lengths.sum() + 1)
        self._actions = np.zeros(len(self.values) - 1, dtype=np.int32)
        for places, entries in lists.blocks(contexts):
            shares = rule.marginals(lookup.values[index].take(entries), slots)
            at = self.starts[places * slots, None] + np.arange(shares[0].size)
            self.values[at] = shares.reshape(len(places), -1)
            self._actions[at] = np.tile(lookup.entry_action.take(entries), slots)

    @cached
    def action_lists(self) -> ActionLists:
        """Of what has any probability."""
        live = np.flatnonzero(self.values)
        starts = live.searchsorted(self.starts)
        lengths, actions = np.diff(starts, append=len(live)), self._actions.take(live)
        return ActionLists(starts, lengths, actions.astype(np.int64), self.values.take(live)[None])


class RankedChoices(Choices):
    """Over several positions it fills the slate without repeats, unless each has its own scores."""

    def __init__(self, located: Located, index: int, repeats: bool) -> None:
        super().__init__(located, index, repeats)
        lookup = self.lookup
        self._lists = remembered(lookup, ScoreLists, ())
        self._slots = len(located.slots) if lookup.layout.fills_slates else 1
        if len(lookup.entry_context) * self._slots <= MAX_ENTRIES and not lookup.layout.per_event:
            self._marginals = remembered(lookup, _of_all_contexts, (index, self._slots))
        else:
            contexts = Index.of(self.context[self.context != ABSENT])[0].keys
            self._marginals = Marginals(lookup, index, contexts, self._slots)
        known = self._marginals.contexts.find(self.context)
        self._first_slot = known % (len(self._marginals.contexts) + 1) * self._slots

    @cached
    def state(self) -> Ints:
        slot = self.located.slots.of(self.located.batch.position) if self._slots > 1 else 0
        return self._first_slot + slot

    @property
    def probability(self) -> Floats:
        return self._of_entries(self.state, self.entry)

    @cached
    def prefix(self) -> Floats:
        if self._slots == 1:
            return super().prefix
        events, scores = self.located.events, self.lookup.values[self.index]
        entries = events.as_slates(self.entry, ABSENT)
        # A slate with an item that is not on offer, or with one item twice, ends there.
        above = np.tri(self._slots, k=-1, dtype=bool)
        repeated = ((entries[:, :, None] == entries[:, None, :]) & above).any(axis=2)
        possible = np.cumprod((scores.take(entries) > -np.inf) & ~repeated, axis=1)
        shown, found = self._lists.column.take(entries), np.zeros(entries.shape)
        rule = rule_for(self.lookup.layout.rule_of(self.name))
        for places, offered in self._lists.blocks(self.context.take(events.first_rows)):
            columns = np.minimum(shown[places], offered.shape[1] - 1)
            found[places] = rule.prefixes(scores.take(offered), columns)
        return events.as_rows(found * possible)

    def in_slot(self, slot: int) -> Floats:
        if self._slots == 1:
            return super().in_slot(slot)
        return self._of_entries(self._first_slot + slot, self.entry)

    def expected(self, scores: Scores, alone: bool = False) -> Floats:
        lists, batch = self._marginals.action_lists, self.located.batch
        (values,), case = self.lookup.expected(batch, self.state, scores, lists, slice(None))
        expected: Floats = values.take(case)
        return expected

    def of_actions(self, rows: Ints, actions: Ints) -> Floats:
        entries = self.lookup.entry_of(self.context.take(rows), actions)
        return self._of_entries(self.state.take(rows), entries)

    @property
    def listed(self) -> tuple[ActionLists, int]:
        return self._marginals.action_lists, 0

    def _of_entries(self, state: Ints, entry: Ints) -> Floats:
        at = self._marginals.starts.take(state) + self._lists.column.take(entry)
        return self._marginals.values.take(np.where(entry == ABSENT, ABSENT, at))

    def at(self, located: Located) -> Choices:
        return RankedChoices(located, self.index, self._repeats)


def _of_all_contexts(lookup: Lookup, index: int, slots: int) -> Marginals:
    return Marginals(lookup, index, np.arange(len(lookup.contexts)), slots)


def choices_of(lookup: Lookup, batch: Batch, slots: Slots, repeats: bool = True) -> list[Choices]:
    """Of each policy of a table."""
    kind, located = (
        RankedChoices if lookup.layout.choose else Choices,
        Located(lookup, batch, slots),
    )
    return [kind(located, index, repeats) for index in range(len(lookup.names))]
