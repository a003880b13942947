"""Prints the report's JSON Schema, from the records' types and docstrings."""

import ast
import inspect
import json
import sys
from dataclasses import fields, is_dataclass
from itertools import pairwise
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

from opelint.decide.records import SCHEMA
from opelint.decide.report import Report

SCALARS = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}


def schema():
    records = {}
    describe(Report, records)
    root = records.pop("Report")
    root["properties"]["schema"] = {"const": SCHEMA}
    root["description"] = (
        "The JSON of opelint check. A number that is undefined is null. Later versions may add "
        "properties without changing the number in 'schema'."
    )
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "opelint report"}
    return heading | root | {"$defs": dict(sorted(records.items()))}


def describe(kind, records):
    origin, members = get_origin(kind), get_args(kind)
    if kind is float:
        return {"type": ["number", "null"]}
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if origin is Literal:
        return {"enum": list(members)}
    if origin in (Union, UnionType):
        return {"anyOf": [describe(member, records) for member in members]}
    if origin is list:
        return {"type": "array", "items": describe(members[0], records)}
    if origin is dict:
        return {"type": "object", "additionalProperties": describe(members[1], records)}
    if kind.__name__ not in records:
        records[kind.__name__] = record(kind, records)
    return {"$ref": f"#/$defs/{kind.__name__}"}


def record(kind, records):
    notes = dict(docstrings(kind))
    properties = {
        member.name: describe(member.type, records) | notes.get(member.name, {})
        for member in fields(kind)
        if member.repr
    }
    return notes.get(kind, {}) | {
        "type": "object",
        "required": list(properties),
        "properties": properties,
    }


def docstrings(kind):
    """Those of the class, and those that follow its fields."""
    for owner in filter(is_dataclass, reversed(kind.__mro__)):
        [node] = ast.parse(inspect.getsource(owner)).body
        for before, after in pairwise([None, *node.body]):
            if isinstance(after, ast.Expr):
                subject = before.target.id if before else owner
                yield subject, {"description": " ".join(after.value.value.split())}


if __name__ == "__main__":
    sys.stdout.write(json.dumps(schema(), indent=1) + "\n")
