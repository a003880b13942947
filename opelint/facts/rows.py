"""Where in a table a fault lies, and what range its values span."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from opelint.merging import Mergeable, merged_by

if TYPE_CHECKING:
    from opelint.arrays import Bools, Floats, Ints

SHOWN_ROWS = 5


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
        (found,) = guilty.nonzero()
        return cls(len(found), [(int(rows[at]), show(at)) for at in found[:SHOWN_ROWS].tolist()])

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(row for row, _ in self.examples))
