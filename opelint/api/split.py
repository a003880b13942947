"""`opelint.split`"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from opelint.arrays import Bools, Ints
from opelint.engine.index import Index
from opelint.errors import OpelintError
from opelint.inputs.ids import MISSING, optional_codes
from opelint.inputs.log import Log, open_log
from opelint.inputs.scan import Scan
from opelint.inputs.sources import Source
from opelint.inputs.watching import changed, unchanged
from opelint.inputs.writing import check_table_outputs, write_scratch
from opelint.options.config import parse_options
from opelint.options.prepare import SplitOptions
from opelint.options.signatures import OptionsOf
from opelint.output import atomic_together, discard_leftovers
from opelint.words import count, moment


@dataclass(frozen=True)
class Split:
    """Both parts keep all the log's columns, and are in time order."""

    train: pl.LazyFrame
    test: pl.LazyFrame
    train_rows: int
    test_rows: int
    test_start: str | None


@OptionsOf(SplitOptions).after_log
def split(logs: Source, **options: Any) -> Split:
    """Part a log by time, so that candidates can be derived on one part and checked on the other.

    Rows with equal timestamps stay together, and so do the rows of one event; the cut is the one
    nearest to `fraction` that allows it. `train=` and `test=` name files to write.
    """
    parsed = parse_options(SplitOptions, options)
    outputs = {side: Path(name) for side, name in enumerate((parsed.train, parsed.test)) if name}
    paths = list(outputs.values())
    if len({path.resolve() for path in paths}) < len(paths):
        raise OpelintError("--train and --test name the same file. Give two names.")
    # The files are put in place last, once the log is known to have stayed the same.
    with ExitStack() as finishing, unchanged(logs) as watch:
        log = open_log(logs, parsed, needs_propensities=False).as_stored()
        watch(log.table.paths)
        check_table_outputs(paths, log.table.paths)
        parts = _split(log, parsed.fraction)
        scratches = finishing.enter_context(atomic_together(paths))
        for path in paths:
            discard_leftovers(path)
        with log.table.reading():
            for (side, path), scratch in zip(outputs.items(), scratches, strict=True):
                write_scratch((parts.train, parts.test)[side], path, scratch)
    return parts


def _split(log: Log, fraction: float) -> Split:
    time, event = _times_and_events(log)
    early = _early_rows(time, event, fraction)
    if early.all():
        raise OpelintError(
            f"{log.name} cannot be split: its rows share one timestamp, or are all linked by "
            "events that span several. Use a log with finer timestamps."
        )
    parts = [_part(log, time, side) for side in (early, ~early)]
    rows = int(early.sum())
    return Split(parts[0], parts[1], rows, len(early) - rows, moment(int(time[~early].min())))


def _times_and_events(log: Log) -> tuple[Ints, Ints | None]:
    if "timestamp" not in log.roles:
        raise OpelintError(f"{log.name} has no timestamp to split by. Name it with --timestamp.")
    roles = [role for role in ("timestamp", "event_id") if role in log.roles]
    frame = Scan(log.table, {role: log.column(role) for role in roles}).collect()
    if len(timeless := frame["timestamp"].is_null().arg_true()):
        raise OpelintError(
            f"{log.name}: column '{log.roles['timestamp']}' is empty or not a time in "
            f"{count(len(timeless), 'row')}, first in row {timeless[0] + 1:,}. Mend or drop them."
        )
    return frame["timestamp"].to_numpy(), optional_codes(frame["event_id"]) if len(
        roles
    ) > 1 else None


def _early_rows(time: Ints, event: Ints | None, fraction: float) -> Bools:
    start = time if event is None else _group_starts(time, event)
    starts, rows = np.unique(start, return_counts=True)
    # The last group is never early, unless it is the only one.
    reached = rows.cumsum()[: max(len(rows) - 1, 1)]
    early: Bools = start <= starts[np.abs(reached - fraction * len(time)).argmin()]
    return early


def _group_starts(time: Ints, event: Ints) -> Ints:
    """For each row, the first time of all the rows that events and equal times link it to."""
    events, number = Index.of(event)
    first_time = time.take(events.firsts).take(number)
    spanning = (time != first_time) & (event != MISSING)
    if not spanning.any():
        return time
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    times, at = Index.of(time)
    links = (at[spanning], times.find(first_time[spanning]))
    graph = coo_array((np.ones(len(links[0]), dtype=bool), links), shape=(len(times),) * 2)
    groups, group = connected_components(graph, directed=False)
    starts = np.full(groups, time.max())
    np.minimum.at(starts, group, times.keys)
    return starts.take(group).take(at)  # type: ignore[no-any-return]


def _part(log: Log, time: Ints, wanted: Bools) -> pl.LazyFrame:
    def look_up(values: Ints | Bools, dtype: type[pl.DataType]) -> pl.Expr:
        def take(rows: pl.Series) -> pl.Series:
            if (rows >= len(values)).any():
                raise changed(name)
            return pl.Series(values[rows.to_numpy()])

        return pl.col(row).map_batches(take, dtype, is_elementwise=True)

    row, name = "opelint row", log.name
    part = pl.concat(log.table.parts).with_row_index(row).filter(look_up(wanted, pl.Boolean))
    if (np.diff(time[wanted]) < 0).any():
        part = part.sort(look_up(time, pl.Int64), row)
    return part.drop(row)
