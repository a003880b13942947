"""Finding a resampling unit that we were not told of.

If every row's action is drawn afresh, `[same action as an earlier row] / propensity` averages at
most 1, whatever the two rows have in common. Where rows that share a value of some column repeat
each other's action far more often, that column names users who keep their assignment. Failing
that, a column of ids whose rows have related rewards names users who come back.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.diagnose.e_values import log_e_value
from opelint.engine.batch import Batch
from opelint.engine.index import Index, pair
from opelint.engine.sketches import scatter
from opelint.facts.grades import MIN_UNITS
from opelint.inputs.columns import is_index, numeric_columns, plain
from opelint.inputs.ids import MISSING, optional_codes
from opelint.inputs.log import RAW, Log
from opelint.inputs.numbers import is_text
from opelint.inputs.scan import numbered
from opelint.inputs.table import named
from opelint.options.check import CheckOptions
from opelint.tolerances import PROPENSITY_TOLERANCE

SAMPLE_ROWS = 2**17
SAMPLE_SLICES = 8
MIN_STICKY_SHARE = 0.2
"""Of the pairs of rows that chance would give different actions, this share must have the same."""
MIN_E_VALUE = 1_000
MAX_ITEM_ODDS = 100
"""An item's price or category also goes with the action, but does not scatter its frequency."""
MIN_REWARD_Z = 4
MAX_ROWS_PER_USER = 100
MAX_USER_SHARE = 0.02
"""Coarser columns, such as a country, are contexts that the next log will share."""
_FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*\s*$"


def with_hidden_unit(log: Log, options: CheckOptions) -> Log:
    """The log, resampled by such a column if it has one and the user named none."""
    columns = [] if options.cluster else _candidate_columns(log, options.policy_column)
    if not columns:
        return log
    rows = _first_row_of_each_unit(log, columns)
    found = {}
    for column in columns:
        repeats = _Repeats(rows, RAW + column)
        if len(repeats.second) < MIN_UNITS:
            continue
        if repeats.share_their_action(len(columns)):
            found[True, len(repeats.second), column] = "keep their action"
        elif _may_name_users(log, column) and repeats.share_their_reward():
            found[False, len(repeats.second), column] = "have related rewards"
    if not found:
        return log
    (*_, column), reason = max(found.items())
    note = (
        f"Rows with the same '{column}' {reason}, so they are resampled together. "
        "--cluster names another unit."
    )
    return replace(log, roles=log.roles | {"cluster": column}, notes=(*log.notes, note))


def _may_name_users(log: Log, column: str) -> bool:
    """Numbers with related rewards may be an outcome, such as the seconds spent."""
    if "cluster" in log.roles:
        return False
    return plain(column).endswith("id") or not numeric_columns(log.table, [column], 0.5)


def _candidate_columns(log: Log, policy_columns: Sequence[str]) -> list[str]:
    """Those that have no role, and hold text or whole numbers."""
    taken = {plain(name) for name in (*log.roles.values(), *policy_columns)}
    columns = [
        name
        for name, dtype in log.table.schema.items()
        if plain(name) not in taken
        and not is_index(name)
        and (dtype.is_numeric() or is_text(dtype) or dtype == pl.Binary)
    ]
    unsure = [
        name for name in columns if log.table.schema[name] in (pl.String, pl.Float32, pl.Float64)
    ]
    top = log.table.sample(unsure) if unsure else pl.DataFrame()
    fractions = {column.name for column in top if column.str.contains(_FRACTION).any()}
    return [name for name in columns if name not in fractions]


def _first_row_of_each_unit(log: Log, columns: Sequence[str]) -> Batch:
    """From a few stretches of the log, at its commonest position."""
    table = log.table
    whole = pl.concat(log.scan(extra={RAW + name: named(name) for name in columns}).parts)
    stretches = [whole.head(SAMPLE_ROWS)]
    if table.seekable and table.height > SAMPLE_ROWS:
        length, step = SAMPLE_ROWS // SAMPLE_SLICES, table.height // SAMPLE_SLICES
        stretches = [whole.slice((at + 1) * step - length, length) for at in range(SAMPLE_SLICES)]
    with table.reading():
        batch = Batch(numbered(pl.concat(stretches)).collect(), log.missing_reward).usable()
    positions, position = Index.of(batch.position)
    batch = batch.where(position == scatter(position, None, len(positions) + 1).argmax())
    return Batch(batch.frame[Index.of(batch.unit.view(np.int64))[0].firsts], log.missing_reward)


class _Repeats:
    """The first two rows of each value of a column: a placeholder for all guests counts once."""

    def __init__(self, rows: Batch, column: str) -> None:
        codes = optional_codes(rows.frame[column])
        known = np.flatnonzero(codes != MISSING)
        self._action, self._propensity = rows.action[known], rows.propensity[known]
        self._reward = rows.reward[known]
        values, self._value = Index.of(codes[known])
        later = np.delete(np.arange(len(known)), values.firsts)
        self.second = later[Index.of(self._value[later])[0].firsts]
        self.first = values.firsts[self._value[self.second]]

    def share_their_action(self, columns_tried: int) -> bool:
        first, second = self._action[self.first], self._action[self.second]
        same, by_chance = first == second, np.mean(np.roll(first, len(first) // 2) == second)
        if same.mean() - by_chance <= MIN_STICKY_SHARE * (1 - by_chance):
            return False
        excess = same / self._propensity[self.second] / (1 + PROPENSITY_TOLERANCE) - 1
        return log_e_value(excess) > math.log(MIN_E_VALUE * columns_tried) and not self._of_items()

    def share_their_reward(self) -> bool:
        rows = np.bincount(self._value)
        if rows.mean() > MAX_ROWS_PER_USER or rows.max() > MAX_USER_SHARE * rows.sum():
            return False
        # Above the mean or not, so that a few large rewards do not decide.
        high = self._reward > self._reward.mean()
        residual = high - high.mean()
        products = np.bincount(self._value, residual) ** 2 - np.bincount(self._value, residual**2)
        return (
            bool(products.sum() > MIN_REWARD_Z * np.linalg.norm(products)) and not self._of_items()
        )

    def _of_items(self) -> bool:
        return _describes_the_item(self._value, self._action, self._propensity)


def _describes_the_item(value: Ints, codes: Ints, propensity: Floats) -> bool:
    actions, action = Index.of(codes)
    later = np.delete(np.arange(len(action)), actions.firsts)
    if not len(later) or np.mean(value[later] == value[actions.firsts[action[later]]]) > 0.5:
        return True
    # Each action's Σ([shown]/p − 1) has one variance if rows are independent, and another if not.
    inverse, size = 1 / propensity, len(actions)
    total, rows = scatter(action, inverse, size), len(action)
    by_rows = scatter(action, inverse**2, size) - 2 * total + rows
    pairs, pair_number = Index.of(pair(value, action, size))
    sums, value_rows = scatter(pair_number, inverse, len(pairs)), np.bincount(value).astype(float)
    own_squares = sums * (sums - 2 * value_rows[value[pairs.firsts]])
    by_values = scatter(action[pairs.firsts], own_squares, size) + np.dot(value_rows, value_rows)
    with np.errstate(all="ignore"):
        scores = np.log(by_values / by_rows) - (total - rows) ** 2 * (1 / by_rows - 1 / by_values)
    return bool(np.nansum(scores) / 2 > math.log(MAX_ITEM_ODDS))
