"""Typed tables, from memory or from a columnar file, tidied as text files are."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.files import reading
from opelint.inputs.table import Table, named, refusing

MAX_DIGITS = 38
"""The most that a decimal has in polars."""


def from_memory(source: Any, name: str) -> Table:
    with reading(name):
        try:
            frame = _lazy(source, name)
        except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
            raise OpelintError(f"cannot read {name}: {error}.") from error
        return from_frame(frame, name)


def from_frame(frame: pl.LazyFrame, name: str, *, seekable: bool = True) -> Table:
    frame = tidy_columns(frame, name)
    schema = frame.collect_schema()
    too_wide = tuple(
        column
        for column, dtype in schema.items()
        if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > MAX_DIGITS
    )
    readable = [named(column) for column in schema if column not in too_wide]
    # A few columns, often only their statistics, are enough to show that no row is empty.
    few = readable[:3]
    if frame.select(few).filter(pl.all_horizontal(pl.all().is_null())).head(1).collect().height:
        frame, seekable = frame.filter(pl.any_horizontal(c.is_not_null() for c in readable)), False
    for column in too_wide:
        message = (
            f"cannot read {name}: column '{column}' is a decimal of more than {MAX_DIGITS} digits, "
            "such as BigQuery's BIGNUMERIC. Export it as a float, or leave it out."
        )
        frame = frame.drop(pl.selectors.by_name(column)).with_columns(
            refusing(column, pl.Float64(), message)
        )
    return Table(name, (frame,), frame.collect_schema(), seekable=seekable, unreadable=too_wide)


def tidy_columns(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """Nested fields as columns such as `context.country`, and names without outer spaces."""
    schema = frame.collect_schema()
    if not schema:
        raise OpelintError(f"cannot read {name}: it has no columns.")
    if pl.Struct in schema.dtypes():
        return tidy_columns(frame.unnest(pl.selectors.struct(), separator="."), name)
    columns = [column.strip() for column in schema]
    refuse_repeated_columns(columns, name)
    if columns == schema.names():
        return frame
    return frame.select(named(old).alias(new) for old, new in zip(schema, columns, strict=True))


def refuse_repeated_columns(columns: Sequence[str], name: str) -> None:
    for column, times in Counter(columns).items():
        if times > 1:
            raise OpelintError(
                f"cannot read {name}: {times} columns are called '{column}'. Rename all but one."
            )


def _lazy(source: Any, name: str) -> pl.LazyFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    if _is_instance(source, "pandas", "DataFrame"):
        return _from_pandas(source, name).lazy()
    if _is_instance(source, "pyarrow.dataset", "Dataset"):
        return pl.scan_pyarrow_dataset(source)
    if isinstance(source, Mapping) or hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source, strict=False).lazy()
    raise OpelintError(
        f"{name} must be a path, or a polars, pandas or Arrow table, not {type(source).__name__}."
    )


def _is_instance(source: Any, module: str, kind: str) -> bool:
    """Without importing the module: whoever made such an object has done so."""
    return module in sys.modules and isinstance(source, getattr(sys.modules[module], kind))


def _from_pandas(frame: Any, name: str) -> pl.DataFrame:
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(level=levels) if levels else frame
    columns = [str(column) for column in frame.columns]
    refuse_repeated_columns(columns, name)
    return pl.DataFrame(
        {column: _from_series(frame.iloc[:, place]) for place, column in enumerate(columns)}
    )


def _from_series(values: Any) -> pl.Series:
    kind = sys.modules["pandas"].api.types.infer_dtype(values, skipna=True)
    is_mixed = kind.startswith("mixed") and not any(
        hasattr(value, "__len__") and not isinstance(value, str)
        for value in values.dropna().head(1)
    )
    # Arrow has no type for 7 beside "a7", and would round a long id beside a float.
    return pl.Series(pl.from_pandas(values.astype("string") if is_mixed else values))
