"""The table of `--outcomes`: which of its columns are the time, the keys and the metrics."""

import re
from dataclasses import dataclass, replace

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.columns import ROLES, is_index, numeric_columns, plain, recognise
from opelint.inputs.log import no_rows
from opelint.inputs.loose_names import LOOSE_NAMES
from opelint.inputs.metrics import named_metrics
from opelint.inputs.moments import as_span
from opelint.inputs.sources import open_table
from opelint.inputs.table import Table
from opelint.options.check import CheckOptions
from opelint.words import quoted

COUNT = "outcomes"
"""The metric that counts the table's rows."""
_OWN_TIME = "outcome_time"
_TIME_NAME = r"(?i:(^|[\W_])(timestamp|datetime|time|ts|date|at))$|[a-z](At|Time|Date)$"
_ID_NAME = r"(?i:(^|[\W_])id)$|[a-z](Id|ID)$"


@dataclass(frozen=True)
class OutcomeTable:
    table: Table
    time: str
    window: int
    """In microseconds."""
    metrics: tuple[str, ...]
    """Those of its columns that are measured."""
    goal: str | None
    """As `--reward` would give it."""

    def value(self, metric: str) -> pl.Expr:
        return self.table.number(metric) if metric in self.table.schema else pl.lit(1.0)


def open_outcomes(stored: Table, options: CheckOptions) -> OutcomeTable | None:
    """`stored` is the log, whose columns tell the keys from the metrics."""
    if options.outcomes is None:
        if options.window is not None:
            raise OpelintError(
                "--window needs --outcomes, the table of the outcomes that it limits."
            )
        return None
    if options.window is None:
        raise OpelintError(
            "--outcomes needs --window, the time after its event in which an outcome counts, as "
            "in --window 7d."
        )
    if (window := as_span(options.window)) is None:
        raise OpelintError(
            f"--window must be a span such as 30min, 36h, 7d or 2w, not '{options.window}'."
        )
    table = open_table(options.outcomes, options, what="the outcomes table")
    if table.height == 0:
        raise no_rows(table)
    time = _time_column(table)
    own = [name for name in table.schema if name != time]
    own += [COUNT] * (COUNT not in table.schema and COUNT not in stored.schema)
    both = replace(stored, schema=pl.Schema(dict.fromkeys([*stored.schema, *own], pl.String())))
    metrics = [name for name in named_metrics(both, options)[1] if name in own]
    goal = options.reward
    has_reward = {*map(plain, stored.schema)} & {
        *map(plain, (*ROLES["reward"], "rewards", "clicks"))
    }
    if goal is None and not (metrics and has_reward):
        goal = _default_goal(table, stored, time)
        metrics.append(goal)
    if not metrics:
        raise OpelintError(
            f"no metric comes from {table.name} (from --outcomes). Name one of "
            f"{quoted([*_value_columns(table, stored, time), COUNT])} with --reward, --metric or "
            "--guardrail."
        )
    return OutcomeTable(table, time, window, tuple(dict.fromkeys(metrics)), goal)


def _time_column(table: Table) -> str:
    """Of two times, one may be a copy of the event's, which would make every delay 0."""
    if column := recognise(table, [_OWN_TIME], "Rename or drop one."):
        return column
    found = [
        name
        for name, dtype in table.schema.items()
        if dtype in (pl.Datetime, pl.Date) or re.search(_TIME_NAME, name)
    ]
    if len(found) > 1:
        # A number under such a name may be a metric, as watch_time is.
        found = [
            name
            for name in found
            if plain(name) in ("timestamp", "ts") or not _holds_small_numbers(table, name)
        ]
    if len(found) != 1:
        problem = f"columns {quoted(found)} could each be" if found else "no column is"
        raise OpelintError(
            f"{table.name}: {problem} the time of the outcome. Its columns are "
            f"{quoted(table.schema, most=12)}. Rename the right one to '{_OWN_TIME}'."
        )
    return found[0]


def _holds_small_numbers(table: Table, column: str) -> bool:
    numbers = table.sample([column]).to_series().drop_nulls().cast(pl.Float64, strict=False)
    return bool((numbers < 1e7).all(ignore_nulls=False))


def _value_columns(table: Table, stored: Table, time: str) -> list[str]:
    roles = [name for names in (*ROLES.values(), *LOOSE_NAMES.values()) for name in names]
    keys = {*map(plain, (*stored.schema, *roles, time, "row"))} - {*map(plain, ROLES["reward"])}
    free = [
        name
        for name, dtype in table.schema.items()
        if not (plain(name) in keys or is_index(name) or re.search(_ID_NAME, name))
        and not dtype.is_temporal()
    ]
    return numeric_columns(table, free, min_share=0.5)


def _default_goal(table: Table, stored: Table, time: str) -> str:
    values = _value_columns(table, stored, time)
    if len(values) > 1:
        raise OpelintError(
            f"{table.name}: columns {quoted(values)} could each be the goal. Choose one with "
            f"--reward; '{COUNT}' counts the rows."
        )
    return values[0] if values else COUNT
