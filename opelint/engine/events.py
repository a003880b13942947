"""The rows of a batch as slates: an event to a row, and a slot to a column."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Floats, Ints
from opelint.caching import cached
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT, Index
from opelint.inputs.ids import MISSING

_NAMED_PLACES = {
    word: place
    for words in (
        "top middle bottom",
        "left center right",
        "left centre right",
        "first second third fourth fifth",
    )
    for place, word in enumerate(words.split())
}


class Slots:
    """A log's positions from the top."""

    def __init__(self, positions: Ints, labels: Sequence[str]) -> None:
        places = [_place(label) for label in labels]
        self.is_ordered = None not in places and len(set(places)) == len(places)
        """Whether their names tell which is above which. If not, they are sorted by name."""
        order = sorted(range(len(labels)), key=lambda at: (places[at] or 0, labels[at]))
        self.labels = [labels[at] for at in order]
        numbers = [places[at] for at in order]
        self.is_complete = self.is_ordered and (
            numbers in (list(range(len(order))), list(range(1, len(order) + 1)))
            or all(label.casefold() in _NAMED_PLACES for label in labels)
        )
        """Whether they are the top ones, with none left out."""
        self.codes = positions.take(order)
        self._index, _ = Index.of(self.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def of(self, positions: Ints) -> Ints:
        """A position that only unusable rows have counts as the first."""
        return np.maximum(self._index.find(positions), 0)


def _place(label: str) -> int | None:
    """Of names such as '2', 'slot_2' and 'middle'."""
    numbers = re.findall(r"^-[0-9]+|[0-9]+", label)
    return int(numbers[0]) if len(numbers) == 1 else _NAMED_PLACES.get(label.casefold())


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
