import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opelint import OpelintError
from opelint.inputs.times import TimeReader

from .reading import evaluated, opened

MOMENT = datetime(2024, 1, 31, 15, 4, 5, tzinfo=UTC)
MIDNIGHT = MOMENT.replace(hour=0, minute=0, second=0)
MINUTE = MOMENT.replace(second=0)
QUARTER = MOMENT + timedelta(seconds=0.25)


def numbers(values, beside=None, **options):
    table = opened(pl.DataFrame({"x": values}).with_columns(y=pl.lit(beside)), **options)
    return evaluated(table, table.number("x"))


def times(values, **options):
    table = opened(pl.DataFrame({"t": values}).with_columns(y=1), **options)
    return evaluated(table, table.time("t"))


def micros(moment):
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def test_unambiguous_numbers_need_no_context():
    spelled = {
        " 1.5 ": 1.5, "1e-3": 0.001, "+2": 2, "0,25": 0.25, "0,125": 0.125, "1,5E-3": 0.0015,
        "1,234.5": 1234.5, "1.234,5": 1234.5, "1\u00a0234,5": 1234.5, "1'234.5": 1234.5,
        "1,234,567": 1234567, "1.234.567": 1234567, "1234,567": 1234.567, "\u22123": -3,
        "１２": 12, "25%": 0.25, "-$4.50": -4.5, "4,50 €": 4.5, "TRUE": 1, "false": 0, "t": 1,
        "inf": math.inf,
    }  # fmt: skip
    assert numbers(list(spelled)) == list(spelled.values())


def test_empty_is_null_and_unreadable_is_nan():
    assert numbers([None, "", " ", "NA", "n/a", "NaN", " nan", "NULL", "\\N"], "y") == [None] * 9
    assert numbers(["NaN", "1"]) == [None, 1]
    assert all(map(math.isnan, numbers(["about 3", "#DIV/0!", "1,23,4", "1 2", "1.2.3", "%"])))
    assert numbers([1.5, math.nan, None], "y") == [1.5, None, None]
    assert all(map(math.isnan, numbers([date(2024, 1, 1)]) + numbers([[1]])))


def test_stored_types():
    assert numbers([True, False]) == [1, 0]
    assert numbers([Decimal("0.25")]) == [0.25]
    assert numbers(pl.Series(["7", "0,5"], dtype=pl.Categorical)) == [7, 0.5]


def test_the_decimal_mark_comes_from_the_column_then_the_table_then_the_user():
    assert numbers(["1,234", "0.5"], beside="0,5") == [1234, 0.5]
    assert numbers(["1.234", "1,234", "0,5"], beside="0.5") == [1234, 1.234, 0.5]
    assert numbers(["1,234"], beside="0.5") == [1234]
    assert numbers(["1,234"], beside="0,5") == [1.234]
    assert numbers(["1.234"]) == [1.234]
    assert numbers(["1,234", "1.234"], decimal_mark="comma") == [1.234, 1234]
    with pytest.raises(OpelintError, match=r"^column 'x' .*'1,234'.*--decimal-mark comma\.$"):
        numbers(["7"] * 500 + ["1,234"])


@given(st.lists(st.floats(-1e12, 1e12), min_size=1), st.sampled_from([".,", ",.", ", "]))
def test_formatted_numbers_read_back(values, marks):
    texts = [f"{value:,.2f}".translate(str.maketrans(".,", marks)) for value in values]
    assert numbers(texts) == [float(f"{value:.2f}") for value in values]


SPELLINGS = {
    "2024-01-31 15:04:05": MOMENT,
    "2024-01-31T15:04:05Z": MOMENT,
    "2024-01-31T15:04:05.2500000Z": QUARTER,
    "2024-01-31 15:04:05,250": QUARTER,
    "2024-01-31 16:04:05.25+01:00": QUARTER,
    "2024-01-31 10:04:05-05": MOMENT,
    "2024-01-31 20:34:05 +0530": MOMENT,
    "2024-01-31 15:04:05 UTC": MOMENT,
    "2024-01-31 15:04:05 +0000 UTC": MOMENT,
    " 2024-01-31 15:04 ": MINUTE,
    "2024-01-31": MIDNIGHT,
    "2024/1/31 15:04:05": MOMENT,
    "20240131T150405Z": MOMENT,
    "31.01.2024 15:04": MINUTE,
    "31.01.24": MIDNIGHT,
    "31/01/2024 15:04:05": MOMENT,
    "31/01/24": MIDNIGHT,
    "31 Jan 2024 15:04:05": MOMENT,
    "31-JAN-24": MIDNIGHT,
    "January 31, 2024 3:04 PM": MINUTE,
    "31/Jan/2024:15:04:05 +0000": MOMENT,
    "Wed, 31 Jan 2024 15:04:05 GMT": MOMENT,
    "1706713445": MOMENT,
    "1706713445.25": QUARTER,
    "1706713445250": QUARTER,
    "1706713445250000": QUARTER,
    "1706713445250000999": QUARTER,
}


def test_each_spelling_of_a_time_alone_and_among_the_others():
    expected = [micros(moment) for moment in SPELLINGS.values()]
    assert [times([text])[0] for text in SPELLINGS] == expected
    assert times(list(SPELLINGS)) == expected
    assert times(list(SPELLINGS)[::-1]) == expected[::-1]


def test_stored_times():
    paris = pl.Series([MOMENT]).dt.convert_time_zone("Europe/Paris").dt.cast_time_unit("ns")
    seconds = 1_706_713_445
    for values in (paris, [seconds], [seconds * 1e3], [seconds * 10**9], [20240131150405]):
        assert times(values) == [micros(MOMENT)]
    assert times([MOMENT.date()]) == times([20240131]) == [micros(MIDNIGHT)]
    assert times([0, 1, 2]) == [0, 1_000_000, 2_000_000]
    assert times([1, 2], time_unit="ms") == [1_000, 2_000]


def test_what_is_no_time_is_null():
    assert times(["soon", "", None, "2024-02-30", "2024-01-31 15:04 PST", "1e99"]) == [None] * 6
    assert times([math.nan, math.inf, 1e300]) == [None] * 3
    assert times([True]) == times([None]) == [None]


def test_the_order_of_day_and_month_is_found_anywhere_or_asked_for():
    first_of_february = micros(datetime(2024, 2, 1, tzinfo=UTC))
    assert times(["01/02/2024"] * 5_000 + ["13/02/2024"])[0] == first_of_february
    assert times(["2/1/2024 12:00:00 AM", "2/13/2024 1:00:00 PM"])[0] == first_of_february
    assert times(["01/02/2024"], date_order="day-first") == [first_of_february]
    for values in (["01/02/2024"], ["13/02/2024", "02/13/2024"], ["2024-01-01"] * 500 + ["1/2/24"]):
        with pytest.raises(OpelintError, match=r"^column 't' .*--date-order month-first\.$"):
            times(values)


def test_a_spreadsheets_serial_dates_are_not_taken_for_seconds():
    with pytest.raises(OpelintError, match="--time-unit days"):
        times(["45322.5"])
    assert times(["45322.5"], time_unit="days") == [micros(MIDNIGHT + timedelta(hours=12))]


@given(st.lists(st.text("0123456789-/:., TZ+ampJan%\\é", max_size=24), min_size=1, max_size=4))
def test_a_value_reads_alike_whatever_stands_before_it(texts):
    how = {"date_order": "day-first", "time_unit": "s"}
    assert times([*texts, "2024-01-31"], **how) == [
        *(times([text], **how)[0] for text in texts),
        micros(MIDNIGHT),
    ]


@pytest.mark.parametrize("first", range(5))
def test_offsets_and_decimals_may_differ_from_row_to_row(first):
    spelled = [
        "2024-03-14 12:00:00.500+00:00",
        "2024-03-14 14:00:00.500+02:00",
        "2024-03-14 12:00:00.500000+00",
        "2024-03-14 12:00:00.5+00:00",
        "2024-03-14 12:30:00.500+00:30",
    ]
    times = TimeReader("t")(pl.Series(spelled[first:] + spelled[:first]))
    assert times.to_list() == [1_710_417_600_500_000] * 5
