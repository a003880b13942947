"""Resampling buckets: one small matrix product, whatever the size of the log."""

from collections.abc import Iterable

import numpy as np

from opelint.arrays import Floats
from opelint.facts.interval import Interval

_AT_A_TIME = 128
"""The counts of so many resamples take 8 MB."""
_ENDS = np.array([0.025, 0.975])


def resample(rows: Iterable[Floats], resamples: int, seed: int) -> Floats:
    """For each row of sums by bucket: its whole sum, and then each resample's.

    All rows see the same resamples, so any difference between them is paired.
    """
    # Many tau bands are empty, and are not held.
    kept = [row if row.any() else None for row in rows]
    live = [number for number, row in enumerate(kept) if row is not None]
    sums = np.zeros((len(kept), resamples + 1))
    if not live:
        return sums
    matrix = np.array([kept[number] for number in live])
    sums[live, 0], buckets = matrix.sum(axis=1), matrix.shape[1]
    random = np.random.default_rng(seed)
    counts = np.empty((_AT_A_TIME, buckets))
    for start in range(1, resamples + 1, _AT_A_TIME):
        size = min(_AT_A_TIME, resamples + 1 - start)
        draws = random.integers(buckets, size=(size, buckets), dtype=np.uint16)
        for row, drawn in zip(counts, draws, strict=False):
            row[:] = np.bincount(drawn, minlength=buckets)
        sums[live, start : start + size] = matrix @ counts[:size].T
    return sums


def percentile_interval(values: Floats) -> Interval:
    """The statistic itself, which comes first, and the central 95% of its defined resamples."""
    draws = np.sort(values[1:][np.isfinite(values[1:])])
    if not len(draws):
        return Interval(float(values[0]))
    low, high = np.interp(_ENDS * (len(draws) - 1), np.arange(len(draws)), draws)
    return Interval(float(values[0]), float(low), float(high))
