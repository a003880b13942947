"""Adding up a batch's rows by group, and within each group by bucket."""

from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from opelint.arrays import Floats, Ints
from opelint.caching import cached


class Grouping:
    """A group is the whole log, a segment or a cell. A bucket is a random set of units."""

    def __init__(
        self,
        group: NDArray[np.integer],
        groups: int,
        bucket: NDArray[np.integer] | int = 0,
        buckets: int = 1,
    ) -> None:
        self.group, self.groups, self.bucket, self.buckets = group, groups, bucket, buckets

    def by_bucket(self, values: Floats) -> Floats:
        """The sums, with a row per group and a column per bucket."""
        sums: Floats = self._membership @ values
        return sums.reshape(self.groups, self.buckets)

    def in_order(self, values: Floats) -> Floats:
        """The values with each group's together, as the methods below need them."""
        return values[self._runs[0]]

    def reduce(self, operation: np.ufunc, ordered: Floats) -> Floats:
        """A result per group; 0 for one without rows."""
        _, groups, starts = self._runs
        results = np.zeros(self.groups)
        results[groups] = operation.reduceat(ordered, starts)
        return results

    def dot(self, one: Floats, other: Floats) -> Floats:
        _, groups, starts = self._runs
        results = np.zeros(self.groups)
        for group, start, end in zip(groups, starts, [*starts[1:], len(one)], strict=False):
            results[group] = np.dot(one[start:end], other[start:end])
        return results

    def per_row(self, by_group: Floats) -> Floats:
        """Each row's element; or the only one, which broadcasts."""
        return by_group if len(by_group) == 1 else by_group.take(self.group)

    @cached
    def _membership(self) -> "scipy.sparse.csc_array":
        """Unlike NumPy's ways to add by index, a sparse product lets other threads run."""
        slots = np.multiply(self.group, self.buckets, dtype=np.int32, casting="unsafe")
        np.add(slots, self.bucket, out=slots, casting="unsafe")
        ones, starts = _one_entry_per_row(len(slots))
        shape = self.groups * self.buckets, len(slots)
        return scipy.sparse.csc_array((ones, slots, starts), shape=shape)

    @cached
    def _runs(self) -> tuple[Ints | slice, Ints, Ints]:
        """The order that sorts the rows by group, the groups that occur, and where each starts."""
        order: Ints | slice = slice(None)
        if not is_ascending(self.group):
            order = np.argsort(self.group.astype(np.min_scalar_type(self.groups)), kind="stable")
        starts = self.group[order].searchsorted(np.arange(self.groups + 1, dtype=self.group.dtype))
        groups = np.flatnonzero(np.diff(starts))
        return order, groups, starts.take(groups)


@lru_cache(maxsize=2)
def _one_entry_per_row(rows: int) -> tuple[Floats, NDArray[np.int32]]:
    return np.ones(rows), np.arange(rows + 1, dtype=np.int32)


def is_ascending(values: NDArray[np.integer]) -> bool:
    return not (values[1:] < values[:-1]).any()
