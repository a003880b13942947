"""What the Summary holds about the log itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.bins import PREDICTION_BINS
from opelint.engine.index import Index
from opelint.engine.merging import Largest, Mergeable, Span, scatter
from opelint.measure.rows import Rows
from opelint.measure.sums import Baseline, WeightSums

GROUPS = 512
"""Cell frequencies are kept for this many groups of buckets."""


@dataclass
class ModelSums(Mergeable):
    weight: float
    squared_error: float
    predictions: Floats
    """Histograms of the predictions, for rewards of 0 and for the others."""

    @classmethod
    def of(cls, rows: Rows, predicted: Floats) -> Self:
        known = ~np.isnan(predicted)
        weight = rows.kinds.counted(rows.weighted(known.astype(np.float64)))
        predicted = np.where(known, predicted, 0)
        error = rows.batch.reward - predicted
        bins = PREDICTION_BINS.of(predicted) + len(PREDICTION_BINS) * (rows.batch.reward != 0)
        counts = scatter(bins, weight, 2 * len(PREDICTION_BINS)).reshape(2, -1)
        return cls(float(weight.sum()), float(np.dot(weight * error, error)), counts)


@dataclass
class Frequencies(Mergeable):
    """A row per watched cell, or per position of one, and a column per group of buckets."""

    inverse_propensity: Floats
    position_rows: Floats
    position_weight: Floats

    @classmethod
    def of(cls, rows: Rows, inverse_propensity: Floats) -> Self:
        cells, watched, per_row = rows.setup.cells, rows.setup.watched, rows.kinds.per_row
        group = rows.bucket & (GROUPS - 1)

        def table(wanted: Ints, keys: Ints, *columns: Floats | None) -> list[Floats]:
            # What is not watched falls into a spare first row.
            index, _ = Index.of(wanted)
            slots, size = (
                per_row((index.find(keys) + 1) * GROUPS) + group,
                (len(index) + 1) * GROUPS,
            )
            sums = (scatter(slots, None if of is None else per_row(of), size) for of in columns)
            return [each.reshape(-1, GROUPS)[1:] for each in sums]

        (by_cell,) = table(watched, rows.cell, inverse_propensity)
        columns = [None] if rows.u is None else [None, rows.u]
        by_position = table(cells.position.take(watched), cells.position.take(rows.cell), *columns)
        return cls(by_cell, by_position[0], by_position[-1])


@dataclass
class LogSums(Mergeable):
    bucket_rows: Floats
    bucket_weight: Floats
    bucket_reward: Floats
    """Of the oriented reward."""
    baseline: Baseline
    segments: Baseline | None
    probe: WeightSums
    """For weights of 1/propensity: the uniform policy, up to a factor."""
    frequencies: Frequencies
    uncommon_rewards: int
    events: int
    """The rows whose oriented reward is above the median."""
    reward_tail: Largest
    """The largest distances above it."""
    suspect_reward: dict[str, float]
    key_spans: dict[str, Span]
    model: ModelSums | None

    @classmethod
    def of(cls, rows: Rows, keys: Iterable[str], predicted: Floats | None) -> Self:
        setup, reward, kinds = rows.setup, rows.batch.reward, rows.kinds
        above = rows.x - setup.oriented_median
        distance = np.abs(above)
        inverse = 1 / rows.batch.propensity
        probe = rows.weighted(inverse)
        suspect = rows.of_suspects(rows.weighted(distance))
        if rows.incomplete is not None:
            suspect["incomplete"] = rows.of_incomplete(
                np.abs(rows.incomplete.reward - setup.median)
            )
        columns = [
            np.ones(len(reward)),
            rows.weighted(rows.x),
            *([] if rows.u is None else [rows.u]),
        ]
        bucket_rows, bucket_reward, *bucket_weight = rows.bucketer.add_up(columns)
        return cls(
            bucket_rows=bucket_rows,
            bucket_weight=bucket_weight[0] if bucket_weight else bucket_rows,
            bucket_reward=bucket_reward,
            baseline=rows.adder.baseline(distance),
            segments=rows.segment_adder.baseline(distance) if rows.segment_adder else None,
            probe=rows.adder.weight_sums(inverse, probe, probe * rows.x),
            frequencies=Frequencies.of(rows, probe),
            uncommon_rewards=kinds.rows_in(reward != setup.commonest),
            events=kinds.rows_in(above > 0),
            reward_tail=Largest(kinds.largest(above, setup.reward_tail), setup.reward_tail),
            suspect_reward=suspect,
            key_spans={alias: Span.of(rows.batch.codes(alias)) for alias in keys},
            model=ModelSums.of(rows, predicted) if predicted is not None else None,
        )
