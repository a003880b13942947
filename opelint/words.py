"""Figures and names as they are written in messages."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

SMALLEST_PLAIN, LARGEST_PLAIN = 1e-9, 1e15
"""Beyond these, nobody could count the digits, so a figure gets an exponent."""


def figure(value: float | None, digits: int = 3) -> str:
    """A number with `digits` significant digits, or all of its whole digits if it has more."""
    if value is None or math.isnan(value):
        return "n/a"
    if 10**digits - 0.5 <= abs(value) < LARGEST_PLAIN:
        return f"{value:,.0f}"
    text = f"{value + 0.0:.{digits}g}"
    return f"{Decimal(text):,f}" if SMALLEST_PLAIN <= abs(value) < LARGEST_PLAIN else text


def exact(value: float) -> str:
    """A setting or the tick of an axis, which was chosen and so is not rounded."""
    return figure(value, 10)


def percent(share: float) -> str:
    """A share in whole percent, with decimals only where they are needed to tell it from 0."""
    scaled = 100 * share
    return f"{scaled:,.0f}%" if abs(scaled) >= 9.95 else f"{figure(scaled, 2)}%"


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 5) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    names = [str(item) for item in items]
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def quoted(names: Iterable[str], most: int = 5) -> str:
    return listing((f"'{name}'" for name in names), most)


def shortened(name: str, most: int) -> str:
    """A long name keeps both ends, where names differ."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def moment(microseconds: float) -> str | None:
    try:
        time = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)
    except OverflowError:
        return None
    return time.isoformat(timespec="seconds")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def baseline_name(baseline: str | None) -> str:
    return "the logging policy" if baseline is None else f"'{baseline}'"


def accidental_keys(columns: tuple[str, ...]) -> str:
    """A sentence to follow a remedy, if a table was joined on any such columns."""
    if not columns:
        return ""
    return (
        f" It is keyed by {quoted(columns)}, which the log also has. If that is by accident, "
        "name the real keys with --key, or rename the column."
    )
