"""Records that add up: the sum of two is the record of both sets of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Self


def merge(left: Any, right: Any) -> Any:
    """`left + right`, where `None` is nothing and mappings add up key by key."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict):
        return {key: merge(left.get(key), right.get(key)) for key in left | right}
    return left + right


def merged_by(function: Callable[[Any, Any], Any], **options: Any) -> Any:
    """Declare a field of a `Mergeable` that is not simply added."""
    return field(metadata={"merge": function}, **options)


@dataclass
class Mergeable:
    def __add__(self, other: Self) -> Self:
        merged = {}
        for member in fields(self):
            function = member.metadata.get("merge", merge)
            merged[member.name] = function(getattr(self, member.name), getattr(other, member.name))
        return type(self)(**merged)
