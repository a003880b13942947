"""Finding a resampling unit that we were not told of.

If every row's action is drawn afresh, `[same action as an earlier row] / propensity` averages at
most 1, whatever the two rows have in common. Where rows that share a value of some column repeat
each other's action far more often, that column names users who keep their assignment. Failing
that, a column of ids whose rows have related rewards names users who come back.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.caching import cached
from opelint.diagnose.e_values import log_e_value
from opelint.engine.batch import Batch
from opelint.engine.index import Index, pair
from opelint.engine.sketches import scatter
from opelint.facts.grades import MIN_UNITS
from opelint.inputs.columns import is_index, plain
from opelint.inputs.ids import MISSING, optional_codes
from opelint.inputs.log import METRIC, RAW, Log
from opelint.inputs.numbers import is_text
from opelint.inputs.scan import numbered
from opelint.inputs.table import Table, named
from opelint.options.check import CheckOptions
from opelint.tolerances import PROPENSITY_TOLERANCE

# The limits are judgements, held against the worlds of `benchmarks/pitfalls/units.py`.
SAMPLE_ROWS = 2**17
SAMPLE_SLICES = 8
MAX_WHOLE_SEARCHES = 2
MAX_SEARCHED_ROWS = 50_000_000
MIN_VALUES = 8
MAX_PAIRS = 4_096
UNIT_WORDS = {
    *("user", "customer", "member", "visitor", "subject", "subscriber", "account", "household"),
    *("device", "cookie", "session", "store", "site", "school", "city", "region", "market", "geo"),
}
ITEM_WORDS = {
    *("item", "product", "sku", "ad", "creative", "offer", "campaign", "variant", "template"),
    *("title", "category", "brand", "price"),
}
MIN_STICKY_SHARE = 0.2
"""Of the pairs of rows that chance would give different actions, this share must have the same."""
MIN_E_VALUE = 1_000
MAX_ITEM_ODDS = 100
"""An item's price or category also goes with the action, but does not scatter its frequency."""
MIN_REWARD_Z = 4
MAX_ROWS_PER_USER = 100
MAX_USER_SHARE = 0.02
"""Coarser columns, such as a country, are contexts that the next log will share."""
MAX_CORRELATION = 0.9
"""A number that all but tells the reward is an outcome, such as the basket's value."""

_HASHES_FROM = 2**50
"""A whole number is its own code, and the hash of a text is hardly ever smaller than this."""
_FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*\s*$"


class _Rank(NamedTuple):
    """Of several columns, the greatest is the unit."""

    keeps_action: bool
    is_named_like_users: bool
    strength: float


def with_hidden_unit(log: Log, options: CheckOptions) -> Log:
    """The log, resampled by such a column if it has one and the user named none."""
    columns = [] if options.cluster else _candidate_columns(log, options.policy_column)
    if not columns:
        return log
    rows, found, doubts = _first_row_of_each_unit(log, columns, _stretches), {}, []
    searches_left = MAX_WHOLE_SEARCHES * (
        "cluster" not in log.roles and log.table.height > SAMPLE_ROWS
    )
    for column in columns:
        repeats = _Repeats(rows, column)
        if repeats.are_nearly_all_distinct and searches_left:
            # In a log written day by day, a user's rows lie far apart.
            some_values = partial(_rows_of_some_values, column=column)
            repeats = _Repeats(_first_row_of_each_unit(log, [column], some_values), column)
            searches_left -= 1
        if repeats.share_their_action(len(columns)):
            if not repeats.describe_the_item():
                found[_Rank(True, False, repeats.count), column] = "keep their action"
            elif not repeats.follow_from_the_action():
                doubts.append(column)
        elif "cluster" not in log.roles and repeats.share_their_reward():
            rank = _Rank(False, repeats.is_named_like_users, repeats.shared_variance())
            found[rank, column] = "have related rewards"
    if found:
        (_, column), reason = max(found.items())
        note = (
            f"Rows with the same '{column}' {reason}, so they are resampled together. "
            "--cluster names another unit."
        )
        return replace(log, roles=log.roles | {"cluster": column}, notes=(*log.notes, note))
    notes = (
        f"Rows with the same '{column}' have the same action. It is taken to describe the item; if "
        "it was the unit of assignment, name it with --cluster."
        for column in doubts
    )
    return replace(log, notes=(*log.notes, *notes))


def _candidate_columns(log: Log, policy_columns: Sequence[str]) -> list[str]:
    """Those that have no role, and hold text or whole numbers."""
    taken = {plain(name) for name in (*log.roles.values(), *policy_columns)}
    taken |= {plain(name.removeprefix(METRIC)) for name in log.metric_columns()}
    columns = [
        name
        for name, dtype in log.table.schema.items()
        if plain(name) not in taken
        and name not in log.table.unreadable
        and not is_index(name)
        and (dtype.is_numeric() or is_text(dtype) or dtype == pl.Binary)
    ]
    unsure = [
        name for name in columns if log.table.schema[name] in (pl.String, pl.Float32, pl.Float64)
    ]
    top = log.table.sample(unsure) if unsure else pl.DataFrame()
    fractions = {column.name for column in top if column.str.contains(_FRACTION).any()}
    return [name for name in columns if name not in fractions]


def _first_row_of_each_unit(
    log: Log, columns: Sequence[str], sample: Callable[[Table, pl.LazyFrame], pl.LazyFrame]
) -> Batch:
    """In a sample of the log, at its commonest position."""
    whole = pl.concat(log.scan(extra={RAW + name: named(name) for name in columns}).parts)
    with log.table.reading():
        batch = Batch(numbered(sample(log.table, whole)).collect(), log.missing_reward).usable()
    positions, position = Index.of(batch.position)
    batch = batch.where(position == scatter(position, None, len(positions) + 1).argmax())
    return Batch(batch.frame[Index.of(batch.unit.view(np.int64))[0].firsts], log.missing_reward)


def _stretches(table: Table, rows: pl.LazyFrame) -> pl.LazyFrame:
    if not table.seekable or table.height <= SAMPLE_ROWS:
        return rows.head(SAMPLE_ROWS)
    length, step = SAMPLE_ROWS // SAMPLE_SLICES, table.height // SAMPLE_SLICES
    slices = (rows.slice((at + 1) * step - length, length) for at in range(SAMPLE_SLICES))
    # In one query, polars would read the whole log once and hold it for all the slices.
    return pl.concat(each.collect() for each in slices).lazy()


def _rows_of_some_values(table: Table, rows: pl.LazyFrame, column: str) -> pl.LazyFrame:
    ids, one_in = named(RAW + column), min(table.height, MAX_SEARCHED_ROWS) // SAMPLE_ROWS + 1
    chosen = ids.is_not_null() & (ids.hash() % one_in == 0)
    return rows.head(MAX_SEARCHED_ROWS).filter(chosen).head(2 * SAMPLE_ROWS)


class _Repeats:
    """The rows whose value of a column has occurred before, each with the first that had it."""

    def __init__(self, rows: Batch, column: str) -> None:
        codes, self._words = optional_codes(rows.frame[RAW + column]), _words(column)
        self.is_named_like_users = bool(self._words & {"id", *UNIT_WORDS})
        known = np.flatnonzero(codes != MISSING)
        self._action, self._propensity = rows.action[known], rows.propensity[known]
        self._reward = rows.reward[known]
        values, self._value = Index.of(codes[known])
        self._are_numbers = bool((np.abs(values.keys) < _HASHES_FROM).all())
        self._codes, self._rows = values.keys, np.bincount(self._value, minlength=1)
        self.count = int(np.count_nonzero(self._rows > 1))
        self.are_nearly_all_distinct = self.count < MIN_UNITS and len(values) > len(known) / 2
        # The commonest value may be a placeholder for all guests.
        later = np.delete(np.arange(len(known)), values.firsts)
        later = later[self._value[later] != self._rows.argmax()]
        self._later = later[:: len(later) // MAX_PAIRS + 1]
        self._first = values.firsts[self._value[self._later]]

    def share_their_action(self, columns_tried: int) -> bool:
        if self.count < MIN_VALUES:
            return False
        first, later = self._action[self._first], self._action[self._later]
        same, shares = first == later, np.unique(later, return_counts=True)[1] / len(later)
        by_chance = np.dot(shares, shares)
        if same.mean() - by_chance <= MIN_STICKY_SHARE * (1 - by_chance):
            return False
        excess = same / self._propensity[self._later] / (1 + PROPENSITY_TOLERANCE) - 1
        return log_e_value(excess) > math.log(MIN_E_VALUE * columns_tried)

    def share_their_reward(self) -> bool:
        rows = self._rows
        too_coarse = rows.mean() > MAX_ROWS_PER_USER or rows.max() > MAX_USER_SHARE * rows.sum()
        if self.count < MIN_UNITS or too_coarse:
            return False
        sums, products = self._sums_and_products(self._value)
        if not products.sum() > MIN_REWARD_Z * np.linalg.norm(products):
            return False
        covariance = products.sum() / np.dot(rows, rows - 1)
        return not (self._are_amounts(sums, covariance) or self.describe_the_item())

    def shared_variance(self) -> float:
        """Per row, what rows of one value and action have in common. A lift's variance gains it."""
        actions, action = Index.of(self._action)
        _, group = Index.of(pair(self._value, action, len(actions)))
        return float(self._sums_and_products(group)[1].sum() / len(group))

    @cached
    def _residual(self) -> Floats:
        """Above the mean or not, so that a few large rewards do not decide."""
        high = self._reward > self._reward.mean()
        residual: Floats = high - high.mean()
        return residual

    def _sums_and_products(self, group: Ints) -> tuple[Floats, Floats]:
        """In each group: of the residuals, and of those of each two rows."""
        sums, squares = (scatter(group, self._residual**n, group.max() + 1) for n in (1, 2))
        return sums, sums**2 - squares

    def _are_amounts(self, sums: Floats, covariance: float) -> bool:
        """Such as the seconds spent. Unlike ids, neighbouring values have related rewards too."""
        if "id" in self._words or not self._are_numbers:
            return False
        total, rows = np.dot(self._residual, self._residual), self._rows
        within = (total - np.sum(sums**2 / rows)) / np.sum(rows - 1)
        if not self.is_named_like_users and 1 - within / self._residual.var() > MAX_CORRELATION:
            return True
        order = np.argsort(self._codes)
        sums, rows = sums.take(order), rows.take(order)
        return bool(np.dot(sums[1:], sums[:-1]) / np.dot(rows[1:], rows[:-1]) > covariance / 2)

    def follow_from_the_action(self) -> bool:
        """Whether its name says so, or most actions have one value."""
        actions, action = Index.of(self._action)
        later = np.delete(np.arange(len(action)), actions.firsts)
        alike = self._value[later] == self._value[actions.firsts[action[later]]]
        return bool(self._words & ITEM_WORDS or 2 * np.count_nonzero(alike) >= len(later))

    def describe_the_item(self) -> bool:
        """But for their name, stores split evenly between arms look like each arm's creatives."""
        if self._words & UNIT_WORDS and not self._words & ITEM_WORDS:
            return self.follow_from_the_action()
        odds = _log_odds_of_independence(self._value, self._action, self._propensity)
        return self.follow_from_the_action() or odds > math.log(MAX_ITEM_ODDS)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _log_odds_of_independence(value: Ints, codes: Ints, propensity: Floats) -> float:
    """Each action's Σ([shown]/p − 1) scatters more if values were assigned, and not rows."""
    actions, action = Index.of(codes)
    inverse, size = 1 / propensity, len(actions)
    total, rows = scatter(action, inverse, size), len(action)
    by_rows = scatter(action, inverse**2, size) - 2 * total + rows
    pairs, pair_number = Index.of(pair(value, action, size))
    sums, value_rows = scatter(pair_number, inverse, len(pairs)), np.bincount(value).astype(float)
    own_squares = sums * (sums - 2 * value_rows[value[pairs.firsts]])
    by_values = scatter(action[pairs.firsts], own_squares, size) + np.dot(value_rows, value_rows)
    with np.errstate(all="ignore"):
        scores = np.log(by_values / by_rows) - (total - rows) ** 2 * (1 / by_rows - 1 / by_values)
    return float(np.nansum(scores) / 2)
