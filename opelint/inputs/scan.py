"""A typed, lazy view of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from opelint.inputs.table import Table

ROW = "row"


@dataclass(frozen=True)
class Scan:
    table: Table
    columns: Mapping[str, pl.Expr]
    """How each of our columns is computed from the table's own."""

    @property
    def parts(self) -> list[pl.LazyFrame]:
        return [part.select(**self.columns) for part in self.table.parts]

    def whole(self) -> pl.LazyFrame:
        return numbered(pl.concat(self.parts))

    def collect(self) -> pl.DataFrame:
        with self.table.reading():
            return self.whole().collect()


def numbered(frame: pl.LazyFrame, first: int = 1) -> pl.LazyFrame:
    """Add each data row's number."""
    return frame.with_row_index(ROW).with_columns(pl.col(ROW).cast(pl.Int64) + first)
