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

_BATCH = "batch"


@dataclass
class Streamer:
    batch_rows: int
    threads: int | None
    on_rows: Callable[[int], None] | None = None

    def fold(self, frame: pl.LazyFrame, step: Callable[[pl.DataFrame], T]) -> T | None:
        """Holds a few batches at a time."""
        with pl.Config(streaming_chunk_size=min(READ_AHEAD_ROWS, max(self.batch_rows, 1_000))):
            return self._fold(frame.collect_batches(chunk_size=self.batch_rows), step)

    def fold_in_memory(
        self, rows: pl.DataFrame, step: Callable[[pl.DataFrame], T], together: str | None
    ) -> T | None:
        """Rows with one value of `together` share a batch."""
        batches = math.ceil(len(rows) / self.batch_rows)
        if together is None or batches <= 1:
            return self._fold(rows.iter_slices(self.batch_rows), step)
        # Events are numbered as they first occur, so a batch holds neighbours.
        events, number = Index.of(optional_codes(rows[together]))
        rows = rows.with_columns(pl.Series(_BATCH, number * batches // len(events)))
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
