"""Turning users' columns into numbers for a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT, Index
from opelint.errors import OpelintError, suggest
from opelint.inputs.columns import is_index, numeric_columns, plain, require
from opelint.inputs.log import Log
from opelint.inputs.table import Table, named
from opelint.words import quoted

MAX_FEATURES = 1_000
LARGE = 100
"""A column that goes beyond this is standardised; smaller ones keep their own scale."""
NUMERIC_SHARE = 0.9
"""A log's text column with this share of numbers is numeric; its other cells count as empty."""
_OUTCOMES = (
    *("reward", "propensity", "row_weight", "served_action", "action"),
    *("conditional_propensity", "logger_column"),
)


@dataclass(frozen=True)
class Feature:
    name: str
    categorical: bool

    @property
    def alias(self) -> str:
        return f"feature:{self.name}"

    def column(self, table: Table) -> pl.Expr:
        name = require(table, self.name, "--features")
        return named(name) if self.categorical else table.number(name)


def feature_columns(features: Sequence[Feature], table: Table) -> dict[str, pl.Expr]:
    return {feature.alias: feature.column(table) for feature in features}


def encoder_columns(features: Sequence[Feature]) -> list[tuple[str, bool]]:
    """As `Encoder.fit` takes them: each alias, and whether it is categorical."""
    return [(feature.alias, feature.categorical) for feature in features]


def choose_features(log: Log, patterns: Sequence[str]) -> list[Feature]:
    """A pattern passes over the columns that have a role; a full name takes any but an outcome."""
    table, chosen = log.table, []
    roles = {column: role for role, column in log.roles.items()}
    for metric in log.metrics:
        roles |= dict.fromkeys(filter(None, (metric.column, metric.denominator)), "reward")
    taken = {*roles, *table.made_up}
    free = [name for name in table.schema if name not in taken and not is_index(name)]
    for given in patterns:
        for pattern in [given] if given in table.schema else given.split(","):
            if exact := [name for name in table.schema if plain(name) == plain(pattern)]:
                if roles.get(exact[0]) in _OUTCOMES:
                    raise OpelintError(
                        f"column '{exact[0]}' is the log's {roles[exact[0]]}, so it cannot be one "
                        "of --features. Features are what was known before the action was chosen."
                    )
                chosen += [require(table, pattern, "--features")]
            elif found := [name for name in free if fnmatchcase(name.lower(), pattern.lower())]:
                chosen += found
            else:
                raise OpelintError(
                    f"{table.name} has no column like '{pattern}' (from --features)."
                    f"{suggest(pattern, free)} Its other columns are {quoted(free, 12) or 'none'}."
                )
    return typed_features(table, list(dict.fromkeys(chosen)))


def spread_lists(table: Table, names: Sequence[str]) -> tuple[Table, list[str]]:
    """With a column for each element of a list column, such as an embedding."""
    elements: dict[str, pl.Expr] = {}
    lists = [name for name in names if table.schema[name] in (pl.List, pl.Array)]
    for name in lists:
        column = named(name).arr.to_list() if table.schema[name] == pl.Array else named(name)
        with table.reading():
            lengths = pl.concat(table.select([name])).select(column.list.len()).collect()
        sizes = lengths.to_series().drop_nulls().unique().sort()
        if len(sizes) > 1:
            raise OpelintError(
                f"{table.name}: the lists in column '{name}' have from {sizes[0]:,} to "
                f"{sizes[-1]:,} elements. Make them equally long."
            )
        elements |= {f"{name}[{at}]": column.list.get(at) for at in range(max(sizes, default=0))}
    return table.with_columns(elements), [*(name for name in names if name not in lists), *elements]


def typed_features(
    table: Table, names: Sequence[str], min_share: float = NUMERIC_SHARE
) -> list[Feature]:
    """A text column is numeric if at least `min_share` of its first values are."""
    if len(names) > MAX_FEATURES:
        raise OpelintError(f"{len(names):,} features are over the limit of {MAX_FEATURES:,}.")
    if nested := [name for name in names if table.schema[name].is_nested()]:
        raise OpelintError(
            f"{table.name}: feature '{nested[0]}' holds lists. Give each element its own column."
        )
    plain_typed = [name for name in names if table.schema[name] not in (pl.Categorical, pl.Enum)]
    numeric = numeric_columns(table, plain_typed, min_share)
    return [Feature(name, categorical=name not in numeric) for name in names]


@dataclass
class Encoder:
    """Gives each column a row of a matrix: its numbers, or the numbers of its categories.

    An empty number or a rare category becomes NaN.
    """

    aliases: list[str]
    categories: list[Index | None]
    centres: Floats
    scales: Floats

    @classmethod
    def fit(
        cls,
        batch: Batch,
        columns: Sequence[tuple[str, bool]],
        max_categories: int,
        large: float = LARGE,
    ) -> Self:
        categories: list[Index | None] = []
        centres, scales = np.zeros(len(columns)), np.ones(len(columns))
        for at, (alias, categorical) in enumerate(columns):
            categories.append(
                _commonest(batch.codes(alias), max_categories) if categorical else None
            )
            if not categorical:
                known = batch.numbers(alias)[np.isfinite(batch.numbers(alias))]
                if np.abs(known).max(initial=0) > large:
                    centres[at], scales[at] = known.mean(), known.std() or 1.0
        return cls([alias for alias, _ in columns], categories, centres, scales)

    @property
    def sizes(self) -> list[int]:
        """Each column's number of categories; 0 for a numeric one."""
        return [0 if index is None else max(len(index), 1) for index in self.categories]

    def encode(self, batch: Batch) -> Floats:
        matrix = np.empty((len(self.aliases), len(batch)))
        for at, (alias, index) in enumerate(zip(self.aliases, self.categories, strict=True)):
            if index is None:
                matrix[at] = (batch.numbers(alias) - self.centres[at]) / self.scales[at]
                matrix[at, np.isinf(matrix[at])] = np.nan
            else:
                numbers = index.find(batch.codes(alias))
                matrix[at] = np.where(numbers == ABSENT, np.nan, numbers)
        return matrix


def _commonest(codes: Ints, limit: int) -> Index:
    distinct, counts = np.unique(codes, return_counts=True)
    return Index.of(np.sort(distinct[np.argsort(-counts, kind="stable")[:limit]]))[0]
