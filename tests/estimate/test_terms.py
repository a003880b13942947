"""The table of terms against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opelint.engine.grouping import Grouping
from opelint.estimate.terms import Definition, Term, TermTable

ONE, OTHER = Term("a", "m", "one"), Term("b", "m", "other")
DEFINITION = Definition(
    groups=4, buckets=8, clustered=True, units_share_buckets=False, conventions=0
)


def table_of(group, bucket, one, other, definition=DEFINITION):
    table, grouping = TermTable(definition), Grouping(group, 4, bucket, 8)
    columns = {ONE: one, OTHER: other}
    table.add_sums(grouping, columns)
    table.add_products(grouping, columns, {})
    table.add_highest(grouping, columns)
    table.add_deepest(grouping, columns)
    return table


@given(st.integers(0, 2**32), st.integers(0, 60))
def test_two_batches_add_up_to_the_whole(seed, cut):
    random = np.random.default_rng(seed)
    # The last group stays empty.
    columns = [
        random.integers(3, size=60),
        random.integers(8, size=60),
        *random.normal(size=(2, 60)),
    ]
    table = table_of(*(c[:cut] for c in columns)) + table_of(*(c[cut:] for c in columns))
    group, bucket, one, other = columns
    combination, mixed = [(2.0, ONE), (-0.5, OTHER)], 2 * one - 0.5 * other
    for at in range(4):
        own = group == at
        by_bucket = np.bincount(bucket[own], mixed[own], 8)
        assert table.by_bucket(combination)[at] == pytest.approx(by_bucket)
        assert table.squares(combination)[at] == pytest.approx(np.sum(mixed[own] ** 2))
        assert table.highest[ONE][at] == one[own].max(initial=0)
        assert table.deepest[ONE][at] == -one[own].min(initial=0)
        with np.errstate(invalid="ignore"):
            variance = table.variance(combination)[at]
        assert variance == pytest.approx(max(np.sum(mixed[own] ** 2), by_bucket @ by_bucket))


def test_sums_of_different_definitions_refuse_to_merge():
    with pytest.raises(ValueError, match="cannot be added"):
        TermTable(DEFINITION) + TermTable(replace(DEFINITION, conventions=1))
