"""Running a step over every batch of a scan, on the threads of this process."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import polars as pl

from opelint import progress
from opelint.engine.cache import Cache, no_room, parsed_columns
from opelint.engine.index import Index
from opelint.engine.threads import one_native_thread, thread_count
from opelint.inputs.hashing import combine, mix
from opelint.inputs.ids import id_codes
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.table import Table
from opelint.merging import merge
from opelint.options.check import RunOptions

T = TypeVar("T")
Piece = Any
"""Some rows of a scan. Only the engine that made it knows what it is; a task gets a LazyFrame."""

PARTITION = "partition"
READ_AHEAD_ROWS = 2**15
"""polars holds dozens of chunks of this size while we work, so its default costs much memory."""
SPILLED_ROWS = 2**14
"""Each partition buffers this many rows; more are slower, and take more memory."""


@dataclass
class Streamer:
    """Folds a frame batch by batch. Sums are taken in order, so threads never change a digit."""

    batch_rows: int
    threads: int | None
    on_rows: Callable[[int], None] | None = None

    def fold(
        self, frame: pl.LazyFrame, step: Callable[[pl.DataFrame], T], together: str | None = None
    ) -> T | None:
        """Rows with one value of `together` share a batch, for which the frame is held whole."""
        threads = thread_count(self.threads)
        # Freeing one large block teaches glibc to keep freed memory for the next batch's arrays,
        # which it would otherwise return to the system and fault in again, page by page.
        np.empty(30 * 2**20, dtype=np.uint8)
        total, first = None, 1
        running: deque[Future[T]] = deque()
        reading_ahead = pl.Config(streaming_chunk_size=READ_AHEAD_ROWS)
        with one_native_thread(), reading_ahead, ThreadPoolExecutor(threads) as pool:
            for batch in self._batches(frame, together):
                running.append(pool.submit(_number_and_step, step, batch, first))
                first += batch.height
                if self.on_rows:
                    self.on_rows(batch.height)
                if len(running) > threads:
                    total = merge(total, running.popleft().result())
            return reduce(merge, (future.result() for future in running), total)

    def _batches(self, frame: pl.LazyFrame, together: str | None) -> Iterable[pl.DataFrame]:
        if together is None:
            return frame.collect_batches(chunk_size=self.batch_rows)
        rows = frame.collect()
        # Events are numbered as they first occur, so a batch holds neighbours.
        _, number = Index.of(key_codes(rows, [together]).to_numpy())
        batch = number * math.ceil(len(rows) / self.batch_rows) // (number.max(initial=0) + 1)
        return rows.with_columns(pl.Series(PARTITION, batch)).partition_by(
            PARTITION, include_key=False
        )


class Engine:
    """Runs tasks here. `DaskEngine` overrides where the pieces are and where the tasks run."""

    partition_rows = 2**24
    """The most rows whose keys one task holds in memory."""

    def __init__(self, options: RunOptions, resources: ExitStack) -> None:
        self.options = options
        self.resources = resources
        self._cached: tuple[Table, Cache] | None = None

    def fold(self, stage: str, scan: Scan, step: Callable[[pl.DataFrame], T]) -> T | None:
        """The sum of `step` over all batches; `None` if there are no rows."""
        tasks = [(piece,) for piece in self.pieces(scan)]
        return self.run(stage, scan, partial(Streamer.fold, step=step), tasks)

    def cache_for(self, scan: Scan) -> Cache | None:
        """Where a pass over this scan should keep what it parsed, if anywhere."""
        if not (columns := tuple(parsed_columns(scan))):
            return None
        cache = Cache(self._temporary_folder(), columns)
        if not cache.has_room(scan.table.height):
            return None
        self._cached = scan.table, cache
        return cache

    def recall(self, scan: Scan) -> Scan:
        """For a pass that needs no id's spelling: the scan from its cache, if it has one."""
        if self._cached and self._cached[0] is scan.table:
            return self._cached[1].recall(scan)
        return scan

    def _temporary_folder(self) -> Path:
        return Path(self.resources.enter_context(TemporaryDirectory(prefix="opelint-")))

    def height(self, table: Table) -> int:
        return table.height

    def pieces(self, scan: Scan) -> list[Piece]:
        return [pl.concat(scan.parts)]

    def run(
        self, stage: str, scan: Scan, task: Callable[..., T], pieces: Sequence[Sequence[Piece]]
    ) -> T:
        """The sum of `task(streamer, *frames)` over the groups of `pieces`."""
        done = 0

        def on_rows(rows: int) -> None:
            nonlocal done
            done += rows
            progress.advance(stage, done, scan.table.height)

        streamer = Streamer(self.options.batch_rows, self.options.threads, on_rows)
        with scan.table.reading():
            total: T = reduce(merge, (task(streamer, *frames) for frames in pieces))
        return total

    def shuffle(self, scan: Scan, keys: Sequence[str], partitions: int) -> list[Piece]:
        """Regroup a scan so that equal keys share a piece, spilling to a temporary folder."""
        frame = scan.whole()
        if partitions == 1:
            return [frame]
        folder = self._temporary_folder()
        spread = with_hash_partition(frame, keys, partitions)
        with scan.table.reading():
            try:
                files_by_key = pl.PartitionBy(folder, key=PARTITION, include_key=False)
                spread.sink_ipc(files_by_key, record_batch_size=SPILLED_ROWS)
            except OSError as error:
                raise no_room(folder, error) from error
        files = [sorted(folder.glob(f"{PARTITION}={part}/*")) for part in range(partitions)]
        return [
            pl.scan_ipc(paths, hive_partitioning=False, glob=False) if paths else frame.clear()
            for paths in files
        ]


@contextmanager
def start_engine(options: RunOptions) -> Iterator[Engine]:
    with ExitStack() as resources:
        if options.scheduler is None:
            yield Engine(options, resources)
        else:
            from opelint.engine.distributed import DaskEngine

            yield DaskEngine(options, resources)


def _number_and_step(step: Callable[[pl.DataFrame], T], batch: pl.DataFrame, first: int) -> T:
    """A whole scan is numbered here, which costs less than it does in the query."""
    if ROW not in batch.columns:
        batch = batch.hstack([pl.int_range(first, first + batch.height, eager=True).alias(ROW)])
    return step(batch)


def key_codes(frame: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    return pl.Series(combine([id_codes(frame[key]) for key in keys], frame.height))


def with_hash_partition(frame: pl.LazyFrame, keys: Sequence[str], partitions: int) -> pl.LazyFrame:
    def partition(rows: pl.Series) -> pl.Series:
        hashes = mix(key_codes(rows.struct.unnest(), keys).to_numpy())
        return pl.Series((hashes % np.uint64(partitions)).astype(np.uint32))

    column = pl.struct(keys).map_batches(partition, pl.UInt32, is_elementwise=True)
    return frame.with_columns(column.alias(PARTITION))
