"""The distribution of a candidate's importance weights."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose.pareto import pareto_k
from opelint.engine.bins import PROPENSITY_BINS, WEIGHT_BINS, Bins
from opelint.engine.grouping import Grouping
from opelint.engine.profile import EXACT_ROWS
from opelint.engine.sketches import Largest
from opelint.estimate.means import WeightedMean
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.setup import WHOLE
from opelint.facts.candidate import WeightedRow, Weights
from opelint.facts.interval import Bin
from opelint.facts.rows import SHOWN_ROWS
from opelint.inputs.amounts import DENSITY
from opelint.merging import Mergeable, merged_by

MAX_TAIL = 10_000
"""The most weights whose shape is fitted. It bounds memory, and binds from 11 million rows on."""


class HeavyRow(NamedTuple):
    weight: float
    row: int
    propensity: float


def _heaviest_of(*lists: list[HeavyRow]) -> list[HeavyRow]:
    rows = [heavy for rows in lists for heavy in rows]
    return sorted(rows, key=lambda heavy: (-heavy.weight, heavy.row))[:SHOWN_ROWS]


@dataclass
class WeightDistribution(Mergeable):
    counts: Floats
    """The rows in each of `WEIGHT_BINS`."""
    squares_by_propensity: Floats
    largest: Largest
    heaviest: list[HeavyRow] = merged_by(_heaviest_of)

    @classmethod
    def gather(cls, policy: Weighed) -> Self:
        rows, weight, total = policy.rows, policy.weight, policy.rows.setup.rows
        for_p99 = total // 100 + 2 if total <= EXACT_ROWS else 0
        largest = Largest(weight, max(_tail_length(total) + 1, for_p99))
        squares = rows.shared(_by_propensity).by_bucket(weight * policy.w)[0]
        return cls(WEIGHT_BINS.count(weight), squares, largest, _heavy_rows(policy, largest))

    def describe(self, mean: WeightedMean) -> Weights:
        table, term = mean.table, mean.weights()
        total = table.total(term)[0]
        rows, largest = int(mean.rows[0]), np.sort(self.largest.values)
        average, zeros = total / mean.rows[0], int(self.counts[0])
        bars = histogram(WEIGHT_BINS, np.append(0, self.counts[1:]))
        return Weights(
            mean=float(average),
            std=float(np.sqrt(np.maximum(table.product(term, term)[0] / rows - average**2, 0))),
            p99=_p99(largest, self.counts, rows),
            max=table.highest[term].item(),
            ess=mean.effective_size.item(),
            pareto_k=pareto_k(largest[-_tail_length(rows) - 1 :]),
            heaviest=[
                WeightedRow(heavy.row, heavy.weight, heavy.propensity, float(heavy.weight / total))
                for heavy in self.heaviest
                if heavy.weight > 0
            ],
            histogram=[Bin(0.0, 0.0, zeros)] * bool(zeros) + bars,
        )


def _tail_length(rows: int) -> int:
    """How many of the largest weights have their shape examined, as in Vehtari and others."""
    return max(1, min(rows // 5, int(3 * math.sqrt(rows)), MAX_TAIL))


def _by_propensity(rows: Rows) -> Grouping:
    bins = PROPENSITY_BINS.of(rows.setup.weighting.chances(rows.batch))
    return Grouping(rows.groupings[WHOLE].group, 1, bins, len(PROPENSITY_BINS))


def _heavy_rows(policy: Weighed, largest: Largest) -> list[HeavyRow]:
    weight, batch = policy.weight, policy.rows.batch
    cut = np.sort(largest.values)[-SHOWN_ROWS:].min(initial=np.inf)
    heavy = np.flatnonzero(weight >= cut)
    heavy = np.append(heavy[weight[heavy] > cut], heavy[weight[heavy] == cut][:SHOWN_ROWS])
    logged = batch.numbers(DENSITY) if batch.has(DENSITY) else batch.propensity
    return _heaviest_of(
        [HeavyRow(weight.item(at), batch.row.item(at), logged.item(at)) for at in heavy]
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
