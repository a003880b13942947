"""A log's text, parsed once and kept as numbers in temporary Arrow files for later passes."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from opelint.engine.batch import Batch
from opelint.inputs.files import writing_temporary
from opelint.inputs.numbers import is_text
from opelint.inputs.scan import Scan
from opelint.inputs.table import named

BYTES_PER_VALUE = 8


def parsed_columns(scan: Scan) -> dict[str, pl.Expr]:
    """Those that are worth keeping. Numbers in a columnar file are read as fast again."""
    table = scan.table
    return {
        name: column
        for name, column in scan.columns.items()
        if not table.seekable or any(_is_id(table.schema[own]) for own in column.meta.root_names())
    }


@dataclass(frozen=True)
class Cache:
    folder: Path
    columns: tuple[str, ...]

    def has_room(self, rows: int) -> bool:
        """Half of the disk is left alone."""
        return rows * len(self.columns) * BYTES_PER_VALUE < shutil.disk_usage(self.folder).free / 2

    def keep(self, batch: Batch) -> None:
        frame = batch.frame.select(map(named, self.columns))
        ids = [name for name, dtype in frame.schema.items() if _is_id(dtype)]
        coded = frame.with_columns(pl.Series(name, batch.codes(name)) for name in ids)
        with writing_temporary(self.folder):
            coded.write_ipc(self.folder / f"{batch.row[0]:020}.arrow")

    def recall(self, scan: Scan) -> Scan:
        """The same rows, with what the cache has taken from there. Ids are then their codes."""
        kept = [named(name) for name in scan.columns if name in self.columns]
        others = {name: column for name, column in scan.columns.items() if name not in self.columns}
        if not kept:
            return scan
        files = sorted(self.folder.iterdir())
        rows = pl.scan_ipc(files, glob=False, hive_partitioning=False).select(kept)
        if others:
            rows = pl.concat([rows, pl.concat(Scan(scan.table, others).parts)], how="horizontal")
        table = replace(scan.table, parts=(rows,), schema=rows.collect_schema())
        return Scan(table, {name: named(name) for name in scan.columns})


def _is_id(dtype: pl.DataType) -> bool:
    return is_text(dtype) or dtype == pl.Binary
