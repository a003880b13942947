"""The rows of a batch as slates: an event to a row, and a slot to a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Floats, Ints
from opelint.caching import cached
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT, Index
from opelint.inputs.ids import MISSING


class Slots:
    """A log's positions from the top: by number, or else in the order in which they first occur."""

    def __init__(self, positions: Ints) -> None:
        are_numbers = np.abs(positions).max(initial=0) < 2**31
        self.codes = np.sort(positions) if are_numbers else positions
        self._index, _ = Index.of(self.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def of(self, positions: Ints) -> Ints:
        """A position that only unusable rows have counts as the first."""
        return np.maximum(self._index.find(positions), 0)


class Events:
    def __init__(self, event_ids: Ints, slot: Ints, slots: int) -> None:
        """A row without an event id is an event of its own."""
        anonymous = event_ids == MISSING
        if anonymous.any():
            event_ids = np.where(anonymous, MISSING + np.arange(len(slot)), event_ids)
        events, self.event = Index.of(event_ids)
        self.slot, self.first_rows = slot, events.firsts
        self.row_at = np.full((len(events), slots), ABSENT)
        self.row_at[self.event, slot] = np.arange(len(slot))

    def as_slates(self, values: NDArray[Any], absent: float) -> NDArray[Any]:
        return np.where(self.row_at == ABSENT, absent, values.take(self.row_at))

    def as_rows(self, slates: Floats) -> Floats:
        return slates[self.event, self.slot]

    def product_from_top(self, values: Floats) -> Floats:
        return self.as_rows(self.as_slates(values, 1.0).cumprod(axis=1))

    @cached
    def unbroken(self) -> Ints:
        """For each row, how many slots its event has from the top without a gap."""
        lengths: Ints = np.cumprod(self.row_at != ABSENT, axis=1).sum(axis=1)
        return lengths.take(self.event)


def events_of(batch: Batch, slots: Slots) -> Events:
    ids = batch.codes("event_id") if batch.has("event_id") else batch.row
    return Events(ids, slots.of(batch.position), len(slots))
