"""Finding the one event that each outcome belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.hashing import combine
from opelint.inputs.ids import MISSING, id_codes, optional_codes
from opelint.inputs.keyed import action_column, find_join, value
from opelint.inputs.log import Log
from opelint.inputs.outcome_table import COUNT, OutcomeTable
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.table import named
from opelint.words import quoted


@dataclass(frozen=True)
class Attribution:
    outcomes: pl.DataFrame
    """A row each: `row`, `time`, `is_repeat`, the values, and whether its key `is_known`. Where an
    event came at or before it, also that `event`, its `event_time`, and whether it `is_tied`."""
    rows: pl.DataFrame
    """Each `row` of the log that an `event` stands for."""
    keys: tuple[str, ...]
    """The log's columns."""
    key_repeats: bool
    """Whether some key has several events."""
    is_per_slate: bool
    """Whether the log has slots, and the outcomes do not say which."""


def attribute(log: Log, source: OutcomeTable, chosen: Sequence[str]) -> Attribution:
    """Each outcome goes to the latest event with its key, at or before its own time."""
    keys = _keys(log, source, chosen)
    names_slot = any(log.roles.get(role) in keys for role in ("action", "position"))
    is_per_slate = "position" in log.roles and not names_slot
    optional = [log.roles.get(role) for role in ("event_id", "cluster", "position")]
    may_be_blank = [column in optional for column in keys]
    outcomes = _read(source, _code(list(keys.values()), may_be_blank))
    columns = {
        "key": _code([named(column) for column in keys], may_be_blank),
        "event_time": log.column("timestamp"),
    }
    event = pl.col(ROW)
    if is_per_slate:
        has_id = "event_id" in log.roles
        columns["slate"] = _code([log.column("event_id" if has_id else "timestamp")], [True])
        first_slot = event.min().over("key", "slate")
        event = pl.when(pl.col("slate").is_null()).then(event).otherwise(first_slot)
    # Only the rows whose key has an outcome are held in memory.
    wanted = Scan(log.table, columns).whole().join(outcomes.lazy(), on="key", how="semi")
    with log.table.reading():
        rows = wanted.collect(engine="streaming").with_columns(event=event)
    events = (
        rows.lazy()
        .group_by("key", "event")
        .agg(pl.min("event_time"))
        .group_by("key", "event_time")
        .agg(pl.max("event"), is_tied=pl.len() > 1)
        .sort("event_time")
    )
    matched = (
        outcomes.lazy()
        .drop_nulls("time")
        .sort("time", ROW)
        .join_asof(events, left_on="time", right_on="event_time", by="key", check_sortedness=False)
    )
    is_known = pl.col("key").is_in(rows["key"].implode()).fill_null(False)
    timeless = outcomes.lazy().filter(pl.col("time").is_null())
    return Attribution(
        pl.concat([matched, timeless], how="diagonal").with_columns(is_known=is_known).collect(),
        rows.select(ROW, "event"),
        tuple(keys),
        key_repeats=rows["event"].n_unique() > rows["key"].n_unique(),
        is_per_slate=is_per_slate,
    )


def _keys(log: Log, source: OutcomeTable, chosen: Sequence[str]) -> dict[str, pl.Expr]:
    """The outcomes' key columns, by the log's names for them."""
    table = source.table
    action = action_column(table, log)
    taken = (source.time, action, *source.metrics)
    join = find_join(table, log, taken, chosen)
    if not join.keys:
        # --key may be meant for the policies alone.
        join = find_join(table, log, taken, ())
    if all(key.alias == "position" for key in join.keys):
        raise OpelintError(
            f"{table.name} shares no key with {log.name}. Its columns are "
            f"{quoted(table.schema, most=12)}. Give it the log's column of event or user ids, "
            "under the same name."
        )
    keys = {key.name: join.own_columns[key.own] for key in join.keys}
    return keys | ({log.roles["action"]: named(action)} if action else {})


def _read(source: OutcomeTable, key: pl.Expr) -> pl.DataFrame:
    table = source.table
    values = {value(index): source.value(name) for index, name in enumerate(source.metrics)}
    whole_row = pl.struct(map(named, table.schema)).hash()
    columns = {"key": key, "time": table.time(source.time), "is_repeat": whole_row}
    outcomes = Scan(table, columns | values).collect()
    for column, name in zip(values, source.metrics, strict=True):
        if outcomes[column].null_count() == len(outcomes):
            raise OpelintError(
                f"{table.name}: column '{name}' is empty in every row. Check the export, or count "
                f"the rows with --reward {COUNT}."
            )
        for row in outcomes.filter(~pl.col(column).is_finite())[ROW].head(1):
            raise OpelintError(
                f"{table.name}: in row {row:,}, column '{name}' is not a finite number. Correct "
                "it, or leave it empty."
            )
    return outcomes.with_columns(~pl.col("is_repeat").is_first_distinct())


def _code(columns: Sequence[pl.Expr], may_be_blank: Sequence[bool]) -> pl.Expr:
    """One number for these ids, compared by value; null if any is missing."""
    ids = pl.struct(column.alias(str(at)) for at, column in enumerate(columns))
    return ids.map_batches(partial(_codes, may_be_blank), pl.Int64, is_elementwise=True)


def _codes(may_be_blank: Sequence[bool], ids: pl.Series) -> pl.Series:
    codes = [
        (optional_codes if optional else id_codes)(column)
        for column, optional in zip(ids.struct.unnest(), may_be_blank, strict=True)
    ]
    is_missing = np.logical_or.reduce([each == MISSING for each in codes])
    return pl.Series(combine(codes, len(ids)).view(np.int64)).set(pl.Series(is_missing), None)
