"""Numbering distinct 64-bit codes, and looking them up, a whole array at a time."""

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Ints
from opelint.inputs.hashing import GOLDEN, runs_of

ABSENT = -1
"""The number of a code that is not there. As an index it picks the last element, so tables
that are read by number end with the value that stands for "absent"."""
GLANCE = 2**13
"""How many rows show whether an array repeats itself."""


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
        if runs := runs_of(codes):
            starts, lengths = runs
            index, numbers = cls.of(codes.take(starts))
            index.firsts = starts.take(index.firsts)
            return index, numbers.repeat(lengths)
        index = cls()
        if len(codes) > 4 * GLANCE:
            index._build(codes[:GLANCE])
            if len(index) < GLANCE / 2:
                return index._extended(codes)
        return index, index._build(codes)

    def find(self, codes: Ints) -> Ints:
        slots = self._slots(codes)
        numbers = self._table.take(slots, mode="clip").astype(np.int64, copy=False)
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

    def _extended(self, codes: Ints) -> tuple["Index", Ints]:
        """Most of `codes` are known already, and finding them is cheaper than placing them."""
        numbers = self.find(codes)
        new = np.flatnonzero(numbers == ABSENT)
        if not len(new):
            return self, numbers
        index, renumbered = Index(), np.concatenate([self.firsts, new])
        numbers[renumbered] = index._build(codes.take(renumbered))
        index.firsts = renumbered.take(index.firsts)
        return index, numbers

    def _build(self, codes: Ints) -> Ints:
        count = len(codes)
        self._direct = _is_dense(codes)
        size = 1 << max(2 * count, min(16 * count, 2**17)).bit_length()
        if self._direct:
            # There is an empty slot at each end, for the codes beyond it.
            self._below = codes.min(keepdims=True) - 1 if count else 0
            size = int((codes - self._below).max(initial=0)) + 2
        self._table: NDArray[np.signedinteger] = np.full(
            size, ABSENT, dtype=np.int64 if size < 2**16 else np.int32
        )
        slots = self._slots(codes)
        # Of several writes to a slot the last stays, so writing backwards keeps the first row.
        rows = np.arange(count, dtype=self._table.dtype)
        self._table[slots[::-1]] = rows[::-1]
        if not self._direct:
            self._resettle(codes, slots, np.flatnonzero(self._table.take(slots) != rows))
        if np.count_nonzero(self._table != ABSENT) == count:
            self.keys, self.firsts = codes, np.arange(count)
            return self.firsts
        self.firsts = np.sort(self._table[self._table != ABSENT]).astype(np.int64)
        self.keys = codes.take(self.firsts)
        self._table[slots.take(self.firsts)] = np.arange(len(self.firsts))
        return self._table.take(slots).astype(np.int64, copy=False)

    def _resettle(self, codes: Ints, slots: Ints, rows: Ints) -> None:
        """Of these rows, move each whose slot went to another code on to the next free one."""
        rows = rows[codes.take(self._table.take(slots.take(rows))) != codes.take(rows)]
        while len(rows):
            slots[rows] = wanted = (slots.take(rows) + 1) & (len(self._table) - 1)
            free = np.flatnonzero(self._table.take(wanted) == ABSENT)[::-1]
            self._table[wanted.take(free)] = rows.take(free)
            rows = rows[codes.take(self._table.take(wanted)) != codes.take(rows)]

    def _slots(self, codes: Ints) -> Ints:
        if self._direct:
            return codes - self._below
        slots = codes.view(np.uint64) * GOLDEN
        slots ^= slots >> np.uint64(32)
        slots *= GOLDEN
        slots >>= np.uint64(65 - len(self._table).bit_length())
        return slots.view(np.int64)


def _is_dense(codes: Ints) -> bool:
    return not len(codes) or int(codes.max()) - int(codes.min()) < max(4 * len(codes), 2**16)


def pair(first: Ints, second: Ints, seconds: int) -> Ints:
    """One code for two numbers, either of which may be absent; `seconds` bounds the second."""
    return first * (seconds + 1) + second
