"""The light first pass: what must be known about a log before its rows can be weighed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import UNITS, Batch
from opelint.engine.bins import PROPENSITY_BINS
from opelint.engine.cache import Cache, parsed_columns
from opelint.engine.cells import Cells, tally_cells
from opelint.engine.grouping import Grouping
from opelint.engine.index import Index
from opelint.engine.local import Engine
from opelint.engine.sketches import Distinct, Moments, Tally, scatter
from opelint.errors import OpelintError
from opelint.facts.rows import FaultyRows, Span
from opelint.inputs.columns import REQUIRED, require
from opelint.inputs.ids import MISSING
from opelint.inputs.log import Log, no_rows
from opelint.inputs.scan import Scan
from opelint.inputs.table import named
from opelint.merging import Mergeable, merged_by
from opelint.options.check import MAX_SEGMENTS
from opelint.words import count, figure

BUCKETS = 8_192
EXACT_ROWS = 2**20
"""Quantiles are exact up to this many rows."""
UNIT_SAMPLE_ROWS = 2**16
LABELLED_ROWS = 2**12
HOUR = 3_600_000_000
SEGMENT = "segment"
MIN_USABLE = 0.999


def _stacked(upper: pl.DataFrame, lower: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([upper, lower])


@dataclass
class Profile(Mergeable):
    """`rows`, `faults` and `bad_propensity` count every row; the rest only the usable ones."""

    rows: int
    used_rows: int
    faults: dict[str, FaultyRows]
    bad_propensity: Span
    reward: Moments
    reward_span: Span
    reward_size: float
    """The weighted sum of |reward|."""
    propensity_span: Span
    propensity_sum: float
    propensity_counts: Floats
    row_weight_span: Span
    units: Distinct
    cell_tally: Tally
    empty_roles: set[str] = merged_by(set.intersection)
    sample: pl.DataFrame = merged_by(_stacked)
    unit_sample: pl.DataFrame = merged_by(_stacked)
    """All rows of some units."""
    unit_labels: pl.DataFrame = merged_by(_stacked)
    """The unit of some rows, as the log spells it."""
    first_rewards: Floats = merged_by(np.append)
    """Those of the first rows, in order."""
    time_span: Span = field(default_factory=Span)
    hours: Tally | None = None
    """Per hour: the sums of row weight, of weighted reward and of squared row weight."""
    segments: Tally | None = None
    """Per segment: the sums of row weight and of weighted reward."""

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.cell_tally)

    @property
    def mean_row_weight(self) -> float:
        return self.reward.weight / self.used_rows if self.used_rows else 1.0


def profile_log(
    engine: Engine, log: Log, by: str | None = None, later: Mapping[str, pl.Expr] | None = None
) -> Profile:
    """`later` are the further columns that later passes will need, if there will be any."""
    extra = segment_column(log, by) | parsed_columns(Scan(log.table, later or {}))
    scan = log.scan(["timestamp", "served_action"], extra)
    cache = None if later is None else engine.cache_for(scan)
    # Rounding up keeps the samples the same when `height` counts a few empty rows.
    size = 1 << max(engine.height(log.table) - 1, 0).bit_length()
    step = partial(_profile, missing_reward=log.missing_reward, size=size, by=by, cache=cache)
    if (profile := engine.fold("Profiling", scan, step)) is None:
        raise no_rows(log.table)
    _limit_segments(len(profile.segments or ()), by)
    return profile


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
        f"first in row {bad.rows[0]:,} ({bad.examples[0][1]}).{hint} 'opelint check' tells more."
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
    size: int,
    by: str | None,
    cache: Cache | None,
) -> Profile:
    everything = Batch(frame, missing_reward)
    if cache:
        cache.keep(everything)
    batch = everything.usable()
    reward, propensity, weights = batch.reward, batch.propensity, batch.row_weight
    bad_propensity = everything.propensity[everything.defects().get("propensity", slice(0))]
    profile = Profile(
        rows=len(everything),
        used_rows=len(batch),
        faults=_faults(everything),
        bad_propensity=Span.of(bad_propensity[np.isfinite(bad_propensity)]),
        reward=Moments.of(reward, weights),
        reward_span=Span.of(reward),
        reward_size=float(np.dot(np.abs(reward), weights)),
        propensity_span=Span.of(propensity),
        propensity_sum=float(propensity.sum()),
        propensity_counts=PROPENSITY_BINS.count(propensity),
        row_weight_span=Span.of(weights),
        units=Distinct.of(batch.unit, BUCKETS + 1),
        cell_tally=tally_cells(batch, weights),
        empty_roles={name for name in frame.columns if frame[name].null_count() == len(frame)},
        sample=_sample(batch, EXACT_ROWS / size),
        unit_sample=_unit_sample(batch, UNIT_SAMPLE_ROWS / size),
        first_rewards=reward[: batch.row.searchsorted(UNIT_SAMPLE_ROWS)].copy(),
        unit_labels=_unit_labels(batch, LABELLED_ROWS / size),
    )
    if batch.has("timestamp"):
        profile.time_span, profile.hours = _times(batch)
    if batch.has(SEGMENT):
        segments, segment = Index.of(batch.codes(SEGMENT))
        _limit_segments(len(segments), by)
        labels = batch.labels(SEGMENT, segments.firsts).to_frame()
        sums = [scatter(segment, values, len(segments)) for values in (weights, weights * reward)]
        profile.segments = Tally([segments.keys], np.column_stack(sums), labels)
    return profile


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
    chosen = slice(None) if share >= 1 else np.flatnonzero(batch.sample(share))
    columns: dict[str, Floats | Ints] = {
        "reward": batch.reward,
        "propensity": batch.propensity,
        "action": batch.action,
        "position": batch.position,
        "unit": batch.unit.view(np.int64),
        "row_weight": batch.row_weight,
    }
    return pl.DataFrame({name: values[chosen] for name, values in columns.items()})


def _unit_sample(batch: Batch, share: float) -> pl.DataFrame:
    chosen = np.flatnonzero(batch.unit <= np.uint64(min(int(share * 2**64), 2**64 - 1)))
    return pl.DataFrame({"unit": batch.unit[chosen].view(np.int64), "reward": batch.reward[chosen]})


def _unit_labels(batch: Batch, share: float) -> pl.DataFrame:
    column = next(filter(batch.has, UNITS))
    chosen = np.flatnonzero(batch.sample(share))
    return pl.DataFrame({"unit": batch.unit[chosen], "label": batch.labels(column, chosen)})


def _times(batch: Batch) -> tuple[Span, Tally]:
    batch = batch.where(batch.codes("timestamp") != MISSING)
    time, weights = batch.codes("timestamp"), batch.row_weight
    hours, hour = Index.of(time // HOUR)
    by_hour = Grouping(hour, len(hours))
    weights, reward = by_hour.in_order(weights), by_hour.in_order(batch.reward)
    sums = [by_hour.reduce(np.add, weights), *(by_hour.dot(weights, x) for x in (reward, weights))]
    return Span.of(time), Tally([hours.keys], np.column_stack(sums))


def _limit_segments(segments: int, by: str | None) -> None:
    if segments > MAX_SEGMENTS:
        raise OpelintError(
            f"column '{by}' (from --by) has more than {MAX_SEGMENTS:,} distinct values, which is "
            "the limit. Group them into coarser segments."
        )
