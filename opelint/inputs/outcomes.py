"""A log with metrics from a table of later outcomes: `--outcomes` and `--window`."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.attribution import attribute
from opelint.inputs.keyed import value
from opelint.inputs.log import Log
from opelint.inputs.moments import require_times, span_text
from opelint.inputs.outcome_audit import OutcomeAudit
from opelint.inputs.outcome_table import OutcomeTable
from opelint.inputs.scan import ROW
from opelint.inputs.table import Table, named
from opelint.inputs.time_range import TimeRange, narrowed, time_span
from opelint.words import moment

_NUMBER = "(number in the range)"


def with_outcomes(log: Log, source: OutcomeTable, wanted: TimeRange, key: Sequence[str]) -> Log:
    """The rows in the range whose whole window has passed, with their outcomes' sums."""
    require_times(log, "--outcomes")
    window = source.window
    # An event just after the range may have the better claim to an outcome.
    reach = replace(wanted, last=None if wanted.last is None else wanted.last + window)
    span = time_span(log, wanted)
    log = narrowed(log, reach)
    found = attribute(log, source, key)
    audit = OutcomeAudit(log, source, found, span, has_since=wanted.first is not None)
    audit.check_matches()
    known_until = audit.known_until()
    last = min(known_until - window, span[1])
    if last < span[0]:
        raise OpelintError(
            f"no event has had its whole window of {span_text(window)}: the rows of {log.name} "
            f"begin at {moment(span[0])}, and {source.table.name} ends at {moment(known_until)}. "
            "Shorten --window, or export the outcomes again later."
        )
    own = found.outcomes.filter(pl.col("event_time") <= last)
    credited = own.filter(pl.col("time") - pl.col("event_time") <= window)
    in_range = narrowed(log, wanted).table.height if wanted.last is not None else log.table.height
    audit.check_credited(credited, narrowed(log, TimeRange(last=last)))
    sums = credited.group_by("event").agg(
        pl.col(value(index)).sum() for index in range(len(source.metrics))
    )
    by_row = found.rows.join(sums, on="event").drop("event")
    log = replace(log, table=_with_sums(log.table, by_row, source), outcome_keys=found.keys)
    log = narrowed(log, TimeRange(last=last))
    notes = list(audit.notes(own, credited))
    if young := in_range - log.table.height:
        notes.append(
            f"Rows too young for the whole window, which are left out: {young:,}. They come after "
            f"{moment(last)}, and the newest outcome is of {moment(known_until)}."
        )
    stored = log.stored.schema if log.stored else {}
    notes += [
        f"The log's own '{name}' is not used, since {source.table.name} has that column too."
        for name in source.metrics
        if name in stored
    ]
    return replace(log, notes=(*log.notes, *notes))


def _with_sums(table: Table, by_row: pl.DataFrame, source: OutcomeTable) -> Table:
    """`table` was narrowed, so it has a counter for each part."""
    names = {value(index): name for index, name in enumerate(source.metrics)}
    sums = by_row.rename(names | {ROW: _NUMBER}).lazy()
    filled = [named(name).fill_null(0.0) for name in source.metrics]
    columns = [named(name) for name in table.schema]
    others = [named(name) for name in table.schema if name not in source.metrics]
    parts, before = [], 0
    for part, height in zip(table.parts, (count() for count in table.counters), strict=True):
        # A worker is sent the sums of its own part only.
        own = sums.with_columns(pl.col(_NUMBER) - before - 1)
        own = own.filter(pl.col(_NUMBER).is_between(0, height - 1)).collect().lazy()
        rows = part.select(others).with_row_index(_NUMBER).cast({_NUMBER: pl.Int64})
        joined = rows.join(own, on=_NUMBER, how="left", maintain_order="left")
        parts.append(joined.with_columns(filled).select(columns))
        before += height
    return replace(table, parts=tuple(parts), paths=(*table.paths, *source.table.paths))
