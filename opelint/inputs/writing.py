"""Saving a table in a format that `open_table` reads back."""

from pathlib import Path

import polars as pl

from opelint.errors import OpelintError
from opelint.output import atomic


def check_table_path(path: Path) -> None:
    """Refuse, before any work is done, a name whose extension is no format that we write."""
    if path.suffix.lower() not in (".parquet", ".csv"):
        raise OpelintError(f"cannot write {path}: name a .parquet or .csv file.")


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    check_table_path(path)
    with atomic(path) as scratch:
        if path.suffix.lower() == ".csv":
            frame.lazy().sink_csv(scratch)
        else:
            frame.lazy().sink_parquet(scratch)
