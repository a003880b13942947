"""Finding, in the files, the rows of a log that was narrowed."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from opelint.inputs.table import Table, count_rows

_NUMBER = "(number in the files)"


@dataclass(frozen=True)
class Selected:
    """Batches number only the rows that are kept, so that the others need not be read."""

    whole: Table
    holds: pl.Expr

    def rows_in_whole(self, rows: Sequence[int]) -> dict[int, int]:
        """Reads the times of the files that hold these rows, and only counts the others."""
        found: dict[int, int] = {}
        before = kept_before = 0
        with self.whole.reading():
            for part in self.whole.parts:
                height = count_rows(part.filter(self.holds))
                if own := [row for row in rows if 0 < row - kept_before <= height]:
                    kept = part.with_row_index(_NUMBER).filter(self.holds).select(_NUMBER)
                    numbers = kept.collect(engine="streaming").to_series()
                    found |= {row: before + numbers[row - kept_before - 1] + 1 for row in own}
                kept_before += height
                if kept_before >= max(rows):
                    break
                before += count_rows(part)
        return found
