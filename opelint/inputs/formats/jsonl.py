"""JSON Lines and arrays. Values become text, as in a CSV, so that ids and mixed types survive."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.files import NOT_UTF8, File, gist, reading
from opelint.inputs.formats.lazy import lazily
from opelint.inputs.formats.streaming import Block, Result, blocks, each_block
from opelint.inputs.frames import tidy_columns
from opelint.inputs.table import Table, named

MAX_DEPTH = 8
MAX_KEYS = 2_000
"""An object that lies deeper, or has more keys, stays text."""

_NOT_FINITE = re.compile(rb'":(?<!\\":) ?(NaN|-?Infinity)(?=\s*[,}])')
_NAN_IN_LIST = re.compile(rb'(?<=[\[,]) ?NaN(?=[^"\[\]]{0,4096}\])')


def read(files: Sequence[File]) -> list[Table]:
    """A key may first appear in the last record, so the files are read once for their keys."""
    keys: dict[str, Any] = {}
    heights = []
    for file in files:
        heights.append(0)
        with reading(file.name):
            for found, lines in each_block(_survey, _blocks(file)):
                keys = _merged(keys, found)
                heights[-1] += lines
                if len(keys) > MAX_KEYS:
                    raise file.fault(f"its records have more keys than the limit of {MAX_KEYS:,}")
    schema = pl.Schema({key: _text_type(dtype) for key, dtype in keys.items()})
    tables = []
    for file, height in zip(files, heights, strict=True):
        frame = tidy_columns(lazily(file.name, partial(_batches, file, schema), schema), file.name)
        counters = (partial(int, height),)
        tables.append(
            Table(file.name, (frame,), frame.collect_schema(), seekable=False, counters=counters)
        )
    return tables


def decode(data: bytes, schema: Mapping[str, Any]) -> pl.DataFrame:
    """A row for each line that is not blank."""
    # The first record keeps polars from guessing at a compression, or refusing a blank block.
    return pl.read_ndjson(b"{}\n" + data, schema=schema).slice(1)


def parse(block: Block, parser: Callable[[bytes], Result]) -> Result:
    """Apply `parser` to the block; if it refuses, find the line that it refuses."""
    with suppress(pl.exceptions.PolarsError):
        return parser(block.data)
    # Python's json module writes NaN and Infinity, which JSON lacks.
    data = _NAN_IN_LIST.sub(b"null", _NOT_FINITE.sub(rb'":"\1"', block.data))
    try:
        return parser(data)
    except pl.exceptions.PolarsError as error:
        failure = error
    block.text()
    lines = data.split(b"\n")
    sound, broken = 0, len(lines)
    while broken - sound > 1:
        middle = (sound + broken) // 2
        try:
            parser(b"\n".join(lines[sound:middle]))
            sound = middle
        except pl.exceptions.PolarsError as error:
            broken, failure = middle, error
    raise _refusal(block.file, lines[sound], block.first_line + sound, failure)


def _refusal(file: File, text: bytes, line: int, failure: Exception) -> OpelintError:
    remedy = "Write one JSON object on each line"
    if b"\0" in text[:2]:
        return file.fault(NOT_UTF8, line)
    try:
        record = json.loads(text.decode())
    except json.JSONDecodeError as error:
        problem = f"{error.msg.lower().removesuffix(' at')} at character {error.pos + 1:,}"
        return file.fault(f"it is not a whole JSON object ({problem}). {remedy}", line)
    except (RecursionError, ValueError):
        return file.fault("it is nested too deeply, or a number in it is too long", line)
    if not isinstance(record, dict):
        return file.fault(f"it is not a JSON object. {remedy}", line)
    return file.fault(f"a value is not of the expected type ({gist(failure)})", line)


def _blocks(file: File) -> Iterator[Block]:
    """A file that is one array is loaded whole, and handed on with a record on each line."""
    if not next(file.chunks(), b"").removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        return blocks(file)
    text = Block(file, b"".join(file.chunks()).removeprefix(codecs.BOM_UTF8), 1, 0).text()
    remedy = "Write one array of objects, or one object on each line"
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise file.fault(f"it is not a whole JSON array ({error}). {remedy}") from None
    for place, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise file.fault(f"item {place:,} of its array is not an object. {remedy}")
    return blocks(replace(file, text="\n".join(map(json.dumps, records)).encode(), encoding=None))


def _survey(block: Block) -> tuple[pl.Schema, int]:
    try:
        return parse(block, _infer), block.lines
    except RecursionError:
        raise block.file.fault("a record is nested too deeply") from None


def _infer(data: bytes) -> pl.Schema:
    return pl.scan_ndjson(b"{}\n" + data, infer_schema_length=None).collect_schema()


def _merged(keys: Mapping[str, Any], more: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """Keys in order of appearance. Only whether a value is a list or an object matters."""
    merged = dict(keys)
    for key, new in more.items():
        old = merged.get(key, pl.Null)
        if new == pl.Struct and old in (pl.Null, pl.Struct) and depth < MAX_DEPTH:
            fields = _merged(
                old.to_schema() if old == pl.Struct else {}, new.to_schema(), depth + 1
            )
            merged[key] = pl.Struct(fields) if len(fields) <= MAX_KEYS else pl.String
        elif old == pl.Null:
            merged[key] = pl.String if new == pl.Struct else new.base_type()
        elif new not in (pl.Null, old.base_type()):
            merged[key] = pl.String
    return merged


def _text_type(dtype: Any) -> pl.DataType:
    if dtype == pl.Struct and dtype.fields:
        return pl.Struct({key: _text_type(inner) for key, inner in dtype.to_schema().items()})
    return pl.List(pl.String) if dtype == pl.List else pl.String()


def _batches(file: File, schema: pl.Schema, columns: list[str]) -> Iterator[pl.DataFrame]:
    return each_block(partial(_batch, schema, columns), _blocks(file))


def _batch(schema: pl.Schema, columns: list[str], block: Block) -> pl.DataFrame:
    is_empty = pl.all_horizontal(pl.all().is_null())
    some = {key: schema[key] for key in (schema.names()[0], *columns)}
    rows = parse(block, partial(decode, schema=some))
    if rows.select(is_empty.any()).item():
        rows = parse(block, partial(decode, schema=schema)).filter(~is_empty)
    return rows.select(map(named, columns))
