"""Adding up a step's results over the batches of a frame, on threads."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import polars as pl

from opelint.engine.index import Index
from opelint.engine.threads import add_up
from opelint.inputs.ids import optional_codes
from opelint.inputs.scan import ROW

T = TypeVar("T")

READ_AHEAD_ROWS = 2**15
"""polars holds dozens of chunks of this size while we work, so its default costs much memory."""
MIN_CHUNK = 1_000
"""Tiny batches, as for very long lists, still read so many rows at a time."""

_BATCH = "batch"


@dataclass
class Streamer:
    batch_rows: int
    threads: int | None
    on_rows: Callable[[int], None] | None = None

    def reading_ahead(self) -> pl.Config:
        """To be entered around the folds. It is a setting of the whole process."""
        return pl.Config(streaming_chunk_size=min(READ_AHEAD_ROWS, max(self.batch_rows, MIN_CHUNK)))

    def fold(self, frame: pl.LazyFrame, step: Callable[[pl.DataFrame], T]) -> T | None:
        """Holds a few batches at a time."""
        return self._fold(frame.collect_batches(chunk_size=self.batch_rows), step)

    def fold_together(
        self, frame: pl.LazyFrame, step: Callable[[pl.DataFrame], T], key: str
    ) -> T | None:
        """Rows with one value of `key` share a batch, for which the frame is held whole."""
        rows = frame.collect()
        # Events are numbered as they first occur, so a batch holds neighbours.
        events, number = Index.of(optional_codes(rows[key]))
        batch = number * math.ceil(len(rows) / self.batch_rows) // max(len(events), 1)
        rows = rows.with_columns(pl.Series(_BATCH, batch))
        return self._fold(rows.partition_by(_BATCH, include_key=False), step)

    def _fold(self, batches: Iterable[pl.DataFrame], step: Callable[[pl.DataFrame], T]) -> T | None:
        def calls() -> Iterator[Callable[[], T]]:
            first = 1
            for batch in batches:
                yield partial(_number_and_step, step, batch, first)
                first += batch.height
                if self.on_rows:
                    self.on_rows(batch.height)

        return add_up(calls(), self.threads)


def _number_and_step(step: Callable[[pl.DataFrame], T], batch: pl.DataFrame, first: int) -> T:
    """A whole scan is numbered here, which costs less than it does in the query."""
    # NumPy needs each column in one piece, and polars would join the pieces again and again.
    batch = batch.rechunk()
    if ROW not in batch.columns:
        batch = batch.hstack([pl.int_range(first, first + batch.height, eager=True).alias(ROW)])
    return step(batch)
