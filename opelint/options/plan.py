"""The options of `plan`."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from opelint.errors import OpelintError
from opelint.options.check import CandidateOptions, RuleOptions
from opelint.options.declare import option

DEFAULT_LIFT = 0.05
"""A judgement: a round figure for a lift that is worth a test."""
DEFAULT_POWER = 0.8
"""The convention."""


@dataclass(frozen=True, kw_only=True)
class PlanOptions(RuleOptions, CandidateOptions):
    lift: Any = option(f"{DEFAULT_LIFT:.0%}", "The relative lift worth showing.", metavar="PERCENT")
    power: float = option(DEFAULT_POWER, "The chance of showing it.", low=0.5, high=0.9999)
    rows: int | None = option(
        None, "The size of the next log; by default, that of this one.", low=1, high=10**15
    )
    days: float | None = option(None, "Or its length, at this log's rate.", low=0.001, high=36_500)
    action_features: Any = option(
        None, "A table with a row per action, for --action-group.", metavar="FILE"
    )
    output_format: Literal["text", "json"] = option("text", "What goes to standard output.")

    def relative_lift(self) -> float:
        text = str(self.lift).strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = math.nan
        # A bare 5 could mean 5% or 500%.
        if not 1e-9 < number < (1e6 if text.endswith("%") else 1):
            raise OpelintError(f"--lift must be a gain such as 5% or 0.05, not '{text}'.")
        return number / 100 if text.endswith("%") else number
