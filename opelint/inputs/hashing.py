"""Hashes of codes and of text."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from opelint.arrays import Hashes, Ints

Hasher = Callable[[pl.Series], Hashes]

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_GLANCE = 2**12
"""The first codes, which show whether they come in runs."""
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], dtype=np.uint64)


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


def runs_of(codes: Ints) -> tuple[Ints, Ints] | None:
    """Starts and lengths, if equal codes mostly follow each other, as an event's rows do."""
    top = codes[:_GLANCE]
    if len(top) < _GLANCE or not 0 < np.count_nonzero(top[1:] != top[:-1]) < _GLANCE / 2:
        return None
    starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
    return starts, np.diff(starts, append=len(codes))


def quick_hash(text: pl.Series) -> Hashes:
    """polars' own hash, which may change with its version: never store it."""
    return text.hash().to_numpy(writable=True)


def stable_hash(text: pl.Series) -> Hashes:
    """A hash that never changes: a value's bytes are folded into its length, eight at a time."""
    left = text.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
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
