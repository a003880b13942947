"""`--choose`: how a policy of scores makes its choices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from opelint.errors import OpelintError
from opelint.words import quoted


@dataclass(frozen=True)
class ChoiceSpec:
    kind: Literal["greedy", "epsilon", "softmax"] = "greedy"
    parameter: float = 0.0


def parse_choose(given: Sequence[str]) -> dict[str | None, ChoiceSpec]:
    """By the policy's name, and under `None` for all others."""
    specs: dict[str | None, ChoiceSpec] = {}
    for text in given:
        name, _, rule = text.rpartition("=")
        if (name or None) in specs:
            raise OpelintError(f"--choose is given twice for {quoted([name]) if name else 'all'}.")
        specs[name or None] = _parse_rule(rule)
    return specs


def _parse_rule(rule: str) -> ChoiceSpec:
    kind, colon, text = rule.strip().lower().partition(":")
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if kind == "greedy" and not colon:
        return ChoiceSpec()
    if kind == "epsilon" and 0 <= number <= 1:
        return ChoiceSpec("epsilon", number)
    if kind == "softmax" and 0 < number < math.inf:
        return ChoiceSpec("softmax", number)
    raise OpelintError(
        "--choose must be greedy, epsilon with a share from 0 to 1 as in epsilon:0.1, or softmax "
        f"with a temperature above 0 as in softmax:0.5, not '{rule}'."
    )
