"""The distribution of a candidate's importance weights."""

import math

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose.overlap import effective_size
from opelint.engine.bins import WEIGHT_BINS, Bins
from opelint.estimate.tails import pareto_k
from opelint.facts.results import Bin, WeightedRow, Weights
from opelint.measure.policy_sums import PolicySums


def describe_weights(policy: PolicySums, rows: int, tail: int) -> Weights:
    sums, largest = policy.sums, np.sort(policy.largest.values)
    mean = sums.w / np.float64(rows)
    heaviest = [
        WeightedRow(heavy.row, heavy.weight, heavy.propensity, float(heavy.weight / sums.w))
        for heavy in policy.heaviest
        if heavy.weight > 0
    ]
    zeros, counts = policy.weight_counts[0], np.append(0, policy.weight_counts[1:])
    return Weights(
        mean=float(mean),
        std=float(np.sqrt(np.maximum(sums.ww / rows - mean**2, 0))),
        p99=_p99(largest, policy.weight_counts, rows),
        max=float(sums.max_w),
        ess=float(effective_size(sums)),
        pareto_k=pareto_k(largest[-tail - 1 :]),
        heaviest=heaviest,
        histogram=[Bin(0.0, 0.0, int(zeros))] * bool(zeros) + histogram(WEIGHT_BINS, counts),
    )


def histogram(bins: Bins, counts: Floats) -> list[Bin]:
    """The bars that hold any rows, one per doubling."""
    starts = np.arange(0, len(counts), 2**bins.bits)
    bars = zip(bins.edges[starts].tolist(), np.add.reduceat(counts, starts).tolist(), strict=True)
    return [Bin(low, 2 * low, int(rows)) for low, rows in bars if rows]


def _p99(largest: Floats, counts: Floats, rows: int) -> float:
    """Exact if the largest weights reach down that far, and otherwise from the histogram."""
    if not rows:
        return math.nan
    rank, first_kept = 0.99 * (rows - 1), rows - len(largest)
    if rank >= first_kept:
        return float(np.interp(rank, np.arange(first_kept, rows), largest))
    found = int(np.searchsorted(counts.cumsum(), rank, side="right"))
    return min(float(WEIGHT_BINS.centres[found]), float(largest[0])) if found else 0.0
