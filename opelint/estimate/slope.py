"""SLOPE (Su, Srinath and Krishnamurthy, 2020): choosing a threshold from the log itself."""

import math
from collections.abc import Sequence
from typing import TypeVar

from opelint.facts.interval import Interval

_Point = TypeVar("_Point", bound=Interval)


def slope(sweep: Sequence[_Point]) -> _Point | None:
    """Of a sweep from most bias to least: the most biased that agrees with all that have less."""
    if len(sweep) < 2 or any(math.isnan(point.width) for point in sweep):
        return None
    agreeing: list[_Point] = []
    for point in reversed(sweep):
        if any(
            abs(point.estimate - other.estimate)
            > (point.width + (math.sqrt(6) - 1) * other.width) / 2
            for other in agreeing
        ):
            break
        agreeing.append(point)
    return agreeing[-1]
