"""Ids that two tables hold in different types.

The other table's ids are spelled as the log's. The log's own never change, since stored policies
and their `trained_on` records rest on them.
"""

from functools import partial

import polars as pl

from opelint.inputs.ids import id_text
from opelint.inputs.numbers import is_text
from opelint.inputs.table import Table, named

_GLANCE = 1_000
"""The first ids of each table, which show how it spells them."""
_UUID = "(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_UUID_PARTS = "^(.{8})(.{4})(.{4})(.{4})(.{12})$"
_COMMA_ZERO = r"^(0|-?[1-9][0-9]*)(,00?)$"
_TIMES = (pl.Date, pl.Datetime)


def as_in_log(table: Table, name: str, log: Table, partner: str) -> pl.Expr:
    """The column `name`, with the ids that equal those of the log's `partner` spelled alike."""
    own, logged = table.schema[name], log.schema[partner]
    if own.is_nested() or logged.is_nested():
        return named(name)
    if logged in _TIMES and own != logged and (own in _TIMES or is_text(own)):
        return _as_time(table, name, logged)
    if own in _TIMES and is_text(logged):
        return _as_logged_text(table, name, log, partner)
    if (own == pl.Binary) != (logged == pl.Binary):
        ids, logged_ids = _glance(table, name), _glance(log, partner)
        # `derive` and `replay` save binary ids as hexadecimal text, which matches as it is.
        if _are_hex_of(*((logged_ids, ids) if own == pl.Binary else (ids, logged_ids))):
            return named(name)
        if logged == pl.Binary:
            convert = partial(_to_hex, keep_dashes=_are_hex_of_uuid_text(logged_ids))
        else:
            convert = partial(_from_binary, like=next(iter(logged_ids), ""))
        return named(name).map_batches(convert, pl.String, is_elementwise=True)
    if is_text(own) or is_text(logged):
        return _with_decimal_comma(name, _glance(table, name), _glance(log, partner))
    return named(name)


def without_zero_decimals(ids: pl.Expr) -> pl.Expr:
    """Text such as `3,0` as `3`."""
    return ids.cast(pl.String).str.strip_chars().str.replace(_COMMA_ZERO, "${1}")


def _glance(table: Table, column: str) -> pl.Series:
    with table.reading():
        ids = id_text(pl.concat(table.select([column])).head(_GLANCE).collect().to_series())
    return ids.filter(ids != "")


def _with_decimal_comma(name: str, ids: pl.Series, logged: pl.Series) -> pl.Expr:
    """`3,0` is the number 3 only where one table has all ids so, and the other has no comma."""
    if len(ids) and ids.str.contains(_COMMA_ZERO).all() and not logged.str.contains(",").any():
        return without_zero_decimals(named(name))
    endings = logged.str.extract(_COMMA_ZERO, 2).unique()
    if len(endings) == 1 and endings[0] and not ids.str.contains(",").any():
        return named(name).map_batches(id_text, pl.String, is_elementwise=True) + str(endings[0])
    return named(name)


def _as_time(table: Table, name: str, logged: pl.DataType) -> pl.Expr:
    """A time that the log's type cannot hold keeps its own spelling, and so matches nothing."""
    own = table.schema[name]
    if isinstance(own, pl.Datetime):
        time = named(name).dt.epoch(own.time_unit).cast(pl.Datetime(own.time_unit))
    else:
        time = table.time(name).cast(pl.Datetime("us"))
    if isinstance(logged, pl.Datetime):
        same = naive = time.cast(pl.Datetime(logged.time_unit), strict=False)
        if logged.time_zone:
            same = naive.dt.replace_time_zone("UTC").dt.convert_time_zone(logged.time_zone)
    else:
        same = naive = time.dt.date()
    exact = naive.cast(pl.Datetime(own.time_unit if isinstance(own, pl.Datetime) else "us")) == time
    return pl.when(exact).then(same.cast(pl.String)).otherwise(named(name).cast(pl.String))


def _as_logged_text(table: Table, name: str, log: Table, partner: str) -> pl.Expr:
    """Text spells a time in many ways, so the log's own spellings are looked up."""
    with log.reading():
        distinct = pl.concat(log.select([partner])).unique(maintain_order=True)
        found = distinct.select(text=named(partner).cast(pl.String), time=log.time(partner))
        known = found.drop_nulls().unique("time", keep="first").collect()
    own = named(name).cast(pl.String)
    if known.is_empty():
        return own
    return table.time(name).replace_strict(known["time"], known["text"], default=own)


def _are_hex_of(text: pl.Series, hexed: pl.Series) -> bool:
    """The same text stored as binary would be twice as long in hexadecimal."""
    if not text.str.contains("^([0-9a-f]{2})+$").all():
        return False
    as_text = set(text.cast(pl.Binary).bin.encode("hex")) & set(hexed)
    as_hex = set(text) & set(hexed)
    if as_text or as_hex:
        return len(as_hex) > len(as_text)
    return text.str.len_bytes().max() == hexed.str.len_bytes().max()


def _are_hex_of_uuid_text(ids: pl.Series) -> bool:
    return bool((ids.str.len_bytes() == 2 * 36).any())


def _to_hex(ids: pl.Series, keep_dashes: bool) -> pl.Series:
    text = id_text(ids)
    spelled = text.cast(pl.Binary).bin.encode("hex")
    if keep_dashes:
        return spelled
    packed = text.str.replace_all("-", "", literal=True).str.to_lowercase()
    return packed.zip_with(text.str.contains(_UUID).fill_null(False), spelled)


def _from_binary(ids: pl.Series, like: str) -> pl.Series:
    if pl.Series([like]).str.contains(_UUID).item() and (ids.bin.size() == 16).all():
        text = ids.bin.encode("hex").str.replace(_UUID_PARTS, "${1}-${2}-${3}-${4}-${5}")
        return text.str.to_uppercase() if like.isupper() else text
    try:
        return ids.cast(pl.String)
    except pl.exceptions.PolarsError:
        return id_text(ids)
