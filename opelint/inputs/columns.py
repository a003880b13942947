"""Finding the column that plays each role."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from opelint.errors import OpelintError, suggest
from opelint.inputs.scan import Scan
from opelint.inputs.table import Table
from opelint.options.log import LogOptions
from opelint.words import flag, listing, quoted

ROLES = {
    "action": ("action", "action_id", "item_id", "arm"),
    "reward": ("reward", "click", "clicked", "conversion"),
    "propensity": ("propensity", "propensity_score", "pscore", "action_prob"),
    "position": ("position", "slot"),
    "timestamp": ("timestamp",),
    "event_id": ("event_id", "impression_id"),
    "cluster": ("user_id",),
    "row_weight": ("row_weight",),
    "served_action": ("served_action",),
    "available_actions": ("available_actions",),
    "logging_distribution": ("logging_distribution",),
    "conditional_propensity": ("conditional_propensity",),
    "logger_column": (),
}
REQUIRED = ("action", "reward", "propensity")
LISTS = ("available_actions", "logging_distribution")
_PROPENSITY_SOURCES = {"propensity", "conditional_propensity", "logging_distribution"}
ROW_SHAPES = "A log has one row for each action shown, or a list of actions in each row."
_GLANCE = 1_000
"""The first rows, which show whether a column of text holds numbers."""


def plain(name: str) -> str:
    """A name without what people vary freely: letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).lower()


def is_index(name: str) -> bool:
    """Whether this is the unnamed row index that pandas and R save."""
    return bool(re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name))


def find_roles(table: Table, options: LogOptions) -> dict[str, str]:
    """The column of each role that the log has."""
    wanted = {role: getattr(options, role) for role in ROLES}
    roles = {role: require(table, name, flag(role)) for role, name in wanted.items() if name}
    # Any column can be the resampling unit beside its own role.
    taken = [column for role, column in roles.items() if role != "cluster"]
    free = [column for column in table.schema if column not in taken]
    for role, names in ROLES.items():
        fitting = [name for name in free if table.schema[name].is_nested() or role not in LISTS]
        remedy = f"Choose one with {flag(role)}."
        if (
            names
            and wanted[role] is None
            and (column := recognise(table, names, remedy, among=fitting))
        ):
            roles[role] = column
    return roles


def require_roles(table: Table, roles: dict[str, str], needs_propensities: bool) -> None:
    absent = [role for role in REQUIRED if role not in roles]
    if not needs_propensities or _PROPENSITY_SOURCES & set(roles):
        absent = [role for role in absent if role != "propensity"]
    if absent:
        raise OpelintError(_no_such_roles(table, absent))


def check_shapes(table: Table, roles: dict[str, str]) -> None:
    for role, column in roles.items():
        if table.schema[column].is_nested() != (role in LISTS):
            shape = "a list" if role in LISTS else "one value"
            raise OpelintError(
                f"{table.name}: column '{column}' holds {table.schema[column]}, but {flag(role)} "
                f"needs {shape} per row. {ROW_SHAPES}"
            )


def in_order(roles: dict[str, str]) -> dict[str, str]:
    return {role: roles[role] for role in ROLES if role in roles}


def recognise(
    table: Table, names: Sequence[str], remedy: str, among: Iterable[str] | None = None
) -> str | None:
    """The column that goes by one of `names`. The first name wins; two others are ambiguous."""
    columns = list(table.schema if among is None else among)
    if names[0] in columns:
        return names[0]
    for spellings in ({plain(names[0])}, set(map(plain, names))):
        matches = [column for column in columns if plain(column) in spellings]
        if len(matches) > 1:
            raise OpelintError(
                f"{table.name}: columns {quoted(matches)} could each be the {names[0]}. {remedy}"
            )
        if matches:
            return matches[0]
    return None


def require(table: Table, name: str, option: str) -> str:
    """The column that the user named with `option`."""
    column = recognise(table, [name], f"Give {option} its exact name.")
    if column is None:
        raise OpelintError(
            f"{table.name} has no column '{name}' (from {option}).{suggest(name, table.schema)} "
            f"Its columns are {quoted(table.schema, most=12)}."
        )
    return column


def numeric_columns(table: Table, columns: Sequence[str], min_share: float) -> list[str]:
    """The columns in whose first rows at least this share of the values are numbers."""
    columns = [name for name in columns if name not in table.unreadable]
    numeric = {name for name in columns if table.schema[name].is_numeric()}
    others = [name for name in columns if not (name in numeric or table.schema[name].is_nested())]
    if others:
        numbers = Scan(table, {str(at): table.number(name) for at, name in enumerate(others)})
        with table.reading():
            head = numbers.whole().head(_GLANCE).collect()
        shares = head.select(pl.all().is_not_nan().mean().fill_null(1)).row(0, named=True)
        numeric |= {name for at, name in enumerate(others) if shares[str(at)] >= min_share}
    return [name for name in columns if name in numeric]


def _no_such_roles(table: Table, roles: Sequence[str]) -> str:
    sought = "; ".join(f"{role} (named {', '.join(ROLES[role])})" for role in roles)
    return (
        f"{table.name} has no column for the {sought}. "
        f"Its columns are {quoted(table.schema, most=12)}. "
        f"Name the right one with {listing(map(flag, roles))}."
        + " If it was not logged, give the live model's scores with --logger; for a uniform "
        "logger, a constant will do, as in --propensity 1/50." * ("propensity" in roles)
    )
