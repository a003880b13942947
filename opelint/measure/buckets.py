"""Adding each row's terms into its bucket: the one thing that is done for every row and policy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from opelint.arrays import Floats, Ints
from opelint.engine.merging import scatter
from opelint.measure.kinds import Kinds

_TERMS_AT_A_TIME = 2**17


class Banded(NamedTuple):
    """Values whose sums are kept apart, band by band."""

    values: Floats
    band: Ints

    @property
    def bands(self) -> int:
        return int(self.band.max(initial=0)) + 1


class Bucketer:
    def __init__(self, kinds: Kinds, bucket: Ints, buckets: int) -> None:
        self._bucket, self._buckets = bucket, buckets
        self._counts = None
        self.policies_at_a_time = 1
        if kinds.kind is not None:
            self._counts = _count_matrix(bucket, buckets, kinds.kind, len(kinds.batch))
            self.policies_at_a_time = max(1, _TERMS_AT_A_TIME // len(kinds.batch))

    def add_up(self, columns: Sequence[Floats | Banded]) -> list[Floats]:
        """Each column's sums per bucket. The more columns at once, the less each costs."""
        if self._counts is None:
            return [self._scatter(column) for column in columns]
        blocks = [_spread(column) if isinstance(column, Banded) else column for column in columns]
        sums = (self._counts @ np.vstack(blocks).T).T.copy()
        parts = np.split(sums, np.cumsum([len(np.atleast_2d(block)) for block in blocks[:-1]]))
        return [
            part.reshape(*block.shape[:-1], -1) for part, block in zip(parts, blocks, strict=True)
        ]

    def _scatter(self, column: Floats | Banded) -> Floats:
        if not isinstance(column, Banded):
            return scatter(self._bucket, column, self._buckets)
        slots, bands = column.band * self._buckets + self._bucket, column.bands
        return scatter(slots, column.values, bands * self._buckets).reshape(bands, self._buckets)


def _spread(column: Banded) -> Floats:
    return np.where(np.arange(column.bands)[:, None] == column.band, column.values, 0.0)


def _count_matrix(bucket: Ints, buckets: int, kind: Ints, kinds: int) -> "scipy.sparse.csr_array":
    """The rows of each kind in each bucket. Sorting one small key is the fastest way to it."""
    bits = kinds.bit_length()
    small = np.promote_types(np.min_scalar_type(buckets << bits), np.uint32)
    keys = bucket.astype(small) << bits | kind.astype(small)
    keys.sort()
    starts = keys.searchsorted(np.arange(buckets + 1, dtype=small) << bits).astype(np.int32)
    indices = (keys & (2**bits - 1)).astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(keys)), indices, starts), shape=(buckets, kinds))
