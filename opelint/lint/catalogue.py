"""Discovering the rule files, and finding rules by what users call them."""

import pkgutil
from functools import cache
from importlib import import_module

from opelint import rules
from opelint.errors import OpelintError, suggest
from opelint.lint.rule import Rule

FAMILIES = ("LOG", "POL", "OVL", "EST", "TIM", "DEC")
EVERYTHING = "ALL"


@cache
def all_rules() -> dict[str, Rule]:
    """By code, from the log's faults to the decision."""
    found: list[Rule] = [
        getattr(import_module(f"{rules.__name__}.{module.name}"), module.name)
        for module in pkgutil.iter_modules(rules.__path__)
    ]
    found.sort(key=lambda rule: (FAMILIES.index(rule.code[:3]), rule.code))
    return {rule.code: rule for rule in found}


def prefix_of(selector: str, where: str) -> str:
    """The code prefix that a code, a prefix or a rule's name stands for."""
    wanted = selector.strip().replace("_", "-")
    if wanted.upper() == EVERYTHING:
        return ""
    for code, rule in all_rules().items():
        if wanted.lower() == rule.name:
            return code
        if len(wanted) >= 3 and code.startswith(wanted.upper()):
            return wanted.upper()
    known = [*all_rules(), *(rule.name for rule in all_rules().values()), *FAMILIES]
    raise OpelintError(
        f"unknown rule '{selector}'{where}.{suggest(wanted, known)} 'opelint rule' lists them all."
    )


def find_rules(selector: str, where: str = "") -> list[Rule]:
    prefix = prefix_of(selector, where)
    return [rule for code, rule in all_rules().items() if code.startswith(prefix)]
