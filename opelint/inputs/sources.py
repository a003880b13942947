"""Opening whatever the user hands over as a `Table`."""

from pathlib import Path
from typing import Any

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.table import Table
from opelint.options.log import ReadOptions

Source = Any
"""A path, folder, glob or URL, a list of them, or a polars, pandas or Arrow table."""


def open_table(source: Source, options: ReadOptions, *, what: str, is_log: bool = False) -> Table:
    """`what` names a table that has no path; `--log-format` applies only if `is_log`."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return Table(what, (source.lazy(),), source.collect_schema())
    path = Path(source)
    if not path.exists():
        raise OpelintError(f"{path} does not exist.")
    frame = (
        pl.scan_csv(path, infer_schema=False) if path.suffix == ".csv" else pl.scan_parquet(path)
    )
    return Table(str(source), (frame,), frame.collect_schema(), (path,))
