"""Saving a table in a format that `open_table` reads back."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.formats.delimited import FORMULA
from opelint.inputs.numbers import is_text
from opelint.inputs.table import named
from opelint.output import atomic, check_outputs

_NUMBER = r"^[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"


def check_table_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """`check_outputs`, which here also refuses an extension that is no format that we write."""
    for path in outputs:
        _sink_for(path)
    check_outputs(outputs, inputs)


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    sink = _sink_for(path)
    with atomic(path) as scratch, scratch.open("wb", buffering=0) as file:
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


def _sink_delimited(frame: pl.LazyFrame, file: Any, **how: Any) -> None:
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
    ".jsonl": pl.LazyFrame.sink_ndjson,
    ".ndjson": pl.LazyFrame.sink_ndjson,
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
