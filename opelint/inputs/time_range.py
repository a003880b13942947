"""Keeping only the rows of a log that lie between two times: `--since` and `--until`."""

from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.log import Log
from opelint.inputs.moments import DAY, as_span, first_and_last, require_times
from opelint.inputs.scan import Scan
from opelint.inputs.selected import Selected
from opelint.inputs.table import named
from opelint.options.time import TimeOptions
from opelint.words import moment

_LONGEST = 2**63 - 1


@dataclass(frozen=True)
class TimeRange:
    """In microseconds. Both ends belong to it, and `None` leaves one open."""

    first: int | None = None
    last: int | None = None

    def __bool__(self) -> bool:
        return self.first is not None or self.last is not None

    def __str__(self) -> str:
        ends = ("from", self.first), ("up to", self.last)
        return " ".join(f"{word} {moment(time)}" for word, time in ends if time is not None)


def read_range(log: Log, options: TimeOptions) -> TimeRange:
    first = last = None
    if options.until is not None:
        require_times(log, "--until")
        _, last = first_and_last(options.until, "--until", log)
    if options.since is not None:
        require_times(log, "--since")
        if span := as_span(options.since):
            _, newest = time_span(log, TimeRange(last=last))
            first = newest - span
        else:
            first, _ = first_and_last(options.since, "--since", log)
    if first is not None and last is not None and first > last:
        raise OpelintError(
            f"--since {options.since} is after --until {options.until}. Swap or correct them."
        )
    return TimeRange(first, last)


def time_span(log: Log, among: TimeRange) -> tuple[int, int]:
    """The oldest and the newest time of the rows in a range."""
    time, holds = log.column("timestamp"), _holds(log, among)
    rows = pl.concat(part.filter(holds).select(time=time) for part in log.table.parts)
    with log.table.reading():
        ends = rows.select(oldest=pl.min("time"), newest=pl.max("time"))
        oldest, newest = ends.collect(engine="streaming").row(0)
    if oldest is None:
        raise _nothing_in(log, among)
    return oldest, newest


def narrowed(log: Log, wanted: TimeRange) -> Log:
    """The rows in the range, with a note on those that have no time and so cannot be in it."""
    holds, timeless = _holds(log, wanted), _stored_time(log).is_null()
    counts = [
        part.filter(holds | timeless).select(rows=pl.len(), timeless=timeless.sum())
        for part in log.table.parts
    ]
    with log.table.reading():
        found = pl.concat(counts).collect(engine="streaming")
    heights = (found["rows"] - found["timeless"]).to_list()
    if not any(heights):
        raise _nothing_in(log, wanted)
    kept = [(part, rows) for part, rows in zip(log.table.parts, heights, strict=True) if rows]
    table = replace(
        log.table,
        parts=tuple(part.filter(holds) for part, _ in kept),
        counters=tuple(partial(int, rows) for _, rows in kept),
        files=tuple((name, rows.filter(holds)) for name, rows in log.table.files),
        seekable=False,
    )
    earlier = log.selected
    selected = Selected(earlier.whole, earlier.holds & holds) if earlier else None
    notes = log.notes
    if lost := found["timeless"].sum():
        notes = (*notes, f"Rows without a readable time, which are left out: {lost:,}.")
    return replace(log, table=table, selected=selected or Selected(log.table, holds), notes=notes)


def _stored_time(log: Log) -> pl.Expr:
    """The column itself where it has a type for times, since files keep statistics of that."""
    column = log.roles["timestamp"]
    is_native = log.table.schema[column] in (pl.Datetime, pl.Date)
    return named(column) if is_native else log.column("timestamp")


def _holds(log: Log, wanted: TimeRange) -> pl.Expr:
    time, dtype = _stored_time(log), log.table.schema[log.roles["timestamp"]]
    if not wanted:
        return time.is_not_null()
    ends = []
    if wanted.first is not None:
        ends.append(time >= _literal(wanted.first, dtype, is_first=True))
    if wanted.last is not None:
        ends.append(time <= _literal(wanted.last, dtype, is_first=False))
    return pl.all_horizontal(ends)


def _literal(time: int, dtype: pl.DataType, *, is_first: bool) -> pl.Expr:
    """An end in the column's own type, rounded inwards. A cast of the column would be read."""
    if isinstance(dtype, pl.Datetime):
        tick = {"ns": 1, "us": 1_000, "ms": 1_000_000}[dtype.time_unit]
    elif dtype == pl.Date:
        tick = 1_000 * DAY
    else:
        return pl.lit(time, pl.Int64)
    ticks = -(-time * 1_000 // tick) if is_first else (time * 1_000 + 999) // tick
    return pl.lit(max(-_LONGEST, min(ticks, _LONGEST)), pl.Int64).cast(dtype)


def _nothing_in(log: Log, wanted: TimeRange) -> OpelintError:
    table = log.selected.whole if log.selected else log.table
    rows = Scan(table, {"time": log.column("timestamp")}).whole()
    with table.reading():
        oldest, newest = rows.select(a=pl.min("time"), b=pl.max("time")).collect().row(0)
    if oldest is None:
        return OpelintError(
            f"{log.name}: column '{log.roles['timestamp']}' holds no readable time. Name another "
            "with --timestamp."
        )
    return OpelintError(
        f"{log.name} has no rows {wanted}. Its '{log.roles['timestamp']}' runs "
        f"{TimeRange(oldest, newest)}; choose --since and --until within that."
    )
