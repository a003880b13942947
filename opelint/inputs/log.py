"""A log: a table whose columns have been given their roles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from opelint.errors import OpelintError
from opelint.facts.metric import Metric
from opelint.inputs.columns import find_roles, in_order
from opelint.inputs.metrics import parse_metric
from opelint.inputs.propensities import UNKNOWN, has_stand_in, with_constant, with_propensities
from opelint.inputs.scan import Scan
from opelint.inputs.sources import Source, open_table
from opelint.inputs.table import Table, named
from opelint.options.log import LogOptions

RAW = "log:"
"""Marks, in a batch, a column of the log that has no role."""
METRIC = "metric:"
"""Likewise, a column of a metric."""
_NUMBERS = ("reward", "propensity", "conditional_propensity", "row_weight")
_CORE = (
    *("action", "reward", "propensity", "position", "event_id", "cluster", "row_weight"),
    *("conditional_propensity", "logger_column"),
)


@dataclass(frozen=True)
class Log:
    table: Table
    roles: dict[str, str]
    """The column of each role that the log has."""
    metrics: tuple[Metric, ...]
    """The goal first. The role "reward" is its column, or its numerator."""
    missing_reward: float | None = None
    has_propensities: bool = True
    """If not, the role holds 1 in every row, until a logger or a position bias stands in."""
    notes: tuple[str, ...] = ()
    """Sentences about the roles that every report must carry."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def goal(self) -> Metric:
        return self.metrics[0]

    @property
    def reward(self) -> Metric:
        """The plain mean of the reward column. It is the goal, unless that is a ratio."""
        column = self.roles["reward"]
        return Metric(column, column) if self.goal.denominator else self.goal

    @property
    def measured(self) -> dict[str, Metric]:
        """By name: the metrics, and the reward, whose weights the diagnostics read."""
        return {metric.name: metric for metric in (self.reward, *self.metrics)}

    def metric_columns(self) -> dict[str, pl.Expr]:
        """What a batch needs beside the roles, to measure every metric."""
        columns = {
            name for each in self.metrics for name in (each.column, each.denominator) if name
        }
        return {
            METRIC + name: self.table.number(name)
            for name in sorted(columns - {self.roles["reward"]})
        }

    def alias(self, column: str) -> str:
        """A metric's column, in a batch."""
        return "reward" if column == self.roles["reward"] else METRIC + column

    def require_plain_goal(self, command: str) -> None:
        if self.goal.denominator or self.goal.less_is_better:
            raise OpelintError(
                f"{command} needs a reward of which more is better, and no ratio. Add such a "
                "column, and name it with --reward."
            )

    def require_propensities(self, command: str) -> None:
        if not self.has_propensities:
            raise OpelintError(
                f"{command} needs propensities, and {self.name} has none. Give --propensity a "
                "column, or a constant such as 1/50."
            )

    @property
    def unit_role(self) -> str | None:
        """The role whose values are resampled; `None` if each row is its own unit."""
        return next((role for role in ("cluster", "event_id") if role in self.roles), None)

    def scan(self, roles: Iterable[str] = (), extra: Mapping[str, pl.Expr] | None = None) -> Scan:
        """The roles that every pass needs and the further `roles` that the log has, by role."""
        wanted = [role for role in (*_CORE, *roles) if role in self.roles]
        return Scan(self.table, {role: self.column(role) for role in wanted} | dict(extra or {}))

    def column(self, role: str) -> pl.Expr:
        name = self.roles[role]
        if role in _NUMBERS:
            return self.table.number(name)
        return self.table.time(name) if role == "timestamp" else named(name)

    def key(self, alias: str) -> pl.Expr | None:
        """The column that has this name in a batch, if this log has it."""
        if alias in self.roles:
            return self.column(alias)
        name = alias.removeprefix(RAW)
        return named(name) if alias.startswith(RAW) and name in self.table.schema else None


def open_log(
    source: Source, options: LogOptions, what: str = "the log", *, needs_propensities: bool = True
) -> Log:
    table = open_table(source, options, what=what, is_log=True)
    goal = parse_metric(options.reward, table, "--reward") if options.reward else None
    table, propensity = with_constant(table, options.propensity)
    options = replace(options, reward=goal.column if goal else None, propensity=propensity)
    roles = find_roles(table, options, needs_propensities and not has_stand_in(options))
    table, roles = with_propensities(table, roles)
    goal = goal or Metric(roles["reward"], roles["reward"])
    with table.reading():
        if all(part.head(1).collect().is_empty() for part in table.select([roles["reward"]])):
            raise no_rows(table)
    return Log(
        table, in_order(roles), (goal,), options.missing_reward, roles["propensity"] != UNKNOWN
    )


def no_rows(table: Table) -> OpelintError:
    return OpelintError(f"{table.name} has no data rows. Check the query or export that wrote it.")
