"""Numbering the keys, actions and entries of a keyed table's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats, Ints
from opelint.caching import cached
from opelint.engine.batch import codes_in_role
from opelint.engine.index import Index, pair
from opelint.inputs.hashing import combine
from opelint.inputs.ids import detached, id_codes
from opelint.inputs.keyed import ACTION, POLICY, Layout, value
from opelint.inputs.scan import ROW

SLACK = 1e-6
"""Float32 arithmetic can put a probability this far above 1."""


@dataclass
class PolicyRows:
    """The table's rows for one name, as they were given."""

    name: str
    frame: pl.DataFrame
    context: Ints
    entry: Ints | slice
    """A slice where each row is the entry of its own number, which is faster to index by."""
    values: Floats

    @cached
    def out_of_range(self) -> Bools:
        return ~((self.values >= 0) & (self.values <= 1 + SLACK))


class NumberedRows:
    """What a `Lookup` is built from, and what the audit reads. It is then dropped."""

    def __init__(self, layout: Layout, names: Sequence[str], frame: pl.DataFrame) -> None:
        self.layout, self.names = layout, names
        self.key_codes = {
            key.alias: codes_in_role(frame[key.own], key.alias) for key in layout.keys
        }
        self.contexts, context = Index.of(combine(list(self.key_codes.values()), len(frame)))
        action_codes = id_codes(frame[ACTION]) if layout.has_action else np.zeros_like(context)
        self.actions, action = Index.of(action_codes)
        self.stored_actions = detached(
            frame[ACTION if layout.has_action else ROW].gather(self.actions.firsts)
        )
        # With one entry per context, as in a deterministic policy, they share their numbers.
        self.entries: Index | None = None
        entry = self.entry_rows = self.entry_context = context
        self.entry_action = action
        if len(self.contexts) < len(frame):
            self.entries, entry = Index.of(pair(context, action, len(self.actions)))
            self.entry_rows = self.entries.firsts
        if len(self.entry_rows) < len(frame):
            self.entry_context = context.take(self.entry_rows)
            self.entry_action = action.take(self.entry_rows)
        self.by_name = list(self._by_name(frame, context, entry))

    def _by_name(self, frame: pl.DataFrame, context: Ints, entry: Ints) -> Iterator[PolicyRows]:
        if not self.layout.stacked or len(self.names) == 1:
            own = slice(len(frame)) if len(self.entry_rows) == len(frame) else entry
            for index, name in enumerate(self.names):
                yield PolicyRows(name, frame, context, own, frame[value(index)].to_numpy())
            return
        frame = frame.with_columns(context=context, entry=entry)
        for name, rows in zip(self.names, _by_policy(frame, len(self.names)), strict=True):
            columns = (rows[column].to_numpy() for column in ("context", "entry", value(0)))
            yield PolicyRows(name, rows, *columns)


def number_rows(layout: Layout, frame: pl.DataFrame) -> Iterator[NumberedRows]:
    """All of a table's policies together, unless each has its own entries for every event."""
    if layout.stacked and frame[POLICY].has_nulls():
        frame = frame.drop_nulls(POLICY)
    if layout.stacked and layout.per_event and len(layout.names) > 1:
        for name, rows in zip(layout.names, _by_policy(frame, len(layout.names)), strict=True):
            yield NumberedRows(layout, [name], rows)
    else:
        yield NumberedRows(layout, layout.names, frame)


def _by_policy(frame: pl.DataFrame, policies: int) -> list[pl.DataFrame]:
    parts = frame.partition_by(POLICY, as_dict=True)
    return [parts.get((index,), frame.clear()) for index in range(policies)]
