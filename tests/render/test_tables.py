import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opelint.facts.interval import Interval
from opelint.render.tables import chance, inline, interval_cell


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        (Interval(0.07706, 0.07089, 0.08372), "0.0771 (0.0709 to 0.0837)"),
        (Interval(1000.12, 1000.1, 1000.15), "1,000.12 (1,000.10 to 1,000.15)"),
        (Interval(0.0, -0.0, 0.0), "0 (0 to 0)"),
        (Interval(2e-12, 1e-12, 3e-12), "2e-12 (1e-12 to 3e-12)"),
        (Interval(0.5), "0.500"),
        (Interval(), "n/a"),
    ],
)
def test_intervals_get_the_decimals_that_they_need(interval, text):
    assert inline(interval_cell(interval)) == text


@given(st.floats(1e-6, 1e9), st.floats(1e-5, 0.9))
def test_the_ends_of_an_interval_never_print_alike(value, share):
    low, high = interval_cell(
        Interval(value, value * (1 - share), value * (1 + share))
    ).detail.split(" to ")
    assert low != high


def test_a_chance_is_never_certain():
    assert [chance(share) for share in (0, 0.5, 0.996, math.nan)] == ["<1%", "50%", ">99%", "n/a"]
