"""Ids compared by value, and hashes that never change between versions.

Every id becomes one 64-bit code: a whole number is its own code, and any other text is hashed.
So 7, 7.0 and "7" are one id, while "007" is another.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from opelint.arrays import Hashes, Ints

MISSING = np.iinfo(np.int64).min

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_EMPTY = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "<NA>"]
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], dtype=np.uint64)
_GLANCE = 1_024


def id_codes(ids: pl.Series) -> Ints:
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
    if ids.dtype.is_numeric():
        whole = ids.cast(pl.Int64, strict=False)
        fits = whole.null_count() == ids.null_count()
        if fits and (ids.dtype.is_integer() or (whole == ids).all()):
            return (whole.fill_null(MISSING) if whole.has_nulls() else whole).to_numpy()
    if ids.head(_GLANCE).n_unique() >= min(len(ids), _GLANCE) // 2:
        return _text_codes(id_text(ids))
    # Most text columns repeat a few values, which are cheaper to find than to parse.
    distinct = ids.unique()
    codes = pl.Series(_text_codes(id_text(distinct)))
    return ids.replace_strict(distinct, codes, return_dtype=pl.Int64).to_numpy()


def id_text(ids: pl.Series) -> pl.Series:
    """The one spelling of each id."""
    text = ids.cast(pl.String)
    if ids.dtype.is_integer():
        return text
    text = text.str.strip_chars()
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        # An accent may be saved within its letter or after it.
        text = text.str.normalize("NFC")
    if text.filter(text.str.ends_with("0")).str.contains("[.,]").any():
        text = text.str.replace(r"^(0|-?[1-9][0-9]*)(\.0+|,00?)$", "${1}")
    if text.filter(text.str.len_bytes() <= len("false")).is_in(list(_TRUTHS)).any():
        text = text.replace(_TRUTHS)
    return text


def id_labels(ids: pl.Series) -> pl.Series:
    return id_text(ids).fill_null("").replace("", "(empty)")


def mix(codes: Ints | Hashes, salt: int = 0) -> Hashes:
    """SplitMix64's scrambler: a one-to-one map under which near codes land far apart."""
    hashes = codes.view(np.uint64) + np.uint64((salt + 1) * int(GOLDEN) % 2**64)
    hashes ^= hashes >> np.uint64(30)
    hashes *= np.uint64(0xBF58476D1CE4E5B9)
    hashes ^= hashes >> np.uint64(27)
    hashes *= np.uint64(0x94D049BB133111EB)
    hashes ^= hashes >> np.uint64(31)
    return hashes


def combine(columns: Sequence[Ints], rows: int) -> Ints:
    """One code for each row's tuple of codes."""
    if not columns:
        return np.zeros(rows, dtype=np.int64)
    codes = columns[0]
    for column in columns[1:]:
        codes = mix(codes).view(np.int64) + column
    return codes


def _text_codes(text: pl.Series) -> Ints:
    whole = text.cast(pl.Int64, strict=False)
    codes = whole.fill_null(MISSING).to_numpy(writable=True)
    # Only a short text can be a whole number as we write it, or a word for "empty".
    short = (text.str.len_bytes() <= len(str(MISSING))).fill_null(True)
    special = (whole.filter(short).cast(pl.String) == text.filter(short)).fill_null(False)
    hashed = ~short.to_numpy()
    hashed[~hashed] = ~(special | text.filter(short).is_in(_EMPTY).fill_null(True)).to_numpy()
    if hashed.any():
        codes[hashed] = _hash_text(text.filter(hashed)).view(np.int64)
    return codes


def _hash_text(text: pl.Series) -> Hashes:
    """Fold each value's bytes, eight at a time, into its length."""
    left = text.str.len_bytes().to_numpy().astype(np.int64)
    at = np.cumsum(left) - left
    joined = text.str.join("").cast(pl.Binary).item() + bytes(8)
    words: Hashes = np.ndarray(len(joined) - 7, dtype="<u8", buffer=joined, strides=(1,))
    hashes = running = mix(left)
    rows = np.arange(len(left))
    while len(rows):
        for _ in range((int(left.min()) - 1) // 8):
            running = mix(running ^ words[at])
            at, left = at + 8, left - 8
        hashes[rows] = running = mix(running ^ (words[at] & _LOW_BYTES.take(left, mode="clip")))
        more = np.flatnonzero(left > 8)
        rows, running, at, left = rows[more], running[more], at[more] + 8, left[more] - 8
    return hashes
