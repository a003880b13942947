"""Tables that know no output format, and how figures are written in them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from opelint.facts.interval import Interval, Verdict
from opelint.words import LARGEST_PLAIN, SMALLEST_PLAIN, figure, percent

MARKS: dict[Verdict, str] = {"better": "▲", "inconclusive": "?", "worse": "▼", "untrusted": "!"}
"""They tell verdicts apart where there is no colour."""

WITHHELD = "withheld"
UNFOLDED_ROWS = 12


@dataclass(frozen=True)
class Bar:
    """An interval and zero, in percent of a width that the rows of a table share."""

    zero: float
    low: float
    estimate: float
    high: float


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """An interval or a remark, which is shown more quietly."""
    verdict: Verdict | None = None
    """Set where the cell is a verdict, or takes the look of one."""
    state: str = ""
    """The verdict in words, where `text` is the figure that it rests on."""
    struck: bool = False
    """An untrusted figure, which is shown for diagnosis only."""
    bar: Bar | None = None


@dataclass(frozen=True)
class DisplayTable:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = field(default_factory=list)
    labels: int = 1
    """How many columns hold words; the rest hold figures."""

    @property
    def fold(self) -> int:
        """How many rows a page shows at first. It never folds away only one or two."""
        return len(self.rows) if len(self.rows) <= UNFOLDED_ROWS else UNFOLDED_ROWS * 2 // 3

    def only(self, *headers: str) -> Self:
        kept = [at for at, header in enumerate(self.headers) if header in headers]
        return replace(
            self,
            headers=[self.headers[at] for at in kept],
            rows=[[row[at] for at in kept] for row in self.rows],
            labels=sum(at < self.labels for at in kept),
        )

    def without_details(self) -> Self:
        return replace(self, rows=[[replace(cell, detail="") for cell in row] for row in self.rows])


def verdict_cell(verdict: Verdict) -> Cell:
    return Cell(f"{MARKS[verdict]} {verdict}", verdict=verdict)


def figures(*values: float, struck: bool = False) -> list[Cell]:
    return [Cell(figure(value), struck=struck) for value in values]


def interval_cell(interval: Interval, signed: bool = False, struck: bool = False) -> Cell:
    """An estimate and its ends, with as many decimals as tell them apart."""
    decimals = _decimals(interval)
    pattern = "+" * signed + (".3g" if decimals is None else f",.{decimals}f")
    return replace(
        _interval_cell(interval, lambda value: format(value + 0.0, pattern)), struck=struck
    )


def lift_cell(lift: Interval, relative: Interval) -> Cell:
    """In percent, unless the baseline's value may be 0."""
    if math.isnan(relative.estimate):
        return interval_cell(lift, signed=True)
    return percent_cell(relative)


def percent_cell(relative: Interval) -> Cell:
    return _interval_cell(relative, lambda share: "+" * (share > 0) + percent(share))


def inline(cell: Cell, gap: str = " ") -> str:
    text = f"{cell.text} {cell.state}" if cell.state else cell.text
    return f"{text}{gap}({cell.detail})" if cell.detail else text


def chance(share: float) -> str:
    """Resamples never prove 0% or 100%."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else share_of(share)


def share_of(share: float) -> str:
    return "n/a" if math.isnan(share) else percent(share)


def _interval_cell(interval: Interval, show: Callable[[float], str]) -> Cell:
    estimate, low, high = (
        "n/a" if math.isnan(value) else show(value)
        for value in (interval.estimate, interval.low, interval.high)
    )
    return Cell(estimate, "" if low == high == "n/a" else f"{low} to {high}")


def _decimals(interval: Interval) -> int | None:
    """`None` where only an exponent will do."""
    sizes = [abs(value) for value in (interval.estimate, interval.low, interval.high)]
    sizes = sorted(size for size in sizes if 0 < size < math.inf)
    if not sizes:
        return 0
    size = sizes[len(sizes) // 2]
    decimals = 2 - math.floor(math.log10(size))
    if not SMALLEST_PLAIN <= size < LARGEST_PLAIN:
        return None
    if 1e-7 * size < interval.width < size:
        decimals = max(decimals, -math.floor(math.log10(interval.width / 2)))
    return max(decimals, 0)
