"""Results that are kept on their object, which threads can compute side by side."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached(Generic[_Value]):  # noqa: N801
    """Before Python 3.12, `functools.cached_property` locks all instances of a class at once."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


def remembered(
    owner: object, compute: Callable[..., _Value], arguments: tuple[Hashable, ...]
) -> _Value:
    """`compute(owner, *arguments)`, kept for as long as `owner` lives."""
    results: dict[Hashable, _Value] = owner.__dict__.setdefault("_remembered", {})
    if (compute, arguments) not in results:
        results[compute, arguments] = compute(owner, *arguments)
    return results[compute, arguments]
