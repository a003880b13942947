"""Tables that give numbers per key and action: policies and reward predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.choose import ChoiceSpec
from opelint.inputs.columns import ROLES, is_index, plain, recognise, require
from opelint.inputs.log import METRIC, RAW, Log
from opelint.inputs.respelling import as_in_log
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.table import Table, named
from opelint.words import quoted

ACTION = "action"
POLICY = "policy"
CONDITIONAL = "conditional_probability"

_KEY_ROLES = ("position", "event_id", "cluster")
_GLANCE = 20_000
"""The first rows, which show whether a column `row` numbers them."""
RENAME = "Rename or drop one."


@dataclass(frozen=True)
class Key:
    name: str
    """The log's column, as reports show it."""
    alias: str
    """Its name in a batch of the log."""
    numbers_rows: bool = False
    """Whether it tells the log's rows or impressions apart, as a carousel's `row` does not."""

    @property
    def own(self) -> str:
        """Its name in the keyed table."""
        return f"key:{self.alias}"


BY_ROW = Key(ROW, ROW, numbers_rows=True)


@dataclass(frozen=True)
class Layout:
    """What a keyed table holds.

    Its frame has a column per key, usually `action`, and the numbers: `value:0`, `value:1`, ...
    for the names in turn, or, if it is `stacked`, `value:0` beside the name's index in `policy`.
    """

    source: str
    form: str
    names: tuple[str, ...]
    keys: tuple[Key, ...]
    stacked: bool = False
    has_action: bool = True
    ignored: tuple[str, ...] = ()
    role: Literal["policies", "predictions", "logger"] = "policies"
    choose: tuple[ChoiceSpec, ...] = ()
    """For each name, if the numbers are scores."""
    has_conditional: bool = False
    """Whether it also gives each probability given the logged slots above."""
    has_amounts: bool = False
    """Whether each entry has the number that it chooses, such as a price."""
    own_share: float | None = None
    """For a logger that is known only by its own rows: their share of the log."""

    def rule_of(self, name: str) -> ChoiceSpec:
        return self.choose[self.names.index(name)]

    @property
    def fills_slates(self) -> bool:
        """Whether one set of scores serves all positions of an event."""
        return bool(self.choose) and not (self.keyed_by("position") or self.keyed_by(ROW))

    def keyed_by(self, alias: str) -> bool:
        return any(key.alias == alias for key in self.keys)

    @property
    def plain_keys(self) -> tuple[str, ...]:
        """Those that have no role in the log, and so may share their name by accident."""
        return tuple(k.name for k in self.keys if k.alias.startswith(RAW) and not k.numbers_rows)

    @property
    def per_event(self) -> bool:
        return any(key.alias == "event_id" or key.numbers_rows for key in self.keys)


@dataclass(frozen=True)
class KeyedTable:
    layout: Layout
    log_columns: Mapping[str, pl.Expr]
    """What it needs in each batch of the log."""
    scan: Scan | None = None
    """Its own rows; or, if it lives in the log, `inline` makes them from a batch."""
    inline: tuple[pl.Expr, ...] = ()
    training: Mapping[str, str] | None = None
    """What each policy was fitted on, where `derive` recorded it."""
    unchosen: tuple[str, ...] = ()
    """The policies of the files that --policy left out, which other options may still name."""


@dataclass(frozen=True)
class Join:
    """The columns that a table shares with the log."""

    keys: tuple[Key, ...]
    own_columns: Mapping[str, pl.Expr]
    log_columns: Mapping[str, pl.Expr]
    unused: tuple[str, ...]


def value(index: int) -> str:
    return f"value:{index}"


def action_column(table: Table, log: Log) -> str | None:
    return recognise(table, (*ROLES["action"], log.roles["action"]), RENAME)


def find_join(table: Table, log: Log, taken: Iterable[str | None], chosen: Sequence[str]) -> Join:
    """Key `table` by the columns `chosen` with --key, or else by all that the log shares."""
    free = [name for name in table.schema if name not in set(taken) and not is_index(name)]
    partners = {name: partner for name in free if (partner := _partner(name, log))}
    roles = {column: role for role, column in reversed(log.roles.items())}
    roles |= {name.removeprefix(METRIC): "reward" for name in log.metric_columns()}
    if chosen:
        wanted = {key_column(name, log) for name in chosen}
        partners = {name: partner for name, partner in partners.items() if partner in wanted}
    usable = {None, *_KEY_ROLES, *(["timestamp"] if chosen else [])}
    keys, own_columns, log_columns = [], {}, {}
    used: dict[str, str] = {}
    for name, partner in partners.items():
        role = roles.get(partner)
        if role not in usable or table.schema[name].is_nested():
            continue
        if partner in used:
            both = quoted([used[partner], name])
            raise OpelintError(f"{table.name}: {both} both match the log's '{partner}'. {RENAME}")
        used[partner] = name
        if partner not in log.table.schema:
            if log.selected:
                raise OpelintError(
                    f"{table.name} is keyed by '{name}', the row's number, but --since, --until "
                    f"and --outcomes leave rows of {log.name} out. Key both by an event id, or "
                    f"give the log a column '{name}' of its own."
                )
            key, own = BY_ROW, named(name)
        else:
            key = Key(partner, role or RAW + partner, _numbers_rows(log, partner))
            is_time = role == "timestamp"
            own = table.time(name) if is_time else as_in_log(table, name, log.table, partner)
            log_columns[key.alias] = log.column(role) if role else named(partner)
        keys.append(key)
        own_columns[key.own] = own
    unused = tuple(name for name in free if name not in used.values())
    return Join(tuple(keys), own_columns, log_columns, unused)


def _numbers_rows(log: Log, column: str) -> bool:
    if column == log.impression_row:
        return True
    if plain(column) != ROW:
        return False
    columns = dict.fromkeys([column, log.roles.get("position", column)])
    with log.table.reading():
        head = pl.concat(log.table.select(list(columns))).head(_GLANCE).collect()
    # A few rows may have been logged twice.
    return head.n_unique() >= 0.9 * head.height


def action_ids(table: Table, column: str, log: Log) -> pl.Expr:
    return as_in_log(table, column, log.table, log.roles["action"])


def key_column(name: str, log: Log) -> str:
    return _partner(name, log) or require(log.table, name, "--key")


def _partner(name: str, log: Log) -> str | None:
    """The log's column that `name` stands for; `row` is its row number unless it has such a one."""
    if column := recognise(log.table, [name], RENAME):
        return column
    for role in _KEY_ROLES:
        if role in log.roles and plain(name) in map(plain, ROLES[role]):
            return log.roles[role]
    return ROW if plain(name) == ROW else None


def log_columns(tables: Iterable[KeyedTable]) -> dict[str, pl.Expr]:
    """What these tables need in each batch of the log."""
    return {name: column for table in tables for name, column in table.log_columns.items()}
