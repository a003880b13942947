"""Declaring an option as a dataclass field, and checking the values that users give it."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from opelint.errors import OpelintError, suggest
from opelint.words import flag, listing


@dataclass(frozen=True)
class Option:
    """What the command line, the config file and validation know about one field."""

    name: str
    type: Any
    default: Any
    help: str
    panel: str | None
    metavar: str | None
    short: str | None
    low: float
    high: float
    if_repeated: str | None
    """What to tell a user who gives several, where taking the last would mislead."""

    @property
    def flag(self) -> str:
        return flag(self.name)

    @property
    def is_path(self) -> bool:
        return self.metavar in ("FILE", "LOG", "DIR")

    def parse(self, value: Any) -> Any:
        origin = get_origin(self.type)
        if origin is Mapping:
            return self._table(value)
        if origin is Sequence:
            is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
            item_type = _without_none(get_args(self.type)[0])
            return tuple(self._one(item, item_type) for item in (value if is_list else [value]))
        if self.if_repeated and isinstance(value, list | tuple) and value:
            if len(value) > 1:
                raise OpelintError(f"{self.flag} was given {len(value)} times. {self.if_repeated}")
            (value,) = value
        return self._one(value, self.type)

    def _table(self, value: Any) -> dict[str, Any]:
        """A mapping, or KEY=VALUE pairs as the command line gives them."""
        if isinstance(value, Mapping):
            return {str(key): item for key, item in value.items()}
        pairs = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(pair, str) and "=" in pair for pair in pairs):
            raise self._refusal(value, self.metavar or "KEY=VALUE")
        table = dict(pair.rsplit("=", 1) for pair in pairs)
        if len(table) < len(pairs):
            raise self._refusal(value, "given once for each key")
        return table

    def _one(self, value: Any, kind: Any) -> Any:
        if get_origin(kind) is Literal:
            choice = value.lower() if isinstance(value, str) else None
            if choice not in get_args(kind):
                raise self._refusal(value, f"one of {listing(get_args(kind), most=20)}")
            return choice
        if kind in (int, float):
            return self._number(value, kind)
        if kind is str and isinstance(value, os.PathLike):
            return os.fspath(value)
        if kind in (str, bool) and not isinstance(value, kind):
            raise self._refusal(value, "text" if kind is str else "true or false")
        return value

    def _number(self, value: Any, kind: type[float]) -> float:
        if isinstance(value, bool) or not isinstance(value, Integral if kind is int else Real):
            raise self._refusal(value, "a whole number" if kind is int else "a number")
        number: float = kind(value)
        if not (math.isfinite(number) and self.low <= number <= self.high):
            limits = (("at least", self.low), ("at most", self.high))
            wanted = [f"{word} {limit:,}" for word, limit in limits if math.isfinite(limit)]
            raise self._refusal(value, " and ".join(wanted) or "finite")
        return number

    def _refusal(self, value: object, wanted: str) -> OpelintError:
        return OpelintError(f"{self.flag} must be {wanted}, not {value!r}.")


def option(
    default: Any,
    help: str,
    *,
    panel: str | None = None,
    metavar: str | None = None,
    short: str | None = None,
    low: float = -math.inf,
    high: float = math.inf,
    if_repeated: str | None = None,
) -> Any:
    """Declare a field of an `Options` class. `low` and `high` bound a number, inclusively."""
    about = {"help": help, "panel": panel, "metavar": metavar, "short": short}
    metadata = about | {"default": default, "low": low, "high": high, "if_repeated": if_repeated}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every command's options."""

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check users' values once, at the door. `None` stands for the default."""
        known = declared(cls)
        for name in values:
            if name not in known:
                raise OpelintError(f"unknown option '{name}'.{suggest(name, known)}")
        given = {name: value for name, value in values.items() if value is not None}
        return cls(**{name: known[name].parse(value) for name, value in given.items()})


def declared(options: type[Options]) -> dict[str, Option]:
    return {
        member.name: Option(name=member.name, type=_without_none(member.type), **member.metadata)
        for member in fields(options)
    }


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        return next(member for member in get_args(annotation) if member is not NoneType)
    return annotation
