"""Several files as one table."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.files import File
from opelint.inputs.formats.lazy import lazily
from opelint.inputs.numbers import is_text
from opelint.inputs.table import Table, count_rows, named, refusing
from opelint.words import quoted

EXACT_IN_FLOAT = 2**53
MAX_STREAMS = 128


def with_partition(table: Table, file: File) -> Table:
    """The columns that a file's `key=value` folders stand for, unless it has them itself."""
    added = {key: value for key, value in file.partition.items() if key not in table.schema}
    if not added:
        return table
    values = [pl.lit(value, pl.String).alias(key) for key, value in added.items()]
    return replace(
        table,
        parts=tuple(part.with_columns(values) for part in table.parts),
        schema=pl.Schema({**table.schema, **dict.fromkeys(added, pl.String())}),
    )


def combine(tables: Sequence[Table], name: str) -> Table:
    """`tables` have one part each. The first sets the order of the columns."""
    schema, conformed, mismatched = pl.Schema(), [], []
    stored = {column: dtype for table in tables for column, dtype in table.schema.items()}
    for column, dtype in stored.items():
        if problem := _mismatch(column, tables):
            schema[column] = dtype
            conformed.append(refusing(column, dtype, problem))
            mismatched.append(column)
        else:
            schema[column] = _common_type(column, tables)
            conformed.append(named(column).cast(schema[column]))
    if len(mismatched) == len(schema):
        raise OpelintError(str(_mismatch(mismatched[0], tables)))
    left_out: Counter[str] = Counter()
    for table in tables:
        left_out.update(table.left_out)

    def conform(table: Table, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows if table.schema == schema and not mismatched else rows.select(conformed)

    parts = [conform(table, table.parts[0]) for table in tables]
    files = [
        (file, conform(table, rows))
        for table in tables
        for file, rows in table.files or [(table.name, table.parts[0])]
    ]
    notes = [note for table in tables for note in table.notes]
    if mismatched:
        notes.append(f"Not read, as the files of {name} differ in them: {quoted(mismatched)}.")
    seekable = all(table.seekable for table in tables)
    return Table(
        name,
        tuple(parts if seekable else chained(parts, schema, name)),
        schema,
        seekable=seekable,
        unreadable=tuple({*mismatched}.union(*(table.unreadable for table in tables))),
        left_out=dict(left_out),
        notes=tuple(dict.fromkeys(notes)),
        files=tuple(files),
        counters=tuple(
            t.counters[0] if t.counters else partial(count_rows, t.parts[0]) for t in tables
        ),
    )


def chained(parts: list[pl.LazyFrame], schema: pl.Schema, name: str) -> list[pl.LazyFrame]:
    """polars takes quadratic time over a union of streamed files, so many go in runs."""
    size = math.ceil(len(parts) / MAX_STREAMS)
    if size == 1:
        return parts
    runs = (parts[start : start + size] for start in range(0, len(parts), size))
    return [lazily(name, partial(_one_after_another, run), schema) for run in runs]


def _one_after_another(parts: list[pl.LazyFrame], columns: list[str]) -> Iterator[pl.DataFrame]:
    for part in parts:
        yield from part.select(map(named, columns)).collect_batches()


def _mismatch(column: str, tables: Sequence[Table]) -> str | None:
    """Why the files' columns of this name do not make one column."""
    holders = [table for table in tables if column in table.schema]
    if lacking := next((table for table in tables if column not in table.schema), None):
        return (
            f"{lacking.name} lacks '{column}', which {holders[0].name} has. "
            "It is used, by its name or by an option, so it must be in every file: add it, rename "
            "it, or choose the files with a glob."
        )
    typed = [table for table in holders if table.schema[column] != pl.Null]
    for table in typed:
        dtype, first = table.schema[column], typed[0].schema[column]
        if _family(dtype) != _family(first):
            return (
                f"column '{column}' is {dtype} in {table.name} but {first} in "
                f"{typed[0].name}. Save it with one type."
            )
    return None


def _common_type(column: str, tables: Sequence[Table]) -> pl.DataType:
    holders = dict.fromkeys(table.schema[column] for table in tables)
    first, *others = [dtype for dtype in holders if dtype != pl.Null] or [pl.Null()]
    if not others:
        return first
    if is_text(first):
        return pl.String()
    if first in (pl.Datetime, pl.Date):
        return pl.Datetime("us", "UTC")
    samples = [pl.LazyFrame(schema={"": dtype}) for dtype in holders]
    common = pl.concat(samples, how="vertical_relaxed").collect_schema()[""]
    if not common.is_float():
        return common
    # Text keeps the digits of long ids, which a float would round.
    return (
        pl.String() if any(_has_long_integers(table, column) for table in tables) else pl.Float64()
    )


def _family(dtype: pl.DataType) -> object:
    if isinstance(dtype, pl.List):
        return ("list", _family(dtype.inner))  # type: ignore[arg-type]
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    return "text" if is_text(dtype) else "time" if dtype in (pl.Datetime, pl.Date) else dtype


def _has_long_integers(table: Table, column: str) -> bool:
    if table.schema[column] not in (pl.Int64, pl.UInt64, pl.Int128):
        return False
    values = named(column)
    with table.reading():
        long = table.select([column])[0].filter(
            (values > EXACT_IN_FLOAT) | (values < -EXACT_IN_FLOAT)
        )
        return not long.head(1).collect().is_empty()
