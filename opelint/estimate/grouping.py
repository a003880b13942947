"""Placing a batch's rows in groups, and within each group in buckets."""

import numpy as np
import scipy

from opelint.arrays import Floats, Ints
from opelint.caching import cached


class Grouping:
    """A group is the whole log, a segment or a cell. A bucket is a random set of units."""

    def __init__(self, group: Ints, groups: int, bucket: Ints, buckets: int) -> None:
        self.group, self.groups, self.bucket, self.buckets = group, groups, bucket, buckets
        rows = len(group)
        slots = (group * buckets + bucket).astype(np.int32)
        self._membership = scipy.sparse.csc_array(
            (np.ones(rows), slots, np.arange(rows + 1, dtype=np.int32)),
            shape=(groups * buckets, rows),
        )

    def by_bucket(self, values: Floats) -> Floats:
        """The sums, with a row per group and a column per bucket."""
        sums: Floats = self._membership @ values
        return sums.reshape(self.groups, self.buckets)

    def in_order(self, values: Floats) -> Floats:
        """The values with each group's together, as `by_group` needs them."""
        return values[self._runs[0]]

    def by_group(self, operation: np.ufunc, ordered: Floats) -> Floats:
        _, groups, starts = self._runs
        results = np.zeros(self.groups)
        results[groups] = operation.reduceat(ordered, starts)
        return results

    @cached
    def _runs(self) -> tuple[Ints | slice, Ints, Ints]:
        """The order that sorts the rows by group, the groups that occur, and where each starts."""
        order: Ints | slice = slice(None)
        if (self.group[1:] < self.group[:-1]).any():
            order = np.argsort(self.group.astype(np.min_scalar_type(self.groups)), kind="stable")
        starts = self.group[order].searchsorted(np.arange(self.groups + 1))
        groups = np.flatnonzero(np.diff(starts))
        return order, groups, starts.take(groups)
