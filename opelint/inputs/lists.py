"""A log's columns of lists, which a CSV holds as text: [1, 2], ['a', 'b'], {1,2} or [1 2]."""

from dataclasses import replace

import polars as pl

from opelint.inputs.columns import LISTS, plain
from opelint.inputs.numbers import is_text
from opelint.inputs.table import Table, named
from opelint.options.log import ReadOptions

_ITEM = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,;\[\]{}()]+"""


def with_lists(table: Table, options: ReadOptions) -> Table:
    """Only columns that play a list's role: elsewhere, "[1, 2]" is a fine id for a slate."""
    roles = {plain(getattr(options, role, None) or role) for role in LISTS}
    columns = [
        column
        for column, dtype in table.schema.items()
        if plain(column) in roles
        and is_text(dtype)
        and table.sample([column]).to_series().str.contains(r"^\s*[\[{(]").any()
    ]
    if not columns:
        return table
    unquoted = pl.element().str.replace(r"""(?s)^"(.*)"$|^'(.*)'$""", "${1}${2}")
    lists = [named(c).cast(pl.String).str.extract_all(_ITEM).list.eval(unquoted) for c in columns]
    parts = tuple(part.with_columns(lists) for part in table.parts)
    return replace(table, parts=parts, schema=parts[0].collect_schema())
