"""A cached property that threads can use side by side."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached(Generic[_Value]):  # noqa: N801
    """Before Python 3.12, `functools.cached_property` locks all instances of a class at once."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
