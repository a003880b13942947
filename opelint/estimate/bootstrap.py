"""Resampling buckets: one small matrix product, whatever the size of the log."""

from collections.abc import Sequence

import numpy as np

from opelint.arrays import Floats
from opelint.facts.interval import Interval

_AT_A_TIME = 128
_ENDS = np.array([0.025, 0.975])


def resample(blocks: Sequence[Floats], resamples: int, seed: int) -> list[Floats]:
    """Replace each block's last axis, of buckets, by the whole sum and then each resample's.

    All blocks see the same resamples, so any difference between them is paired.
    """
    matrix = np.vstack(blocks)
    buckets = matrix.shape[1]
    sums = np.zeros((len(matrix), resamples + 1))
    sums[:, 0] = matrix.sum(axis=1)
    # Some tau bands are empty.
    live = np.flatnonzero(matrix.any(axis=1))
    matrix = matrix[live]
    random = np.random.default_rng(seed)
    counts = np.empty((_AT_A_TIME, buckets))
    for start in range(1, resamples + 1 if buckets else 0, _AT_A_TIME):
        size = min(_AT_A_TIME, resamples + 1 - start)
        draws = random.integers(buckets, size=(size, buckets), dtype=np.uint16)
        for row, drawn in zip(counts, draws, strict=False):
            row[:] = np.bincount(drawn, minlength=buckets)
        sums[live, start : start + size] = matrix @ counts[:size].T
    ends = np.cumsum([len(np.atleast_2d(block)) for block in blocks])
    parts = np.split(sums, ends[:-1])
    return [part if block.ndim > 1 else part[0] for part, block in zip(parts, blocks, strict=True)]


def percentile_interval(values: Floats) -> Interval:
    """The statistic itself, which comes first, and the central 95% of its defined resamples."""
    draws = np.sort(values[1:][np.isfinite(values[1:])])
    if not len(draws):
        return Interval(float(values[0]))
    low, high = np.interp(_ENDS * (len(draws) - 1), np.arange(len(draws)), draws)
    return Interval(float(values[0]), float(low), float(high))
