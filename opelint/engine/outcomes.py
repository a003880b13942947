"""A metric's values in a batch, and what the first pass finds out about them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from opelint.engine.batch import MAX_MAGNITUDE, Batch
from opelint.engine.grouping import Grouping
from opelint.engine.index import Index
from opelint.engine.sketches import Moments, Tally, scatter, stacked
from opelint.facts.rows import FaultyRows, Span
from opelint.inputs.ids import MISSING
from opelint.inputs.log import Log
from opelint.inputs.moments import HOUR
from opelint.merging import Mergeable, merged_by

SEGMENT = "segment"


@dataclass(frozen=True)
class MetricColumns:
    """Their names in a batch."""

    numerator: str
    denominator: str | None

    @classmethod
    def of_log(cls, log: Log) -> dict[str, Self]:
        return {
            name: cls(
                log.alias(metric.column), metric.denominator and log.alias(metric.denominator)
            )
            for name, metric in log.measured.items()
        }


class Outcomes:
    """Every metric is a ratio of sums; a plain mean has a denominator of 1 in each row.

    A row that lacks a value has 0 for both, and so drops out of this metric alone.
    """

    def __init__(self, batch: Batch, columns: MetricColumns) -> None:
        self.batch = batch
        self.numerator = batch.numbers(columns.numerator)
        self.denominator = batch.numbers(columns.denominator) if columns.denominator else batch.ones
        self.known = batch.ones
        """1 where the row has a value, and 0 where it has none."""
        parts = (self.numerator, self.denominator)[: 2 if columns.denominator else 1]
        if not all(
            -MAX_MAGNITUDE <= x.min(initial=0) <= x.max(initial=0) <= MAX_MAGNITUDE for x in parts
        ):
            known = np.logical_and.reduce([np.abs(part) <= MAX_MAGNITUDE for part in parts])
            self.known = known.astype(np.float64)
            self.numerator = np.where(known, self.numerator, 0)
            self.denominator = np.where(known, self.denominator, 0)


@dataclass
class MetricProfile(Mergeable):
    """Of the numerator, in the rows that have a value, unless it says otherwise."""

    rows: int
    missing: FaultyRows
    filled: int
    """The empty values that `--missing-reward` filled."""
    moments: Moments
    span: Span
    size: float
    """The weighted sum of its absolute values."""
    denominator: float
    """The weighted sum of that."""
    sample: pl.DataFrame = merged_by(stacked)
    hours: Tally | None = None
    """Per hour: the sums of row weight, of weighted value and of squared row weight."""
    segments: Tally | None = None
    """Per segment: the weighted sums of the denominator and of the numerator."""

    @property
    def mean(self) -> float:
        return float(np.float64(self.moments.mean * self.moments.weight) / self.denominator)

    @classmethod
    def of(cls, everything: Batch, columns: MetricColumns, sample_share: float) -> Self:
        batch = everything.decided()
        lacking = Outcomes(batch, columns).known == 0
        missing = FaultyRows.of(lacking, batch.row)
        filled = batch.frame[columns.numerator].null_count() * (batch.missing_reward is not None)
        outcomes = Outcomes(batch := batch.where(~lacking), columns)
        values, weights = outcomes.numerator, batch.row_weight
        chosen = batch.sampled_rows(sample_share)
        sample = {"value": values, "denominator": outcomes.denominator, "row_weight": weights}
        return cls(
            rows=len(batch),
            missing=missing,
            filled=filled,
            moments=Moments.of(values, weights),
            span=Span.of(values),
            size=float(np.dot(np.abs(values), weights)),
            denominator=float(np.dot(outcomes.denominator, weights)),
            sample=pl.DataFrame({name: column[chosen] for name, column in sample.items()}),
            hours=_by_hour(outcomes) if batch.has("timestamp") else None,
            segments=_by_segment(outcomes) if batch.has(SEGMENT) else None,
        )


def _by_hour(outcomes: Outcomes) -> Tally:
    hours, grouping = outcomes.batch.shared(_hours)
    weights = grouping.in_order(outcomes.batch.row_weight)
    values = grouping.in_order(outcomes.numerator)
    sums = [
        grouping.reduce(np.add, weights),
        *(grouping.dot(weights, x) for x in (values, weights)),
    ]
    timed = hours.keys != MISSING // HOUR
    return Tally([hours.keys[timed]], np.column_stack(sums)[timed])


def _hours(batch: Batch) -> tuple[Index, Grouping]:
    hours, hour = Index.of(batch.codes("timestamp") // HOUR)
    return hours, Grouping(hour, len(hours))


def _by_segment(outcomes: Outcomes) -> Tally:
    batch = outcomes.batch
    segments, segment = Index.of(batch.codes(SEGMENT))
    parts = (outcomes.denominator, outcomes.numerator)
    sums = [scatter(segment, batch.row_weight * part, len(segments)) for part in parts]
    labels = batch.labels(SEGMENT, segments.firsts).to_frame()
    return Tally([segments.keys], np.column_stack(sums), labels)
