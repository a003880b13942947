"""Numbering distinct 64-bit codes, and looking them up, a whole array at a time."""

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Ints
from opelint.inputs.ids import GOLDEN

ABSENT = -1
"""The number of a code that is not there. As an index it picks the last element, so tables
that are read by number end with the value that stands for "absent"."""


class Index:
    """A hash table with linear probing that numbers codes in order of first appearance.

    Unlike a join, it is built once and then serves every batch. Codes that lie close together
    are their own slots, and never collide.
    """

    keys: Ints
    """The distinct codes, by number."""
    firsts: Ints
    """Where each first appeared."""

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def of(cls, codes: Ints) -> tuple["Index", Ints]:
        """The index of `codes`, and the number of each."""
        index = cls()
        return index, index._build(codes)

    def find(self, codes: Ints) -> Ints:
        slots = self._slots(codes)
        numbers = self._table.take(slots).astype(np.int64, copy=False)
        if self._direct:
            return numbers
        rows = np.flatnonzero((self.keys.take(numbers) != codes) & (numbers != ABSENT))
        slots = slots.take(rows)
        while len(rows):
            slots = (slots + 1) & (len(self._table) - 1)
            numbers[rows] = found = self._table.take(slots)
            taken = (self.keys.take(found) != codes.take(rows)) & (found != ABSENT)
            rows, slots = rows[taken], slots[taken]
        return numbers

    def _build(self, codes: Ints) -> Ints:
        count = len(codes)
        low, high = (int(codes.min()), int(codes.max())) if count else (0, 0)
        self._low = low
        self._direct = high - low < max(4 * count, 2**16)
        size = high - low + 2 if self._direct else 1 << (2 * count).bit_length()
        self._table: NDArray[np.signedinteger] = np.full(
            size, ABSENT, dtype=np.int64 if size < 2**16 else np.int32
        )
        slots = self._slots(codes)
        # Of several writes to a slot the last stays, so writing backwards keeps the first row.
        self._table[slots[::-1]] = np.arange(count - 1, -1, -1, dtype=self._table.dtype)
        if not self._direct:
            self._resettle(codes, slots)
        if np.count_nonzero(self._table != ABSENT) == count:
            self.keys, self.firsts = codes, np.arange(count)
            return self.firsts
        self.firsts = np.sort(self._table[self._table != ABSENT]).astype(np.int64)
        self.keys = codes.take(self.firsts)
        self._table[slots.take(self.firsts)] = np.arange(len(self.firsts))
        return self._table.take(slots).astype(np.int64, copy=False)

    def _resettle(self, codes: Ints, slots: Ints) -> None:
        """Move each code whose slot went to another one on to the next free slot."""
        rows = np.flatnonzero(codes.take(self._table.take(slots)) != codes)
        while len(rows):
            slots[rows] = wanted = (slots.take(rows) + 1) & (len(self._table) - 1)
            free = np.flatnonzero(self._table.take(wanted) == ABSENT)[::-1]
            self._table[wanted.take(free)] = rows.take(free)
            rows = rows[codes.take(self._table.take(wanted)) != codes.take(rows)]

    def _slots(self, codes: Ints) -> Ints:
        if self._direct:
            # Unsigned, a code below the range wraps above it, and both get the empty last slot.
            slots = (codes - self._low).view(np.uint64)
            np.minimum(slots, np.uint64(len(self._table) - 1), out=slots)
        else:
            slots = codes.view(np.uint64) * GOLDEN
            slots ^= slots >> np.uint64(32)
            slots *= GOLDEN
            slots >>= np.uint64(65 - len(self._table).bit_length())
        return slots.view(np.int64)


def pair(first: Ints, second: Ints, seconds: int) -> Ints:
    """One code for two numbers, either of which may be absent; `seconds` bounds the second."""
    return first * (seconds + 1) + second
