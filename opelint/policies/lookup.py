"""A keyed table in memory, ready to answer for any batch of the log."""

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.caching import cached
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT, Index, pair
from opelint.errors import OpelintError
from opelint.inputs.amounts import AMOUNT
from opelint.inputs.hashing import combine
from opelint.inputs.ids import MISSING, id_labels
from opelint.inputs.keyed import CONDITIONAL
from opelint.policies.expectation import ActionLists, NoPredictionError, Scores
from opelint.policies.numbering import NumberedRows


class Lookup:
    """A *context* is a distinct key, and an *entry* a distinct context and action."""

    def __init__(self, rows: NumberedRows) -> None:
        self.layout, self.names = layout, names = rows.layout, tuple(rows.names)
        self.contexts, self.actions, self._entries = rows.contexts, rows.actions, rows.entries
        self._stored_actions = rows.stored_actions
        self.entry_context, self.entry_action = rows.entry_context, rows.entry_action
        self.values = np.zeros((len(names), len(self.entry_context) + 1))
        """A row per name, and a column per entry with a last one for no entry."""
        self.covers = np.zeros((len(names), len(self.contexts) + 1), dtype=bool)
        self.conditionals = np.zeros_like(self.values) if layout.has_conditional else None
        if self.conditionals is not None:
            for conditionals, own in zip(self.conditionals, rows.by_name, strict=True):
                conditionals[own.entry] = np.nan_to_num(own.frame[CONDITIONAL].to_numpy()).clip(
                    0, 1
                )
        self.amounts = np.zeros_like(self.values) if layout.has_amounts else None
        if self.amounts is not None:
            for amounts, own in zip(self.amounts, rows.by_name, strict=True):
                amounts[own.entry] = np.nan_to_num(own.frame[AMOUNT].to_numpy())
        for values, covers, own in zip(self.values, self.covers, rows.by_name, strict=True):
            values[own.entry] = own.values
            # A policy with a row for every entry has all contexts.
            covers[slice(-1) if isinstance(own.entry, slice) else own.context] = True
            if layout.role == "predictions":
                values[ABSENT] = np.nan
            elif layout.role == "logger":
                values[:] = values > 0
            elif layout.choose:
                # An item without a score is not on offer.
                values[:] = -np.inf
                values[own.entry] = np.where(own.values < np.inf, own.values, -np.inf)
            elif own.out_of_range.any():
                # What is no probability counts as 0, so that sums stay finite.
                values[own.entry] = np.where(own.out_of_range, 0, own.values)

    def action_label(self, action: int) -> str:
        return str(id_labels(self._stored_actions.slice(action, 1)).item())

    def locate(self, batch: Batch) -> tuple[Ints, Ints]:
        """Each row's context, and the entry of its logged action."""
        keys = [batch.codes(key.alias) for key in self.layout.keys]
        context = self.contexts.find(combine(keys, len(batch)))
        if self.layout.keyed_by("event_id"):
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
        self, batch: Batch, context: Ints, scores: Scores, lists: ActionLists, policies: slice
    ) -> tuple[Floats, Ints]:
        """Σ π(a|x)·q(x, a) per policy and distinct case, and the case of each row."""
        case = firsts = np.arange(len(batch))
        states = int(scores.state.max(initial=0)) + 1
        if not self.layout.per_event and states < len(batch):
            cases, case = Index.of(pair(context, scores.state, states))
            firsts = cases.firsts
        context, state = context.take(firsts), scores.state.take(firsts)
        numbers = scores.number(self.actions.keys)
        try:
            return lists.expected(context, state, numbers, scores, policies), case
        except NoPredictionError as missing:
            at, action = missing.args
            raise OpelintError(
                f"{scores.source} has no prediction for action '{self.action_label(action)}' in "
                f"row {batch.row[firsts[at]]:,} of the log. Predict every action that a candidate "
                "can take."
            ) from None

    @cached
    def action_lists(self) -> ActionLists:
        return ActionLists.of(
            len(self.contexts), self.entry_context, self.entry_action, self.values
        )
