"""Actions that are amounts, such as prices, with densities for propensities.

Hardly any amount occurs twice. So a batch shows one action, taken for certain, to all that counts
actions or tests probabilities, and holds the real amount and density in columns of their own.
"""

import numpy as np
import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.numbers import is_text
from opelint.inputs.table import SAMPLE_ROWS, Table
from opelint.options.check import CheckOptions
from opelint.words import flag

AMOUNT, DENSITY = "amount", "density"
MIN_DENSITY = 1e-30
"""Smaller ones would overflow."""
MIN_DISTINCT = 50
MIN_STEPS = 4
"""With so many steps in a bandwidth, the kernel sums to 1 within 2%."""
_NEED_DISCRETE_ACTIONS = (
    *("logger", "logger_column", "position_bias", "uniform", "policy_column", "choose", "oracle"),
    *("estimate_propensities", "predictions", "mrdr", "train", "action_features", "action_group"),
)
_DISCRETE_ROLES = ("available_actions", "logging_distribution", "conditional_propensity")


def one_action(amount: pl.Expr) -> pl.Expr:
    """Null where the amount is no number."""
    return pl.when(amount.is_finite()).then(pl.lit(0, pl.Int64))


def stand_in(table: Table, roles: dict[str, str], role: str) -> pl.Expr | None:
    """What a batch holds in this role, if not the log's own column."""
    if role == "action":
        return one_action(table.number(roles[role]))
    if role == "served_action":
        return (table.number(roles[role]) != table.number(roles["action"])).cast(pl.Int64)
    if role == "propensity":
        # A density that cannot be used stays, to be reported.
        density = table.number(roles[role])
        return pl.when(density.is_finite() & (density >= MIN_DENSITY)).then(1.0).otherwise(density)
    return None


def require_densities(
    table: Table, roles: dict[str, str], has_propensities: bool, options: CheckOptions
) -> None:
    """Refuse what cannot go with --bandwidth."""
    values = {name: getattr(options, name, None) for name in _NEED_DISCRETE_ACTIONS}
    given = [
        flag(name)
        for name, value in values.items()
        if not (value is None or value is False or (isinstance(value, list | tuple) and not value))
    ]
    given += [f"--slates {options.slates}"] * (options.slates != "auto")
    given += [f"the column '{roles[role]}'" for role in _DISCRETE_ROLES if role in roles]
    if given:
        raise OpelintError(
            f"--bandwidth cannot be used with {given[0]}, which is for a fixed set of actions. "
            "Leave one of them out."
        )
    if not has_propensities:
        raise OpelintError(
            f"--bandwidth needs the logger's density at each action, and {table.name} has none. "
            "Give --propensity a column, or a constant such as 1/20 for an even draw from 10 to 30."
        )
    _require_fine_steps(table, roles["action"], options.bandwidth or 0)


def _require_fine_steps(table: Table, action: str, bandwidth: float) -> None:
    """A kernel over a few fixed amounts does not sum to 1."""
    with table.reading():
        top = table.parts[0].head(SAMPLE_ROWS).select(table.number(action)).collect().to_series()
    distinct = top.filter(top.is_finite()).unique().sort()
    if (
        1 < len(distinct) < len(top) / 2
        and (step := float(np.diff(distinct).min())) * MIN_STEPS > bandwidth
    ):
        raise OpelintError(
            f"{table.name}: column '{action}' moves in steps of {step:g}, too coarse for "
            f"--bandwidth {bandwidth:g}. Leave the option out, and give each amount's probability; "
            f"or make it at least {MIN_STEPS * step:g}."
        )


def look_like_amounts(table: Table, action: str) -> bool:
    """Whether the first actions are many different fractions, as ids are not."""
    dtype = table.schema.get(action, pl.Null())
    if not (dtype.is_float() or dtype.is_decimal() or is_text(dtype)):
        return False
    numbers = table.sample([action]).to_series().cast(pl.Float64, strict=False)
    return numbers.filter(numbers != numbers.floor()).n_unique() >= MIN_DISTINCT
