"""A log: a table whose columns have been given their roles."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from opelint.errors import OpelintError
from opelint.facts.metric import Metric
from opelint.facts.rows import FaultyRows
from opelint.inputs.amounts import AMOUNT, DENSITY, stand_in
from opelint.inputs.columns import check_shapes, find_roles, in_order, plain, require_roles
from opelint.inputs.impressions import as_slots, impression_roles
from opelint.inputs.loose_names import with_loose_propensity, with_loose_roles
from opelint.inputs.metrics import named_metrics, parse_metric
from opelint.inputs.propensities import UNKNOWN, has_stand_in, with_constant, with_propensities
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.selected import Selected
from opelint.inputs.sources import Source, open_table
from opelint.inputs.table import SAMPLE_ROWS, Table, named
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
    stored: Table | None = None
    """The rows and columns that the files hold."""
    impression_row: str | None = None
    """If those rows are impressions, the column that tells each slot which one it came from."""
    selected: Selected | None = None
    """If rows were left out for their time, how to find the others in the files."""
    outcome_keys: tuple[str, ...] = ()
    """The columns on which a table of outcomes was joined."""
    has_amounts: bool = False
    """Whether its actions are numbers, and its propensities densities."""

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

    def as_stored(self) -> "Log":
        """Without made-up columns, and with impressions left whole."""
        table = self.stored or self.table
        roles = {role: name for role, name in self.roles.items() if name in table.schema}
        return replace(self, table=table, roles=roles, impression_row=None)

    def in_file(self, faulty: FaultyRows) -> FaultyRows:
        """Batches number the slots that are kept, but a user can only find a file's row."""
        if self.selected and self.impression_row is None and faulty.examples:
            rows = self.selected.rows_in_whole(faulty.rows)
            return replace(faulty, examples=[(rows[row], held) for row, held in faulty.examples])
        if self.impression_row is None or not faulty.examples:
            return faulty
        slots = Scan(self.table, {"impression": named(self.impression_row)}).whole()
        with self.table.reading():
            cited = slots.head(max(faulty.rows)).filter(pl.col(ROW).is_in(faulty.rows))
            rows = dict(cited.select(ROW, "impression").collect(engine="streaming").iter_rows())
        return replace(faulty, examples=[(rows[row], held) for row, held in faulty.examples])

    def file_row(self, row: int) -> int:
        return self.in_file(FaultyRows(1, [(int(row), "")])).rows[0]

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

    def entries_per_row(self) -> int:
        """How many actions a row lists, on average over the first rows; 1 if none does."""
        if "available_actions" not in self.roles:
            return 1
        lengths = self.column("available_actions").list.len()
        with self.table.reading():
            top = self.table.parts[0].head(SAMPLE_ROWS).select(lengths.mean()).collect()
        return math.ceil(top.item() or 1)

    def scan(self, roles: Iterable[str] = (), extra: Mapping[str, pl.Expr] | None = None) -> Scan:
        """The roles that every pass needs and the further `roles` that the log has, by role."""
        wanted = [role for role in (*_CORE, *roles) if role in self.roles]
        columns = {role: self.column(role) for role in wanted}
        if self.has_amounts:
            columns[AMOUNT] = self.table.number(self.roles["action"])
            columns[DENSITY] = self.table.number(self.roles["propensity"])
        return Scan(self.table, columns | dict(extra or {}))

    def column(self, role: str) -> pl.Expr:
        name = self.roles[role]
        if self.has_amounts and (other := stand_in(self.table, self.roles, role)) is not None:
            return other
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
    stored = open_table(source, options, what=what, is_log=True)
    return with_roles(stored, options, needs_propensities=needs_propensities)


def with_roles(
    stored: Table,
    options: LogOptions,
    *,
    needs_propensities: bool = True,
    awaited: Sequence[str] = (),
) -> Log:
    """`awaited` are metrics that another table will fill. Until then they hold 0."""
    table = stored.with_columns(dict.fromkeys(awaited, pl.lit(0.0)))
    goal, metrics = named_metrics(table, options)
    is_density = getattr(options, "bandwidth", None) is not None
    table, propensity = with_constant(table, options.propensity, is_density)
    given = replace(options, reward=goal.column if goal else None, propensity=propensity)
    others = _named_columns(table, options)
    roles = with_loose_propensity(table, find_roles(table, given), [*metrics, *others])
    listed = impression_roles(table, roles, given)
    roles, row = listed or roles, None
    require_roles(table, roles, needs_propensities and not has_stand_in(options))
    if listed:
        table, roles, row = as_slots(table, roles, metrics, others, awaited)
    check_shapes(table, roles)
    with table.reading():
        if all(part.head(1).collect().is_empty() for part in table.select([roles["reward"]])):
            raise no_rows(table)
    roles = with_loose_roles(table, roles, [*metrics, *others])
    table, roles = with_propensities(table, ({"event_id": row} if row else {}) | roles)
    if options.reward:
        goal = parse_metric(options.reward, table, "--reward")
    return Log(
        table,
        in_order(roles),
        (goal or Metric(roles["reward"], roles["reward"]),),
        options.missing_reward,
        has_propensities=roles["propensity"] != UNKNOWN,
        stored=stored,
        impression_row=row,
    )


def _named_columns(table: Table, options: LogOptions) -> list[str]:
    """The columns that some commands' options put to another use."""
    names = [getattr(options, option, None) for option in ("by", "segment")]
    names += getattr(options, "policy_column", ())
    wanted = {plain(name) for name in names if name}
    return [column for column in table.schema if plain(column) in wanted]


def no_rows(table: Table) -> OpelintError:
    return OpelintError(f"{table.name} has no data rows. Check the query or export that wrote it.")


def without_propensities(log: Log) -> Log:
    table, roles = (
        log.table.with_columns({UNKNOWN: pl.lit(1.0)}),
        log.roles | {"propensity": UNKNOWN},
    )
    return replace(log, table=table, roles=roles, has_propensities=False)
