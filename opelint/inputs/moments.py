"""The times and spans that options give, in microseconds."""

import re
from datetime import UTC, date, datetime, timedelta

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs import times
from opelint.inputs.log import Log
from opelint.words import exact

HOUR = 3_600_000_000
DAY = 24 * HOUR

_SPANS = {"min": HOUR // 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_SPAN = r"(\d{1,6}(?:\.\d+)?) ?(min(?=(?:ute)?s?$)|h(?=$|our)|d(?=$|ay)|w(?=$|eek))[a-z]*"
_MICROSECOND = timedelta(microseconds=1)
_FIRST_EPOCH = 1_461 * DAY
"""A number that means a time before 1974 is more likely a year, or a count of days."""


def as_span(given: object) -> int | None:
    """`None` unless it is a length of time, such as 14d."""
    if isinstance(given, timedelta):
        return given // _MICROSECOND if given > timedelta(0) else None
    found = re.fullmatch(_SPAN, str(given).strip().lower())
    return (round(float(found[1]) * _SPANS[found[2]]) or None) if found else None


def span_text(span: int) -> str:
    unit = next((unit for unit in ("d", "h") if span % _SPANS[unit] == 0), "min")
    return exact(span / _SPANS[unit]) + unit


def require_times(log: Log, option: str) -> None:
    if "timestamp" not in log.roles:
        raise OpelintError(
            f"{option} needs timestamps, and {log.name} has none. Name their column with "
            "--timestamp."
        )


def first_and_last(given: object, option: str, log: Log) -> tuple[int, int]:
    """The ends of what a time stands for. They differ for a date, which is a whole day in UTC."""
    # pandas' NaT is a datetime too, but is not equal to itself.
    if isinstance(given, datetime) and given == given:
        aware = given if given.tzinfo else given.replace(tzinfo=UTC)
        time = (aware - datetime.fromtimestamp(0, UTC)) // _MICROSECOND
        return time, time
    text = pl.Series([given.isoformat() if isinstance(given, date) else str(given).strip()])
    table, column = log.table, log.roles["timestamp"]
    unit = table.options.time_unit
    digits = None if unit else times.digits_format(text, option)
    order = table.date_order(column) or times.date_order(text.to_frame().lazy())
    read: int | None = times.TimeReader(option, order, unit, digits)(text).item()
    is_number = not digits and text.cast(pl.Float64, strict=False).item() is not None
    if read is None or (is_number and read < _FIRST_EPOCH and _has_calendar_times(log)):
        span = ", or a span such as 36h, 14d or 2w" * (option == "--since")
        raise OpelintError(
            f"{option} must be a time such as 2024-03-01 or 2024-03-01T12:00:00Z{span}, "
            f"not '{given}'."
        )
    has_clock = re.search(r":|T\d|\d{14}", text.item(), re.IGNORECASE)
    is_day = read % DAY == 0 and not has_clock and (not is_number or unit == "days")
    return read, read + (DAY - 1) * is_day


def _has_calendar_times(log: Log) -> bool:
    """A simulator's log may count its seconds from 0."""
    with log.table.reading():
        top = pl.concat(log.table.parts).head(100).select(log.column("timestamp")).collect()
    return bool((top.to_series() >= _FIRST_EPOCH).any())
