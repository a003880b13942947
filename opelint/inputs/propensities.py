"""Propensities for a log that has no column of them."""

from fractions import Fraction
from numbers import Real

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.ids import place_in
from opelint.inputs.table import SAMPLE_ROWS, Table, named
from opelint.options.log import LogOptions

UNKNOWN = "(not logged)"
_STAND_INS = ("logger", "logger_column", "position_bias")


def has_stand_in(options: LogOptions) -> bool:
    """Whether the options describe the logger, so that the log need not."""
    return any(getattr(options, name, None) is not None for name in _STAND_INS)


def with_constant(
    table: Table, given: object, is_density: bool = False
) -> tuple[Table, str | None]:
    """The column that --propensity names. A constant becomes one, named as it was typed."""
    if given is None:
        return table, None
    if isinstance(given, bool) or not isinstance(given, str | Real):
        raise OpelintError(f"--propensity must be a column or a number, not {given!r}.")
    name = str(given)
    if name in table.schema or (constant := _constant(name)) is None:
        return table, name
    if constant <= 0 or not (is_density or constant <= 1):
        raise OpelintError(
            f"--propensity {name} is no column of {table.name}, and a constant must be above 0 "
            "and at most 1. For a choice among 50 actions, give 1/50."
        )
    return table.with_columns({name: pl.lit(constant, pl.Float64)}), name


def with_propensities(table: Table, roles: dict[str, str]) -> tuple[Table, dict[str, str]]:
    """Fill the role from the best that the log has; failing all, with a column `UNKNOWN` of 1."""
    if "propensity" in roles:
        return table, roles
    if distribution := roles.get("logging_distribution"):
        if "available_actions" not in roles:
            table, indices = _with_indices(table, roles["action"], distribution)
            roles = roles | {"available_actions": indices}
        name = f"{distribution}[{roles['action']}]"
        place = place_in(named(roles["action"]), named(roles["available_actions"]))
        table = table.with_columns({name: named(distribution).list.get(place, null_on_oob=True)})
    elif "conditional_propensity" in roles:
        name = roles["conditional_propensity"]
    else:
        name, table = UNKNOWN, table.with_columns({UNKNOWN: pl.lit(1.0)})
    return table, roles | {"propensity": name}


def _constant(text: str) -> float | None:
    try:
        if "/" in text:
            return float(Fraction(text.replace(" ", "")))
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except (ValueError, ArithmeticError):
        return None


def _with_indices(table: Table, action: str, distribution: str) -> tuple[Table, str]:
    """Where the actions are not listed, they are the places in the distribution."""
    indices = pl.int_ranges(named(distribution).list.len())
    is_stray = place_in(named(action), indices).is_null() & (indices.list.len() > 0)
    with table.reading():
        top = table.parts[0].head(SAMPLE_ROWS).select(id=named(action), is_stray=is_stray).collect()
    for row in (top["is_stray"] & top["id"].is_not_null()).arg_true().head(1):
        raise OpelintError(
            f"{table.name}: in row {row + 1:,}, action '{top['id'][row]}' is no place in the list "
            f"'{distribution}', counted from 0. Name the list of actions with --available-actions."
        )
    name = f"(indices of {distribution})"
    return table.with_columns({name: indices}), name
