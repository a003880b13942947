"""A log's columns of lists, which a CSV holds as text: [1, 2], ['a', 'b'], {1,2} or [1 2]."""

import polars as pl

from opelint.inputs.columns import LISTS, plain
from opelint.inputs.numbers import EMPTY, is_text
from opelint.inputs.table import Table, named
from opelint.options.log import ReadOptions

OPENING = r"^\s*[\[{(]"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_MAX_DEPTH = 4
_MATRIX_ROW = r"^\s*\[\s*(\[[^\[\]]*\])\s*\]\s*$"
"""As numpy prints a batch of one."""


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth > 1 else ""
    return rf"[\[{{(](?:{_QUOTED}|[^\[\]{{}}()]{inner})*[\]}})]"


_ITEM = rf"{_QUOTED}|{_bracketed(_MAX_DEPTH)}|[^\s,;\[\]{{}}()]+"
"""A tuple or list within the list is one item, as a one-hot action is."""


def with_lists(table: Table, options: ReadOptions) -> Table:
    """Only columns that play a list's role: elsewhere, "[1, 2]" is a fine id for a slate."""
    roles = {plain(getattr(options, role, None) or role) for role in LISTS}
    columns = [name for name in table.schema if plain(name) in roles and holds_lists(table, name)]
    return table.with_columns({name: as_lists(table, name) for name in columns})


def holds_lists(table: Table, column: str) -> bool:
    """Whether it holds lists of single values, as such or as text."""
    dtype = table.schema[column]
    if isinstance(dtype, pl.List | pl.Array):
        return not dtype.inner.is_nested()
    return is_text(dtype) and table.sample([column]).to_series().str.contains(OPENING).any()


def as_lists(table: Table, column: str) -> pl.Expr:
    dtype = table.schema[column]
    if is_text(dtype):
        return from_text(named(column).cast(pl.String))
    return named(column).arr.to_list() if dtype == pl.Array else named(column)


def from_text(text: pl.Expr) -> pl.Expr:
    unquoted = pl.element().str.replace(r"""(?s)^"(.*)"$|^'(.*)'$""", "${1}${2}")
    items = text.str.replace(_MATRIX_ROW, "${1}").str.replace(OPENING, "")
    return pl.when(~is_blank(text)).then(items).str.extract_all(_ITEM).list.eval(unquoted)


def is_blank(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().str.to_lowercase().is_in(EMPTY).fill_null(True)


def flat(lists: pl.Series) -> pl.Series:
    """All items in order. An empty or absent list adds none."""
    return lists.explode(empty_as_null=False, keep_nulls=False)
