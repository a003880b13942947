"""Small summaries of many values, which add up from batch to batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Floats, Hashes, Ints
from opelint.engine.index import Index
from opelint.inputs.hashing import combine


@dataclass
class Moments:
    """Total weight, mean, and the sums of the 2nd to 4th powers of the deviations from it."""

    weight: float = 0.0
    mean: float = 0.0
    m2: float = 0.0
    m3: float = 0.0
    m4: float = 0.0

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        if not len(values):
            return cls()
        total = weights.sum()
        # Measuring from the first value keeps the mean of equal values exact.
        mean = values[0] + np.dot(values - values[0], weights) / total
        deviations = values - mean
        squares = deviations * deviations
        weighted = squares * weights
        powers = weighted.sum(), np.dot(weighted, deviations), np.dot(weighted, squares)
        return cls(*map(float, (total, mean, *powers)))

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
            above = np.sort(values.compress(values > cut))[-keep:]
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
            small = np.sort(
                hashes.compress(hashes < np.uint64(share * 2**64)) if share < 1 else hashes
            )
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


def stacked(upper: pl.DataFrame, lower: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([upper, lower])
