"""An impression's outcome may be rewards or the clicked ids. Telling which, and finding the ids."""

import re

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs import lists, numbers
from opelint.inputs.ids import place_in
from opelint.inputs.table import Table, named

_GLANCE = 1_000
_MOST = 0.9
_MAX_COUNT = 10
"""Ids up to this could as well be counts or ratings."""


def names_ids(column: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])ids?)$|[a-z](Id|ID)s?$", column))


def clicked_places(ids: pl.Series, actions: pl.Series) -> pl.DataFrame:
    """Per clicked `id`: the impression that it is `at`, and its `place` there, if it was shown."""
    clicks = _items(ids)
    return clicks.with_columns(place=place_in(pl.col("id"), pl.lit(actions[clicks["at"]])))


def holds_clicked_ids(table: Table, column: str, action: str) -> bool:
    """Judged by its name, or else by its first values."""
    if names_ids(column):
        return True
    rows = pl.concat(table.parts).select(own=named(column), actions=named(action))
    is_list = table.schema[column] == pl.List
    own = pl.col("own")
    is_filled = own.list.len() > 0 if is_list else ~lists.is_blank(own.cast(pl.String))
    with table.reading():
        has_gaps = not rows.head(_GLANCE).select(is_filled.fill_null(False).all()).collect().item()
        top = rows.filter(is_filled).drop_nulls("actions").head(_GLANCE).collect()
    items = clicked_places(top["own"], top["actions"])
    if items.is_empty():
        return is_list and top.is_empty()
    if items["id"].cast(pl.String).str.to_lowercase().is_in(list(numbers.TRUTH)).all():
        return False
    values = numbers.from_text(items["id"].cast(pl.String), ".", column)
    if values.is_nan().sum() > len(values) / 2:
        return True
    is_binary = values.is_in([0.0, 1.0]).all()
    if not _are_shown(items["place"].is_not_null(), values):
        return False
    if is_list:
        is_even = (top["own"].list.len() == top["actions"].list.len()).sum() > top.height / 2
        if (is_even or is_binary) and items.select("at", "id").is_duplicated().any():
            return False
        is_unclear = is_even or is_binary
    else:
        is_unclear = is_binary or (not has_gaps and (values <= _MAX_COUNT).all())
    if is_unclear:
        raise OpelintError(
            f"{table.name}: column '{column}' may hold rewards or the clicked ids, since its "
            f"values are also among '{action}'. If they are ids, rename it to 'clicked_id'. If "
            "not, give a list with a reward for each slot, or write true and false."
        )
    return True


def _items(ids: pl.Series) -> pl.DataFrame:
    rows, own = ids.to_frame("id").with_row_index("at"), pl.col("id")
    if numbers.is_text(ids.dtype):
        # A column of single ids may hold a list where there were several clicks.
        text = own.cast(pl.String)
        is_list = text.str.contains(lists.OPENING)
        rows = rows.with_columns(
            id=pl.when(is_list).then(lists.from_text(text)).otherwise(pl.concat_list(text))
        )
    if rows["id"].dtype == pl.List:
        rows = rows.explode("id", empty_as_null=False)
    return rows.filter(~lists.is_blank(own.cast(pl.String)))


def _are_shown(is_shown: pl.Series, values: pl.Series) -> bool:
    """Small numbers are often among the actions by chance, so more of them must be."""
    # Exports write 0 or -1 for no click, and 1 is the commonest reward.
    if (telling := ~values.is_in([-1.0, 0.0, 1.0])).any():
        is_shown = is_shown.filter(telling)
    share = _MOST if (values <= _MAX_COUNT).all() else 0.5
    return is_shown.sum() >= share * len(is_shown)
