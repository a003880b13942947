"""Which stretch of a log is judged, and where its late outcomes are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from opelint.options.declare import Options, option

TIME = "Time"


@dataclass(frozen=True, kw_only=True)
class TimeOptions(Options):
    """These apply to the checked log, and not to those of --train or --oracle."""

    since: Any = option(
        None,
        "Use only rows from then on; 14d counts back from the newest row.",
        panel=TIME,
        metavar="TIME",
    )
    until: Any = option(
        None, "Use only rows up to then; a date takes that whole day.", panel=TIME, metavar="TIME"
    )
    trained_until: Sequence[Any] = option(
        (), "The candidate saw data up to then.", panel=TIME, metavar="[NAME=]TIME"
    )
    outcomes: Any = option(
        None, "A table of later outcomes, with keys and timestamps.", panel=TIME, metavar="FILE"
    )
    window: Any = option(
        None, "How long after its event an outcome counts, as in 7d.", panel=TIME, metavar="SPAN"
    )
