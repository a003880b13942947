"""Times in their usual spellings, as microseconds since 1970 in UTC."""

import re
from dataclasses import dataclass

import polars as pl

from opelint.errors import OpelintError

MICROSECONDS = {"s": 1_000_000, "ms": 1_000, "us": 1, "days": 86_400_000_000}
SPREADSHEET_1970 = 25_569
SPREADSHEET_DAYS = (36_526, 54_789)
"""The years 2000 to 2049 as a spreadsheet counts them."""
EARLIEST, LATEST = -30_610_224_000_000_000, 253_402_300_799_000_000
"""The years 1000 to 9999."""

DAY_AND_MONTH = r"^\s*([0-9]{1,2})[-/]([0-9]{1,2})[-/][0-9]{2}"

# A spelling is a date, a clock and a zone. In the formats, \1 and so on are the separators seen.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = {
    r"\d{4}([-/.])\d\d?\1\d\d?": r"%Y\1%m\1%d",
    r"\d{8}(?=T)": "%Y%m%d",
    r"\d\d?\.\d\d?\.\d{4}": "%d.%m.%Y",
    r"\d\d?\.\d\d?\.\d\d": "%d.%m.%y",
    r"\d\d?([-/])\d\d?\1\d{4}": r"%1\1%2\1%Y",
    r"\d\d?([-/])\d\d?\1\d\d": r"%1\1%2\1%y",
    rf"\d\d?([- /]){_MONTH}\1\d{{4}}": r"%d\1%B\1%Y",
    rf"\d\d?([- /]){_MONTH}\1\d\d": r"%d\1%B\1%y",
    rf"[a-z]{{3}}, \d\d? {_MONTH} \d{{4}}": "%a, %d %B %Y",
    rf"{_MONTH} \d\d?(,?) \d{{4}}": r"%B %d\1 %Y",
}
_CLOCKS = {
    r"(,? )\d\d?:\d\d:\d\d(?:\.\d+)?( ?)[ap]m": r"\1%I:%M:%S%.f\2%p",
    r"(,? )\d\d?:\d\d( ?)[ap]m": r"\1%I:%M\2%p",
    # polars reads a fixed number of decimals several times as fast as any number.
    **{
        rf"(T|,? |:)\d\d?:\d\d:\d\d\.\d{{{digits}}}(?!\d)": rf"\1%H:%M:%S.%{digits}f"
        for digits in (3, 6, 9)
    },
    r"(T|,? |:)\d\d?:\d\d:\d\d\.\d+": r"\1%H:%M:%S%.f",
    r"(T| )\d\d?:\d\d:\d\d,\d{3}": r"\1%H:%M:%S,%3f",
    r"(T|,? |:)\d\d?:\d\d:\d\d": r"\1%H:%M:%S",
    r"(T|,? )\d\d?:\d\d": r"\1%H:%M",
    r"T\d{6}": "T%H%M%S",
    "": "",
}
_NO_OFFSET = r"( ?\+00(?::?00)?)$"
_ZONES = {
    # As plain text, it too is read several times faster.
    _NO_OFFSET: r"\1",
    r"( ?(?:Z|UTC|GMT))": r"\1",
    r"( ?(?:UTC|GMT)?)[-+]\d\d(?::?\d\d)?( UTC)?": r"\1%#z\2",
    "": "",
}
_MAY_BE_A_TIME = rf"(?i)^([a-z]{{3}}, )?([-+0-9.,:/ tze]|utc|gmt|[ap]m|{_MONTH}){{1,40}}$"
_DIGITS_ONLY = {r"^(19|20)\d\d[01]\d[0-3]\d$": "%Y%m%d", r"^(19|20)\d{12}$": "%Y%m%d%H%M%S"}


def from_number(number: pl.Expr, unit: str | None) -> pl.Expr:
    """An epoch. With no `unit` its size tells: any time from 1974 to 5138 fits only one."""
    if unit == "ns":
        return (number // 1_000).cast(pl.Int64, strict=False)
    if unit is not None:
        since_1970 = number - SPREADSHEET_1970 if unit == "days" else number
        fits = (since_1970.cast(pl.Float64) * MICROSECONDS[unit]).is_between(EARLIEST, LATEST)
        return pl.when(fits).then((since_1970 * MICROSECONDS[unit]).round()).cast(pl.Int64)
    size = number.cast(pl.Float64).abs()
    return (
        pl.when(size < 1e11)
        .then(from_number(number, "s"))
        .when(size < 1e14)
        .then(from_number(number, "ms"))
        .when(size < 1e17)
        .then(from_number(number, "us"))
        .otherwise(from_number(number, "ns"))
    )


def digits_format(sample: pl.Series, place: str) -> str | None:
    """The format of a column whose first numbers spell dates, as 20240131 does."""
    text = sample.cast(pl.String).drop_nulls()
    if text.is_empty():
        return None
    refuse_spreadsheet_days(text, place)
    for pattern, layout in _DIGITS_ONLY.items():
        if text.str.contains(pattern).all() and not _parse(text, layout).has_nulls():
            return layout
    return None


def refuse_spreadsheet_days(text: pl.Series, place: str) -> None:
    serial = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if serial.is_between(*SPREADSHEET_DAYS).all(ignore_nulls=False):
        raise OpelintError(
            f"{place} holds '{text[0]}', which may be a spreadsheet's date or a count of seconds. "
            "Give --time-unit days or --time-unit s."
        )


def date_order(text: pl.LazyFrame) -> str | None:
    """Which of day and month comes first, if the numbers above 12 in this column agree on it."""
    numbers = pl.first().str.extract_groups(DAY_AND_MONTH).struct.unnest().cast(pl.Int8)
    day_first, month_first = text.select((numbers > 12).any()).collect().row(0)
    return None if day_first == month_first else "day-first" if day_first else "month-first"


@dataclass(frozen=True)
class TimeReader:
    """Reads batches of text. A value's result does not depend on the others in its batch."""

    place: str
    order: str | None = None
    unit: str | None = None
    digits: str | None = None
    has_dates: bool = False
    """Whether the column's first rows spell dates, so that a small number counts no seconds."""

    def __call__(self, text: pl.Series) -> pl.Series:
        times = self._read_like_first(text)
        unread = (times.is_null() & text.is_not_null()).arg_true()
        if unread.is_empty():
            return times
        rest = pl.DataFrame({"row": unread, "text": text[unread].str.strip_chars()})
        rest = rest.filter(pl.col("text").str.contains(_MAY_BE_A_TIME))
        # A zero offset has a format of its own, so a space sets its shape apart.
        shape = pl.col("text").str.replace(_NO_OFFSET, "${1} ").str.replace_all("[0-9]", "0")
        for _, alike in rest.group_by(shape.alias("shape")):
            times = times.scatter(alike["row"], self._read_like_first(alike["text"]))
        return times

    def _read_like_first(self, text: pl.Series) -> pl.Series:
        """The values that are spelled as the first one is; null for the others."""
        first = next(iter(text.drop_nulls().head(1)), "")
        if layout := self._layout(first):
            return _parse(text, layout)
        if self.digits:
            return _parse(text, self.digits)
        if self.has_dates and not self.unit:
            refuse_spreadsheet_days(pl.Series([first]), self.place)
        if re.fullmatch(r"[-+]?\d{1,19}", first):
            number = pl.first().cast(pl.Int64, strict=False)
        else:
            inexact = pl.first().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            number = pl.when(pl.first().str.contains("[.,eE]")).then(inexact)
        return text.to_frame().select(from_number(number, self.unit)).to_series()

    def _layout(self, value: str) -> str | None:
        """The strptime format of one value."""
        layout, rest = "", value
        for spellings in (_DATES, _CLOCKS, _ZONES):
            for pattern, template in spellings.items():
                if found := re.match(pattern, rest, re.ASCII | re.IGNORECASE):
                    layout, rest = layout + found.expand(template), rest[found.end() :]
                    break
            else:
                return None
        if rest or ("%#z" in layout and "%M" not in layout):
            return None
        if "%1" in layout and self.order is None:
            raise OpelintError(
                f"{self.place} holds dates such as '{value}', and its first rows do not show "
                "whether the day or the month comes first. Give --date-order day-first or "
                "--date-order month-first."
            )
        first, second = ("%d", "%m") if self.order == "day-first" else ("%m", "%d")
        return layout.replace("%1", first).replace("%2", second)


def _parse(text: pl.Series, layout: str) -> pl.Series:
    moments = pl.first().str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    times = moments.dt.epoch("us")
    # %Y also takes the "24" of 01/02/24, which is another spelling.
    return text.to_frame().select(pl.when(times >= EARLIEST).then(times)).to_series()
