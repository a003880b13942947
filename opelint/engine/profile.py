"""The light first pass: what must be known about a log before its rows can be weighed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats, Hashes, Ints
from opelint.engine.batch import UNITS, Batch
from opelint.engine.bins import PROPENSITY_BINS
from opelint.engine.cache import Cache, parsed_columns
from opelint.engine.cells import Cells, tally_cells
from opelint.engine.local import Engine
from opelint.engine.outcomes import SEGMENT, MetricColumns, MetricProfile
from opelint.engine.sketches import Distinct, Tally, stacked
from opelint.errors import OpelintError
from opelint.facts.rows import FaultyRows, Span
from opelint.inputs.amounts import AMOUNT
from opelint.inputs.columns import REQUIRED, require
from opelint.inputs.hashing import mix
from opelint.inputs.ids import MISSING
from opelint.inputs.log import METRIC, Log, no_rows
from opelint.inputs.scan import Scan
from opelint.inputs.table import named
from opelint.merging import Mergeable, merged_by
from opelint.options.check import MAX_SEGMENTS
from opelint.words import count, figure

BUCKETS = 8_192
EXACT_ROWS = 2**20
"""Quantiles are exact up to this many rows."""
UNIT_SAMPLE_ROWS = 2**16
"""A judgement: thousands of units, to see whether those without a reward were dropped."""
LABELLED_ROWS = 2**12
"""A unit that wrote 1% of the log is then seen about 40 times."""


MIN_USABLE = 0.999
"""A judgement: what learns from a log has no rules to say what the lost rows held."""


@dataclass
class PropensityProfile(Mergeable):
    span: Span
    total: float
    counts: Floats
    """The rows in each of `PROPENSITY_BINS`."""
    sample: pl.DataFrame = merged_by(stacked)
    """Of the same rows as the reward's."""

    @classmethod
    def of(cls, batch: Batch, size: int) -> Self:
        """`size` is that of the whole log, rounded up."""
        values, sample = batch.propensity, _sample(batch, EXACT_ROWS / size)
        return cls(Span.of(values), float(values.sum()), PROPENSITY_BINS.count(values), sample)


@dataclass
class Profile(Mergeable):
    """`rows`, `faults` and `bad_propensity` count every row; the rest only the usable ones."""

    rows: int
    used_rows: int
    faults: dict[str, FaultyRows]
    bad_propensity: Span
    metrics: dict[str, MetricProfile]
    """By name, with the reward first."""
    row_weight_span: Span
    time_span: Span
    amount_span: Span
    propensities: PropensityProfile
    units: Distinct
    cell_tally: Tally
    empty_roles: set[str] = merged_by(set.intersection)
    unit_sample: pl.DataFrame = merged_by(stacked)
    """All rows of some units."""
    event_sample: pl.DataFrame = merged_by(stacked)
    """All rows of some events, if those can have several."""
    unit_labels: pl.DataFrame = merged_by(stacked)
    """The unit of some rows, as the log spells it."""
    first_rewards: Floats = merged_by(np.append)
    """Those of the first rows, in order."""

    @property
    def reward(self) -> MetricProfile:
        return next(iter(self.metrics.values()))

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.cell_tally)

    @property
    def mean_row_weight(self) -> float:
        return self.reward.moments.weight / self.used_rows if self.used_rows else 1.0


def profile_log(
    engine: Engine, log: Log, by: str | None = None, later: Mapping[str, pl.Expr] | None = None
) -> Profile:
    """`later` are the further columns that later passes will need, if there will be any."""
    extra = segment_column(log, by) | log.metric_columns()
    extra |= parsed_columns(Scan(log.table, later or {}))
    scan = log.scan(["timestamp", "served_action"], extra)
    cache = None if later is None else engine.cache_for(scan)
    size = rounded_up(engine.height(log.table))
    step = partial(
        _profile,
        missing_reward=log.missing_reward,
        metrics=MetricColumns.of_log(log),
        size=size,
        by=by,
        cache=cache,
    )
    if (profile := engine.fold("Profiling", scan, step)) is None:
        raise no_rows(log.table)
    _limit_segments(len(profile.reward.segments or ()), by)
    return profile


def rounded_up(rows: int) -> int:
    """To a power of two, which keeps the samples the same when a few empty rows are counted."""
    return 1 << max(rows - 1, 0).bit_length()


def require_usable(log: Log, profile: Profile) -> None:
    """Refuse to learn from a log unless next to all of its rows can be used."""
    if profile.used_rows > MIN_USABLE * profile.rows:
        return
    role = max(
        filter(profile.faults.__contains__, log.roles), key=lambda r: profile.faults[r].count
    )
    bad = profile.faults[role]
    hint = " If an empty reward means 0, pass --missing-reward 0." * (role == "reward")
    raise OpelintError(
        f"{log.name}: column '{log.roles[role]}' cannot be used in {count(bad.count, 'row')}, "
        f"first in row {log.file_row(bad.rows[0]):,} ({bad.examples[0][1]}).{hint} "
        "'opelint check' tells more."
    )


def segment_column(log: Log, by: str | None) -> dict[str, pl.Expr]:
    if by is None:
        return {}
    column = require(log.table, by, "--by")
    if column in (log.roles[role] for role in REQUIRED):
        raise OpelintError(f"--by cannot be '{column}': a segment is known before the decision.")
    if log.table.schema[column].is_nested():
        raise OpelintError(f"{log.name}: column '{column}' holds lists, and --by needs one value.")
    return {SEGMENT: named(column)}


def _profile(
    frame: pl.DataFrame,
    missing_reward: float | None,
    metrics: Mapping[str, MetricColumns],
    size: int,
    by: str | None,
    cache: Cache | None,
) -> Profile:
    everything = Batch(frame, missing_reward)
    if cache:
        cache.keep(everything)
    batch = everything.usable()
    reward, weights = batch.reward, batch.row_weight
    bad_propensity = everything.propensity[everything.defects().get("propensity", slice(0))]
    profile = Profile(
        rows=len(everything),
        used_rows=len(batch),
        faults=_faults(everything),
        bad_propensity=Span.of(bad_propensity[np.isfinite(bad_propensity)]),
        metrics={
            name: MetricProfile.of(everything, columns, EXACT_ROWS / size)
            for name, columns in metrics.items()
        },
        time_span=_time_span(batch),
        amount_span=Span.of(batch.numbers(AMOUNT)) if batch.has(AMOUNT) else Span(),
        propensities=PropensityProfile.of(batch, size),
        row_weight_span=Span.of(weights),
        units=Distinct.of(batch.unit, BUCKETS + 1),
        cell_tally=tally_cells(batch, weights),
        empty_roles={name for name in frame.columns if frame[name].null_count() == len(frame)},
        unit_sample=_unit_sample(batch, UNIT_SAMPLE_ROWS / size),
        first_rewards=reward[: batch.row.searchsorted(UNIT_SAMPLE_ROWS)].copy(),
        event_sample=_event_sample(batch, metrics, EXACT_ROWS / size),
        unit_labels=_unit_labels(batch, LABELLED_ROWS / size),
    )
    _limit_segments(len(profile.reward.segments or ()), by)
    return profile


def _time_span(batch: Batch) -> Span:
    if not batch.has("timestamp"):
        return Span()
    time = batch.codes("timestamp")
    return Span.of(time[time != MISSING] if batch.frame["timestamp"].has_nulls() else time)


def _faults(batch: Batch) -> dict[str, FaultyRows]:
    def shown(column: str, at: int) -> str:
        held = batch.frame[column][at]
        if not isinstance(held, float):
            return "empty"
        return "not a number" if np.isnan(held) else figure(held, 6)

    faults = {
        role: FaultyRows.of(guilty, batch.row, partial(shown, role))
        for role, guilty in batch.defects().items()
    }
    marks = {"incomplete": batch.incomplete()} if faults else {}
    for role in ("reward", "timestamp"):
        if batch.has(role) and batch.frame[role].has_nulls():
            marks[f"empty {role}"] = batch.frame[role].is_null().to_numpy()
    unit = next(filter(batch.has, UNITS))
    marks["no unit"] = batch.codes(unit) == MISSING
    if batch.has("served_action"):
        marks["overridden"] = batch.overridden()
    return faults | {name: FaultyRows.of(guilty, batch.row) for name, guilty in marks.items()}


def _sample(batch: Batch, share: float) -> pl.DataFrame:
    chosen = batch.sampled_rows(share)
    columns: dict[str, Floats | Ints] = {
        "propensity": batch.propensity,
        "action": batch.action,
        "position": batch.position,
        "unit": batch.unit.view(np.int64),
        "row_weight": batch.row_weight,
    }
    return pl.DataFrame({name: values[chosen] for name, values in columns.items()})


def _unit_sample(batch: Batch, share: float) -> pl.DataFrame:
    chosen = np.flatnonzero(_smallest(batch.unit, share))
    return pl.DataFrame({"unit": batch.unit[chosen].view(np.int64), "reward": batch.reward[chosen]})


def _event_sample(batch: Batch, metrics: Mapping[str, MetricColumns], share: float) -> pl.DataFrame:
    if not (batch.has("event_id") and batch.has("position")):
        return pl.DataFrame()
    event = batch.codes("event_id")
    chosen = np.flatnonzero(_smallest(mix(event, salt=len(UNITS)), share) & (event != MISSING))
    columns: dict[str, Floats | Ints] = {
        "event_id": event,
        "position": batch.position,
        "action": batch.action,
        "reward": batch.reward,
        "propensity": batch.propensity,
        "row_weight": batch.row_weight,
    }
    columns |= {METRIC + name: batch.numbers(each.numerator) for name, each in metrics.items()}
    return pl.DataFrame({name: values[chosen] for name, values in columns.items()})


def _smallest(hashes: Hashes, share: float) -> Bools:
    return hashes <= np.uint64(min(int(share * 2**64), 2**64 - 1))


def _unit_labels(batch: Batch, share: float) -> pl.DataFrame:
    column = next(filter(batch.has, UNITS))
    chosen = batch.sampled_rows(share)
    return pl.DataFrame({"unit": batch.unit[chosen], "label": batch.as_stored(column, chosen)})


def _limit_segments(segments: int, by: str | None) -> None:
    if segments > MAX_SEGMENTS:
        raise OpelintError(
            f"column '{by}' (from --by) has more than {MAX_SEGMENTS:,} distinct values, which is "
            "the limit. Group them into coarser segments."
        )
