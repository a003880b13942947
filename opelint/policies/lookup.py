"""A keyed table in memory, ready to answer for any batch of the log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT, Index, pair
from opelint.errors import OpelintError
from opelint.inputs.hashing import combine
from opelint.inputs.ids import MISSING, id_codes, id_labels
from opelint.inputs.keyed import ACTION, POLICY, Layout, value
from opelint.inputs.scan import ROW
from opelint.policies.expectation import ActionLists, NoPredictionError, Scores


@dataclass
class PolicyRows:
    """The table's rows for one name."""

    name: str
    frame: pl.DataFrame
    context: Ints
    entry: Ints
    values: Floats


class Lookup:
    """A *context* is a distinct key, and an *entry* a distinct context and action."""

    def __init__(self, layout: Layout, names: Sequence[str], frame: pl.DataFrame) -> None:
        self.layout, self.names = layout, tuple(names)
        self.key_codes = {key.alias: id_codes(frame[key.own]) for key in layout.keys}
        self.contexts, context = Index.of(combine(list(self.key_codes.values()), len(frame)))
        action_codes = id_codes(frame[ACTION]) if layout.has_action else np.zeros_like(context)
        self.actions, action = Index.of(action_codes)
        self.action_labels = id_labels(
            frame[ACTION if layout.has_action else ROW][self.actions.firsts]
        )
        # With one entry per context, as in a deterministic policy, they share their numbers.
        self._entries: Index | None = None
        entry = self.entry_rows = self.entry_context = context
        self.entry_action = action
        if len(self.contexts) < len(frame):
            self._entries, entry = Index.of(pair(context, action, len(self.actions)))
            self.entry_rows = self._entries.firsts
            self.entry_context = context.take(self.entry_rows)
            self.entry_action = action.take(self.entry_rows)
        self.policy_rows = list(self._policy_rows(frame, context, entry))
        self.values = np.zeros((len(names), len(self.entry_rows) + 1))
        self.covers = np.zeros((len(names), len(self.contexts) + 1), dtype=bool)
        for values, covers, own in zip(self.values, self.covers, self.policy_rows, strict=True):
            values[own.entry] = own.values
            covers[own.context] = True
        self.covers_all = [bool(covers[:-1].all()) for covers in self.covers]
        self.on_unseen: dict[str, Floats] = {}
        """Per context, the probability of the few most wanted actions that the log lacks."""

    def _policy_rows(self, frame: pl.DataFrame, context: Ints, entry: Ints) -> Iterator[PolicyRows]:
        if not self.layout.stacked or len(self.names) == 1:
            for index, name in enumerate(self.names):
                yield PolicyRows(name, frame, context, entry, frame[value(index)].to_numpy())
            return
        frame = frame.with_columns(context=context, entry=entry)
        for name, rows in zip(self.names, _by_policy(frame, len(self.names)), strict=True):
            columns = (rows[column].to_numpy() for column in ("context", "entry", value(0)))
            yield PolicyRows(name, rows, *columns)

    def locate(self, batch: Batch) -> tuple[Ints, Ints]:
        """Each row's context, and the entry of its logged action."""
        keys = [batch.codes(key.alias) for key in self.layout.keys]
        context = self.contexts.find(combine(keys, len(batch)))
        if any(key.alias == "event_id" for key in self.layout.keys):
            # Rows that lack an event id are not all one event.
            context[batch.codes("event_id") == MISSING] = ABSENT
        return context, self.entry_of(context, self.actions.find(batch.action))

    def entry_of(self, context: Ints, action: Ints) -> Ints:
        """The entries at these context and action numbers, which broadcast."""
        if not self.layout.has_action or not len(self.contexts):
            return context + np.zeros_like(action)
        if self._entries is None:
            return np.where(self.entry_action.take(context) == action, context, ABSENT)
        codes = pair(context, action, len(self.actions))
        return self._entries.find(codes.ravel()).reshape(codes.shape)

    def scores(self, batch: Batch) -> Scores:
        """Read the table as predictions: its value per row and action."""
        context, entry = self.locate(batch)
        values: Floats = self.values[0]

        def predict(state: Ints, action: Ints) -> Floats:
            return values.take(self.entry_of(state, action))

        return Scores(self.layout.source, context, values.take(entry), self.actions.find, predict)

    def expected(
        self, batch: Batch, context: Ints, scores: Scores, policies: slice = slice(None)
    ) -> tuple[Floats, Ints]:
        """Σ π(a|x)·q(x, a) per policy and distinct case, and the case of each row."""
        if not self.layout.has_action:
            return np.zeros((len(self.names), 1)), np.zeros_like(context)
        case = firsts = np.arange(len(batch))
        states = int(scores.state.max(initial=0)) + 1
        if not self.layout.per_event and states < len(batch):
            cases, case = Index.of(pair(context, scores.state, states))
            firsts = cases.firsts
        context, state = context.take(firsts), scores.state.take(firsts)
        numbers = scores.number(self.actions.keys)
        try:
            return self._action_lists.expected(context, state, numbers, scores, policies), case
        except NoPredictionError as missing:
            at, action = missing.args
            raise OpelintError(
                f"{scores.source} has no prediction for action '{self.action_labels[action]}' in "
                f"row {batch.row[firsts[at]]:,} of the log. Predict every action that a candidate "
                "can take."
            ) from None

    def forget_rows(self) -> None:
        """Drop what only the audit needs."""
        self.policy_rows, self.key_codes = [], {}

    @cached_property
    def _action_lists(self) -> ActionLists:
        return ActionLists.of(
            len(self.contexts), self.entry_context, self.entry_action, self.values
        )


def build_lookups(layout: Layout, frame: pl.DataFrame) -> list[Lookup]:
    """One lookup for all of a table's policies, unless each has its own entries for every event."""
    if layout.stacked and frame[POLICY].has_nulls():
        frame = frame.drop_nulls(POLICY)
    if not (layout.stacked and layout.per_event and len(layout.names) > 1):
        return [Lookup(layout, layout.names, frame)]
    own_rows = _by_policy(frame, len(layout.names))
    return [Lookup(layout, [name], rows) for name, rows in zip(layout.names, own_rows, strict=True)]


def _by_policy(frame: pl.DataFrame, policies: int) -> list[pl.DataFrame]:
    parts = frame.partition_by(POLICY, as_dict=True)
    return [parts.get((index,), frame.clear()) for index in range(policies)]
