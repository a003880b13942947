"""Saving a table in a format that `open_table` reads back."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.formats.delimited import FORMULA
from opelint.inputs.ids import id_text
from opelint.inputs.numbers import is_text
from opelint.inputs.table import named
from opelint.output import atomic, check_outputs, writing

_NUMBER = r"^[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"


def check_table_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """`check_outputs`, which here also refuses an extension that is no format that we write."""
    for path in outputs:
        _sink_for(path)
    check_outputs(outputs, inputs)


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    with atomic(path) as scratch:
        write_scratch(frame, path, scratch)


def write_scratch(frame: pl.DataFrame | pl.LazyFrame, path: Path, scratch: Path) -> None:
    """Write to `scratch` what is to become `path`."""
    sink = _sink_for(path)
    with writing(path), scratch.open("wb", buffering=0) as file:
        try:
            sink(frame.lazy(), file)
        except pl.exceptions.PolarsError as error:
            # Some writers wrap the system's error, such as a full disk, in one of their own.
            if "os error" not in str(error):
                raise
            raise OSError(str(error).partition("\n")[0]) from error


def _sink_for(path: Path) -> Callable[[pl.LazyFrame, Any], object]:
    for ending, sink in _SINKS.items():
        if path.name.lower().endswith(ending):
            return sink
    raise OpelintError(f"cannot write {path}: name a .parquet, .csv, .tsv, .jsonl or .arrow file.")


def _without_binary(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Text formats cannot hold bytes, so those are spelt as the ids that they match."""
    schema = frame.collect_schema()
    return frame.with_columns(
        _spelt(named(name), dtype).alias(name)
        for name, dtype in schema.items()
        if _has_binary(dtype)
    )


def _has_binary(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(_has_binary(field.dtype) for field in dtype.fields)
    return _has_binary(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else dtype == pl.Binary


def _spelt(values: pl.Expr, dtype: Any) -> pl.Expr:
    if not _has_binary(dtype):
        return values
    if isinstance(dtype, pl.Struct):
        fields = (
            _spelt(values.struct[at], f.dtype).alias(f.name) for at, f in enumerate(dtype.fields)
        )
        return pl.when(values.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.List | pl.Array):
        return values.cast(pl.List(dtype.inner)).list.eval(_spelt(pl.element(), dtype.inner))
    return values.map_batches(id_text, pl.String, is_elementwise=True)


def _sink_json_lines(frame: pl.LazyFrame, file: Any, **how: Any) -> None:
    _without_binary(frame).sink_ndjson(file, **how)


def _sink_delimited(frame: pl.LazyFrame, file: Any, **how: Any) -> None:
    frame = _without_binary(frame)
    schema = frame.collect_schema()
    header = pl.select(_as_text(pl.lit(pl.Series(schema.names())))).to_series()
    cells = (_cells(named(column), dtype) for column, dtype in schema.items())
    frame.select(map(pl.Expr.alias, cells, header)).sink_csv(file, **how)


def _cells(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        encoded = pl.struct(values.alias("")).struct.json_encode()
        return pl.when(values.is_not_null()).then(encoded.str.slice(len('{"":')).str.head(-1))
    if dtype == pl.Duration:
        return values.dt.to_string("iso")
    return _as_text(values.cast(pl.String)) if is_text(dtype) else values


def _as_text(text: pl.Expr) -> pl.Expr:
    """An apostrophe keeps a spreadsheet from running a cell; our reader takes it off again."""
    is_formula = text.str.contains(f"^{FORMULA}") & ~text.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + text).otherwise(text)


_TEXT_SINKS: dict[str, Callable[..., object]] = {
    ".csv": _sink_delimited,
    ".tsv": partial(_sink_delimited, separator="\t"),
    ".jsonl": _sink_json_lines,
    ".ndjson": _sink_json_lines,
}
_SINKS: dict[str, Callable[..., object]] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".arrow": pl.LazyFrame.sink_ipc,
    ".feather": pl.LazyFrame.sink_ipc,
    **{
        extension + ending: partial(sink, compression=codec)
        for extension, sink in _TEXT_SINKS.items()
        for ending, codec in {"": "uncompressed", ".gz": "gzip", ".zst": "zstd"}.items()
    },
}
