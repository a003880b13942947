"""A log: a table whose columns have been given their roles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.columns import find_roles
from opelint.inputs.scan import Scan
from opelint.inputs.sources import Source, open_table
from opelint.inputs.table import Table, named
from opelint.options.log import LogOptions

RAW = "log:"
"""Marks, in a batch, a column of the log that has no role."""
_CORE = ("action", "reward", "propensity", "position", "event_id", "cluster", "row_weight")


@dataclass(frozen=True)
class Log:
    table: Table
    roles: dict[str, str]
    """The column of each role that the log has."""
    missing_reward: float | None = None
    notes: tuple[str, ...] = ()
    """Sentences about the roles that every report must carry."""

    @property
    def name(self) -> str:
        return self.table.name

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
        if role in ("reward", "propensity", "row_weight"):
            return self.table.number(name)
        return self.table.time(name) if role == "timestamp" else named(name)

    def key(self, alias: str) -> pl.Expr | None:
        """The column that has this name in a batch, if this log has it."""
        if alias in self.roles:
            return self.column(alias)
        name = alias.removeprefix(RAW)
        return named(name) if alias.startswith(RAW) and name in self.table.schema else None


def open_log(source: Source, options: LogOptions, what: str = "the log") -> Log:
    table = open_table(source, options, what=what, is_log=True)
    roles = find_roles(table, options)
    with table.reading():
        if all(part.head(1).collect().is_empty() for part in table.select([roles["reward"]])):
            raise no_rows(table)
    return Log(table, roles, options.missing_reward)


def no_rows(table: Table) -> OpelintError:
    return OpelintError(f"{table.name} has no data rows. Check the query or export that wrote it.")
