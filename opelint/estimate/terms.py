"""The table of terms, which is the only state of estimation.

A term is a number per row, such as a policy's weight times the reward. Every estimate is a
function of the terms' sums, and its error is, to first order, a linear combination of terms.
"""

from collections import UserDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse

from opelint.arrays import Floats
from opelint.engine.grouping import Grouping
from opelint.merging import Mergeable, merge, merged_by

LOGGER = "\0logger"
"""The policy whose weight is 1. No user's policy can have this name."""
UNIFORM_PROBE = "\0uniform"
"""The policy whose weight is 1/propensity: the uniform one, up to a factor."""

LARGE_ARRAY, SPARSE_SHARE = 2**12, 0.01
"""Above this size, and below this share of entries, packing an array saves more than it costs."""

_Key = TypeVar("_Key")


class Term(NamedTuple):
    policy: str
    metric: str
    kind: str


Columns = Mapping[Term, Floats]
"""Each term's value in each row of a batch."""
Combination = list[tuple[Floats | float, Term]]
"""A sum of terms, each with a coefficient that may differ from group to group."""


@dataclass(frozen=True)
class Definition:
    """What a table's sums mean. Those of different definitions cannot be added."""

    groups: int
    buckets: int
    clustered: bool
    """Whether a unit can have several rows."""
    units_share_buckets: bool
    conventions: Hashable
    """Whatever else the terms depend on, such as the origin of the rewards."""


def _same(left: Definition, right: Definition) -> Definition:
    if left != right:
        raise ValueError(f"sums made under {left} cannot be added to those under {right}")
    return left


def _widest(left: dict[Term, Floats], right: dict[Term, Floats]) -> dict[Term, Floats]:
    both = {term: np.maximum(left[term], right[term]) for term in left.keys() & right.keys()}
    return left | right | both


class Sums(UserDict[Term, Floats]):
    """Arrays by term. A large one that is nearly all 0 is stored sparsely.

    Those are the sums of a policy that takes a few actions of a huge catalogue.
    """

    def __setitem__(self, term: Term, sums: Floats) -> None:
        self.data[term] = sums
        if (
            sums.size > LARGE_ARRAY
            and np.count_nonzero(filled := sums != 0) < SPARSE_SHARE * sums.size
        ):
            # Each kind keeps an index as long as one of the axes.
            kind = scipy.sparse.csr_array if len(sums) < sums.shape[1] else scipy.sparse.csc_array
            places = np.unravel_index(np.flatnonzero(filled), sums.shape)
            self.data[term] = kind((sums[places], places), sums.shape)

    def __getitem__(self, term: Term) -> Floats:
        stored: Any = self.data[term]
        sums: Floats = stored if isinstance(stored, np.ndarray) else stored.toarray()
        return sums

    def __add__(self, other: "Sums") -> "Sums":
        total = Sums()
        total.data = merge(self.data, other.data)
        return total


@dataclass
class TermTable(Mergeable):
    """Whatever it answers is an array with an element per group."""

    definition: Definition = merged_by(_same)
    sums: Sums = field(default_factory=Sums)
    """A row per group, and a column per bucket."""
    products: dict[frozenset[Term], Floats] = field(default_factory=dict)
    """The sum over rows of one term times another, or times itself."""
    highest: dict[Term, Floats] = merged_by(_widest, default_factory=dict)
    deepest: dict[Term, Floats] = merged_by(_widest, default_factory=dict)
    """How far each term reaches above 0, and how far below."""

    def add_sums(self, grouping: Grouping, columns: Columns) -> None:
        for term, values in columns.items():
            self.sums[term] = grouping.by_bucket(values)

    def add_totals(self, grouping: Grouping, columns: Columns) -> None:
        """Sums without buckets, for terms whose error is never asked for."""
        for term, values in columns.items():
            self.sums[term] = grouping.reduce(np.add, grouping.in_order(values))[:, None]

    def add_products(self, grouping: Grouping, columns: Columns, others: Columns) -> None:
        """Of `columns` with each other, and with each of `others`."""
        ordered = {term: grouping.in_order(of) for term, of in {**columns, **others}.items()}
        for first, second in product(columns, ordered):
            if (pair := frozenset((first, second))) not in self.products:
                self.products[pair] = grouping.dot(ordered[first], ordered[second])

    def add_highest(self, grouping: Grouping, columns: Columns) -> None:
        for term, values in columns.items():
            highest = grouping.reduce(np.maximum, grouping.in_order(values))
            self.highest[term] = np.maximum(highest, 0)

    def add_deepest(self, grouping: Grouping, columns: Columns) -> None:
        for term, values in columns.items():
            lowest = grouping.reduce(np.minimum, grouping.in_order(values))
            self.deepest[term] = np.maximum(-lowest, 0)

    def pooled(self, groups: slice) -> "TermTable":
        """These groups as one."""

        def each(table: Mapping[_Key, Floats], operation: np.ufunc) -> dict[_Key, Floats]:
            return {
                key: operation.reduce(of[groups], keepdims=True, initial=0)
                for key, of in table.items()
            }

        return TermTable(
            replace(self.definition, groups=1),
            Sums(each(self.sums, np.add)),
            each(self.products, np.add),
            each(self.highest, np.maximum),
            each(self.deepest, np.maximum),
        )

    def total(self, term: Term) -> Floats:
        total: Floats = self.sums[term].sum(axis=1)
        return total

    def product(self, first: Term, second: Term) -> Floats:
        return self.products[frozenset((first, second))]

    def effective_size(self, term: Term) -> Floats:
        """(Σt)² / Σt²: how many rows, in effect, make up the sum of a positive term."""
        return np.nan_to_num(self.total(term) ** 2 / self.product(term, term))

    def by_bucket(self, combination: Combination) -> Floats:
        parts = [np.reshape(factor, (-1, 1)) * self.sums[term] for factor, term in combination]
        sums: Floats = np.sum(parts, axis=0)
        return sums

    def squares(self, combination: Combination) -> Floats:
        """The sum over rows of its square."""
        pairs = product(combination, repeat=2)
        parts = [a * b * self.product(first, second) for (a, first), (b, second) in pairs]
        squares: Floats = np.maximum(sum(parts), 0)
        return squares

    def design_effect(self, combination: Combination) -> Floats:
        """How much clustering inflates the variance of a combination whose sum is 0."""
        by_rows = self.squares(combination)
        if not self.definition.clustered:
            return np.ones_like(by_rows)
        by_units = np.square(self.by_bucket(combination)).sum(axis=1)
        # Where the terms cancel, as for the logger against itself, what is left is rounding.
        uncancelled = sum(self.squares([part]) for part in combination)
        return np.where(by_rows > 1e-12 * uncancelled, np.fmax(by_units / by_rows, 1), 1.0)

    def variance(self, combination: Combination) -> Floats:
        return self.squares(combination) * self.design_effect(combination)
