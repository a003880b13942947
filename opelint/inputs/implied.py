"""Policies that need no file: uniform, and those that the log's own columns hold."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from opelint.inputs.columns import require
from opelint.inputs.keyed import (
    ACTION,
    BY_ROW,
    KeyedTable,
    Layout,
    value,
)
from opelint.inputs.log import Log
from opelint.inputs.scan import Scan
from opelint.inputs.table import Table
from opelint.words import quoted

UNIFORM = "uniform"
LOGGED_ONLY = "logged action only"
BUILT_IN = "built in"


def uniform_policy(log: Log, actions: pl.Series) -> KeyedTable:
    """Uniform over each event's own actions if the log lists them, or else over `actions`."""
    if "available_actions" in log.roles:
        own = pl.col("available_actions")
        equal = (1 / own.list.len()).repeat_by(own.list.len())
        return _from_lists(log, UNIFORM, equal, ["available_actions"])
    frame = pl.LazyFrame({ACTION: actions}).with_columns(probability=1 / pl.len())
    table = Table(BUILT_IN, (frame,), frame.collect_schema())
    scan = Scan(table, {ACTION: pl.col(ACTION), value(0): pl.col("probability")})
    return KeyedTable(Layout(BUILT_IN, BUILT_IN, (UNIFORM,), ()), {}, scan)


def logging_distribution(log: Log) -> KeyedTable | None:
    """The logger's own probabilities of all actions, where the log carries them."""
    roles = ["available_actions", "logging_distribution"]
    if not all(role in log.roles for role in roles):
        return None
    table = _from_lists(log, "logger", pl.col(roles[1]).cast(pl.List(pl.Float64)), roles)
    return replace(table, layout=replace(table.layout, role="logger"))


def transfer(candidates: Sequence[KeyedTable], log: Log) -> tuple[list[KeyedTable], dict[str, str]]:
    """The candidates as they apply to another log, and the reason for each that does not."""
    tables = []
    reasons: dict[str, str] = {}
    for table in candidates:
        layout = table.layout
        found = {key.alias: log.key(key.alias) for key in layout.keys}
        columns = {alias: column for alias, column in found.items() if column is not None}
        if layout.form == BUILT_IN and "available_actions" in log.roles:
            tables.append(uniform_policy(log, pl.Series()))
        elif layout.per_event:
            reasons |= dict.fromkeys(
                layout.names, "it is defined only for the checked log's events"
            )
        elif lacking := [key.name for key in layout.keys if key.alias not in columns]:
            reasons |= dict.fromkeys(layout.names, f"{log.name} has no {quoted(lacking)}")
        else:
            tables.append(replace(table, log_columns=columns))
    return tables, reasons


def from_log_columns(log: Log, wanted: Sequence[str]) -> KeyedTable:
    names = tuple(require(log.table, name, "--policy-column") for name in wanted)
    columns = {value(index): log.table.number(name) for index, name in enumerate(names)}
    layout = Layout(log.name, LOGGED_ONLY, names, (BY_ROW,), has_action=False)
    return KeyedTable(layout, columns, inline=tuple(map(pl.col, columns)))


def _from_lists(log: Log, name: str, probabilities: pl.Expr, roles: Sequence[str]) -> KeyedTable:
    inline = (pl.col("available_actions").alias(ACTION), probabilities.alias(value(0)))
    columns = {role: log.column(role) for role in roles}
    return KeyedTable(Layout(log.name, BUILT_IN, (name,), (BY_ROW,)), columns, inline=inline)
