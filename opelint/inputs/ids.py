"""Ids compared by value.

Every id becomes one 64-bit code: a whole number is its own code, and any other text is hashed.
So 7, 7.0 and "7" are one id, while "007" and "7,0" are others.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from opelint.arrays import Bools, Ints
from opelint.inputs.hashing import Hasher, quick_hash, runs_of
from opelint.inputs.lists import flat
from opelint.inputs.numbers import EMPTY, is_text

MISSING = np.iinfo(np.int64).min

_BLANKS = [*EMPTY, *map(str.upper, EMPTY), *map(str.title, EMPTY), "NaN", "NaT"]
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_GLANCE = 1_024
_SLICE = 2**15
"""The bytes of so many ids stay in the cache."""


def id_codes(ids: pl.Series, hasher: Hasher = quick_hash, blanks: Sequence[str] = ()) -> Ints:
    """`blanks` are words that stand for no id."""
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
    if ids.dtype.is_numeric():
        whole = ids.cast(pl.Int64, strict=False)
        fits = whole.null_count() == ids.null_count()
        if fits and (ids.dtype.is_integer() or (whole == ids).all()):
            return (whole.fill_null(MISSING) if whole.has_nulls() else whole).to_numpy()
    text = ids.cast(pl.String) if is_text(ids.dtype) else id_text(ids)
    codes = hasher(text).view(np.int64)
    if runs := runs_of(codes):
        starts, lengths = runs
        return id_codes(text.gather(starts), hasher, blanks).repeat(lengths)
    if len(unsure := np.flatnonzero(_may_be_respelled(text))):
        text = text.gather(unsure)
        is_blank = text.is_in(list(blanks) or [""]).fill_null(False).to_numpy()
        codes[unsure] = np.where(is_blank, MISSING, _respelled_codes(text, hasher))
    return codes


def optional_codes(ids: pl.Series, hasher: Hasher = quick_hash) -> Ints:
    """For users, events and the like, whose absence exports spell as NULL, NA or None.

    As an action or a segment, "NA" or "none" may well be a name, so `id_codes` keeps them.
    """
    return id_codes(ids, hasher, _BLANKS)


def place_in(ids: pl.Expr, lists: pl.Expr) -> pl.Expr:
    """Where each row's list first holds the row's id, from 0; null if it does not."""
    return pl.struct(id=ids, list=lists).map_batches(_place_in, pl.Int64, is_elementwise=True)


def _place_in(rows: pl.Series) -> pl.Series:
    ids, lists = rows.struct.unnest()
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    owner = np.arange(len(ids)).repeat(lengths)
    listed = id_codes(flat(lists))
    found = np.flatnonzero((listed == id_codes(ids)[owner]) & (listed != MISSING))
    owners, first = np.unique(owner[found], return_index=True)
    places = found[first] - (lengths.cumsum() - lengths)[owners]
    return pl.Series(dtype=pl.Int64).extend_constant(None, len(ids)).scatter(owners, places)


def id_text(ids: pl.Series) -> pl.Series:
    """The one spelling of each id."""
    if ids.dtype == pl.Binary:
        return ids.bin.encode("hex")
    text = ids.cast(pl.String)
    if ids.dtype.is_integer():
        return text
    if ids.dtype.is_float():
        whole = ids.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with((whole == ids).fill_null(False), text)
    text = text.str.strip_chars()
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        # An accent may be saved within its letter or after it.
        text = text.str.normalize("NFC")
    if text.filter(text.str.ends_with("0")).str.contains(".", literal=True).any():
        text = text.str.replace(r"^(0|-?[1-9][0-9]*)\.0+$", "${1}")
    if text.filter(text.str.len_bytes() <= len("false")).is_in(list(_TRUTHS)).any():
        text = text.replace(_TRUTHS)
    return text


def id_labels(ids: pl.Series) -> pl.Series:
    """Each id as a report shows it."""
    return detached(id_text(ids).fill_null("").replace("", "(empty)"))


def detached(ids: pl.Series) -> pl.Series:
    """In memory of their own: a few views would keep a whole batch's text alive."""
    if ids.dtype not in (pl.String, pl.Binary):
        return ids
    return pl.Series(ids.name, ids.to_list(), ids.dtype)


def _may_be_respelled(text: pl.Series) -> Bools:
    """Whether an id may be empty, a number, a truth value, padded or accented. Most are not.

    Looking at lengths and bytes is several times faster than stripping or parsing.
    """
    length = text.str.len_bytes().fill_null(0).to_numpy()
    unsure: Bools = length <= len("false")
    if (is_short := length <= len(str(MISSING))).any():
        # Signs and digits come before the colon in ASCII.
        unsure |= is_short & (text < ":").fill_null(False).to_numpy()
    if any(map(_has_odd_bytes, (text.slice(at, _SLICE) for at in range(0, len(text), _SLICE)))):
        last = text.cast(pl.Binary).bin.get(-1, null_on_oob=True)
        is_padded = (text < "!") | (last <= ord(" "))
        has_zero_decimals = (text < ":") & (last == ord("0"))
        is_accented = text.str.len_chars() != text.str.len_bytes()
        unsure |= (is_padded | has_zero_decimals | is_accented).fill_null(True).to_numpy()
    return unsure


def _has_odd_bytes(text: pl.Series) -> bool:
    """A space, a point, or anything but printable ASCII."""
    data = flat(text.cast(pl.Binary).cast(pl.List(pl.UInt8))).to_numpy()
    return bool(len(data) and (data.min() <= ord(" ") or data.max() > ord("~") or ord(".") in data))


def _respelled_codes(text: pl.Series, hasher: Hasher) -> Ints:
    if text.head(_GLANCE).n_unique() >= min(len(text), _GLANCE) // 2:
        return _text_codes(id_text(text), hasher)
    # Most such columns repeat a few values, which are cheaper to find than to parse.
    distinct = text.unique()
    codes = pl.Series(_text_codes(id_text(distinct), hasher))
    return text.replace_strict(distinct, codes, return_dtype=pl.Int64).to_numpy()


def _text_codes(text: pl.Series, hasher: Hasher) -> Ints:
    if text.is_in(["true", "false"]).any():
        text = text.replace({"true": "1", "false": "0"})
    whole = text.cast(pl.Int64, strict=False)
    is_own_code = (whole.cast(pl.String) == text).fill_null(False) | (text == "").fill_null(True)
    codes = whole.fill_null(MISSING).to_numpy()
    return np.where(is_own_code.to_numpy(), codes, hasher(text).view(np.int64))
