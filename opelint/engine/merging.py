"""Small records that add up: the sum of two is the record of both sets of rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats, Hashes, Ints
from opelint.engine.index import Index
from opelint.inputs.hashing import combine

SHOWN_ROWS = 5


def merge(left: Any, right: Any) -> Any:
    """`left + right`, where `None` is nothing and mappings add up key by key."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict):
        return {key: merge(left.get(key), right.get(key)) for key in left | right}
    return left + right


def merged_by(function: Callable[[Any, Any], Any], **options: Any) -> Any:
    """Declare a field of a `Mergeable` that is not simply added."""
    return field(metadata={"merge": function}, **options)


@dataclass
class Mergeable:
    def __add__(self, other: Self) -> Self:
        merged = {}
        for member in fields(self):
            function = member.metadata.get("merge", merge)
            merged[member.name] = function(getattr(self, member.name), getattr(other, member.name))
        return type(self)(**merged)


@dataclass
class Span(Mergeable):
    low: float = merged_by(min, default=math.inf)
    high: float = merged_by(max, default=-math.inf)

    @classmethod
    def of(cls, values: Floats | Ints) -> Self:
        return cls(values.min().item(), values.max().item()) if len(values) else cls()

    def __bool__(self) -> bool:
        return self.low <= self.high


@dataclass
class FaultyRows(Mergeable):
    """How many rows have a fault, and the first few with what they hold."""

    count: int = 0
    examples: list[tuple[int, str]] = merged_by(
        lambda left, right: sorted(left + right)[:SHOWN_ROWS], default_factory=list
    )

    @classmethod
    def of(cls, guilty: Bools, rows: Ints, show: Callable[[int], str] = lambda _: "") -> Self:
        """`show` describes the element at an index; `rows` ascend."""
        count = int(np.count_nonzero(guilty))
        first = np.flatnonzero(guilty)[:SHOWN_ROWS].tolist() if count else []
        return cls(count, [(int(rows[at]), show(at)) for at in first])

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(row for row, _ in self.examples))


@dataclass
class Moments:
    """Total weight, mean, and the sums of the 2nd to 4th powers of the deviations from it."""

    weight: float = 0.0
    mean: float = 0.0
    m2: float = 0.0
    m3: float = 0.0
    m4: float = 0.0

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> Self:
        if not len(values):
            return cls()
        mean = float(np.average(values, weights=weights))
        deviations = values - mean
        squares = deviations * deviations
        weighted = squares if weights is None else squares * weights
        powers = weighted.sum(), np.dot(weighted, deviations), np.dot(weighted, squares)
        return cls(
            len(values) if weights is None else float(weights.sum()), mean, *map(float, powers)
        )

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        if not (self.weight and other.weight):
            return self if self.weight else other
        mean = self.mean + (other.mean - self.mean) * other.weight / weight
        about_mean = zip(self._about(mean), other._about(mean), strict=True)
        return Moments(weight, mean, *(left + right for left, right in about_mean))

    def _about(self, centre: float) -> tuple[float, float, float]:
        shift = self.mean - centre
        return (
            self.m2 + self.weight * shift**2,
            self.m3 + 3 * shift * self.m2 + self.weight * shift**3,
            self.m4 + 4 * shift * self.m3 + 6 * shift**2 * self.m2 + self.weight * shift**4,
        )


@dataclass
class Largest:
    """The `keep` largest values."""

    values: Floats
    keep: int

    def __post_init__(self) -> None:
        values, keep = self.values, self.keep
        if len(values) <= keep:
            return
        # A cut guessed from every 64th value leaves few to sort, and none of those that tie at it.
        for cut in np.sort(values[::64])[-keep // 32 - 20 :][0], -np.inf:
            above = np.sort(values[values > cut])[-keep:]
            if len(above) == keep or len(above) + np.count_nonzero(values == cut) >= keep:
                self.values = np.append(np.full(keep - len(above), cut), above)
                return

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.concatenate([self.values, other.values]), self.keep)


@dataclass
class Distinct:
    """The `keep` smallest distinct hashes, in order: all of them, or enough to count the rest."""

    hashes: Hashes
    keep: int

    @classmethod
    def of(cls, hashes: Hashes, keep: int) -> Self:
        share = 1.1 * keep / max(len(hashes), 1)
        while True:
            small = np.sort(hashes[hashes < np.uint64(share * 2**64)] if share < 1 else hashes)
            small = np.concatenate([small[:1], small[1:][small[1:] != small[:-1]]])
            if len(small) >= keep or share >= 1:
                return cls(small[:keep], keep)
            share *= 4

    def __add__(self, other: Self) -> Self:
        return self.of(np.concatenate([self.hashes, other.hashes]), self.keep)

    @property
    def is_complete(self) -> bool:
        return len(self.hashes) < self.keep

    @property
    def count(self) -> int:
        if self.is_complete:
            return len(self.hashes)
        return round((self.keep - 1) * 2**64 / float(self.hashes[-1]))


@dataclass
class Tally:
    """Sums per distinct tuple of codes, with the text that each code stands for."""

    keys: Sequence[Ints]
    sums: Floats
    """A row per tuple."""
    labels: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __len__(self) -> int:
        return len(self.sums)

    def __add__(self, other: "Tally") -> "Tally":
        keys = [np.concatenate(both) for both in zip(self.keys, other.keys, strict=True)]
        index, numbers = Index.of(combine(keys, len(self) + len(other)))
        sums = np.zeros((len(index), self.sums.shape[1]))
        sums[: len(self)] = self.sums
        sums[numbers[len(self) :]] += other.sums
        labels = self.labels
        if labels.width and len(index) > len(self):
            labels = pl.concat([labels, other.labels[index.firsts[len(self) :] - len(self)]])
        return Tally([key.take(index.firsts) for key in keys], sums, labels)


def scatter(groups: Ints, values: Floats | None, size: int) -> Floats:
    """The sum of `values`, or the number of rows, in each group."""
    if values is None:
        return np.bincount(groups, minlength=size).astype(np.float64)
    sums = np.zeros(size)
    np.add.at(sums, groups, values)
    return sums
