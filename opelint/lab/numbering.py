"""Bandits count actions, slots and segments from 0, whatever a file calls them."""

import polars as pl

from opelint.arrays import Ints
from opelint.inputs.ids import MISSING, id_codes, id_text


def number_ids(ids: pl.Series) -> tuple[Ints, pl.Series]:
    """Each id's number, and the id of each number: numbers in order, then text, then the empty."""
    rows = pl.DataFrame({"code": id_codes(ids), "id": ids})
    distinct = rows.unique("code", keep="first")
    text = id_text(distinct["id"])
    is_empty = pl.col("code") == MISSING
    distinct = distinct.sort(is_empty, text.cast(pl.Float64, strict=False), text, nulls_last=True)
    numbers = pl.int_range(len(distinct), eager=True)
    return rows["code"].replace_strict(distinct["code"], numbers).to_numpy(), distinct["id"]
