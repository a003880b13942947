"""Records as plain JSON values."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any


def to_plain(value: Any) -> Any:
    """What is undefined becomes `None`, and fields declared with `repr=False` are left out."""
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if is_dataclass(value):
        shown = (member.name for member in fields(value) if member.repr)
        return {name: to_plain(getattr(value, name)) for name in shown}
    return value


def to_json(value: Any) -> str:
    return json.dumps(to_plain(value), indent=2, ensure_ascii=False, allow_nan=False) + "\n"
