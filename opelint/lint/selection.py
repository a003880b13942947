"""The user's choices about rules: which are shown, which are accepted, and how strict they are."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, cast, get_args

from opelint.errors import OpelintError, suggest
from opelint.lint.catalogue import find_rules, prefix_of
from opelint.lint.rule import Severity
from opelint.options.check import CheckOptions
from opelint.words import quoted


class Selection:
    def __init__(self, options: CheckOptions) -> None:
        self._select = _prefixes(options.select, "--select") or [""]
        self._select += _prefixes(options.extend_select, "--extend-select")
        self._ignore = _prefixes(options.ignore, "--ignore")
        self._policy_ignores = {
            policy: _prefixes(selectors, "--per-policy-ignores")
            for policy, selectors in options.per_policy_ignores.items()
        }
        self.severities = dict(_severities(options.severities))
        self.thresholds: dict[str, dict[str, float]] = {}
        for code, name, number in _thresholds(options.thresholds):
            self.thresholds.setdefault(code, {})[name] = number

    def shows(self, code: str, policy: str | None = None) -> bool:
        """As in ruff, the longest matching prefix decides, and `ignore` wins a tie."""
        chosen = _longest(code, self._select) > _longest(code, self._ignore)
        return chosen and not self._ignored_for(code, policy)

    def accepts(self, code: str, policy: str | None) -> bool:
        """Whether the user has said that this fault is known; `select` never changes that."""
        return _longest(code, self._ignore) >= 0 or self._ignored_for(code, policy)

    def _ignored_for(self, code: str, policy: str | None) -> bool:
        return policy is not None and _longest(code, self._policy_ignores.get(policy, [])) >= 0


def _longest(code: str, prefixes: list[str]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)


def _prefixes(selectors: Any, flag: str) -> list[str]:
    listed = selectors if isinstance(selectors, list | tuple) else [selectors]
    parts = [part for selector in listed for part in str(selector).split(",") if part.strip()]
    return [prefix_of(part, f" in {flag}") for part in parts]


def _severities(given: Mapping[str, Any]) -> Iterator[tuple[str, Severity]]:
    """Shorter prefixes come first, so that a rule's own setting has the last word."""
    where = " in --severities"
    for selector in sorted(given, key=lambda selector: len(prefix_of(selector, where))):
        level = str(given[selector]).lower()
        if level not in get_args(Severity):
            raise OpelintError(
                f"the severity of {selector} must be 'error' or 'warning', not '{given[selector]}'."
            )
        yield from ((rule.code, cast(Severity, level)) for rule in find_rules(selector, where))


def _thresholds(given: Mapping[str, Any]) -> Iterator[tuple[str, str, float]]:
    """From `{"RULE.NAME": number}` or `{"RULE": {"NAME": number}}`."""
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from _thresholds({f"{key}.{name}": inner for name, inner in value.items()})
            continue
        selector, _, name = key.partition(".")
        name = name.replace("-", "_")
        rules = find_rules(selector, " in --thresholds")
        known = [threshold for rule in rules for threshold in rule.thresholds]
        if name not in known:
            raise OpelintError(
                f"{selector} has no threshold '{name}'.{suggest(name, known)} "
                f"It has {quoted(known, most=10) or 'none'}."
            )
        number = _number(key, value)
        yield from ((rule.code, name, number) for rule in rules if name in rule.thresholds)


def _number(key: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not number >= 0 or isinstance(value, bool):
        raise OpelintError(f"the threshold {key} must be a number of at least 0, not {value!r}.")
    return number
