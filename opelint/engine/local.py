"""Running a step over every batch of a scan, on the threads of this process."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from opelint import progress
from opelint.engine.cache import Cache, parsed_columns
from opelint.engine.streamer import Streamer
from opelint.engine.threads import add_up
from opelint.inputs.files import writing_temporary
from opelint.inputs.hashing import combine, mix
from opelint.inputs.ids import optional_codes
from opelint.inputs.scan import Scan
from opelint.inputs.table import Table
from opelint.options.check import RunOptions

T = TypeVar("T")
Piece = Any
"""Some rows of a scan. Only the engine that made it knows what it is; a task gets a LazyFrame."""

PARTITION = "partition"

SPILLED_ROWS = 2**20
"""The rows that wait to be written, over all partitions."""

WHOLE_PARTITIONS = 4
"""What would make no more than this many is held whole, which saves the spilling."""


class Engine:
    """Runs tasks here. `DaskEngine` overrides where the pieces are and where the tasks run."""

    partition_rows = 2**22
    """The rows whose keys one task holds in memory."""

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

    def partitions_for(self, rows: int) -> int:
        partitions = math.ceil(rows / self.partition_rows)
        return partitions if partitions > WHOLE_PARTITIONS else 1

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

        # The threads share out the pieces, or else the batches of the only one.
        threads = self.options.threads
        streamer = Streamer(self.options.batch_rows, threads if len(pieces) == 1 else 1, on_rows)
        with scan.table.reading(), streamer.reading_ahead():
            if len(pieces) == 1:
                return task(streamer, *pieces[0])
            return cast(T, add_up((partial(task, streamer, *frames) for frames in pieces), threads))

    def shuffle(self, scan: Scan, keys: Sequence[str], partitions: int) -> list[Piece]:
        """Regroup a scan so that equal keys share a piece, spilling to a temporary folder."""
        frame = scan.whole()
        if partitions == 1:
            return [frame]
        folder = self._temporary_folder()
        spread = with_hash_partition(frame, keys, partitions)
        files_by_key = pl.PartitionBy(folder, key=PARTITION, include_key=False)
        with scan.table.reading(), writing_temporary(folder):
            spread.sink_ipc(files_by_key, record_batch_size=SPILLED_ROWS // partitions + 1)
        files = [sorted(folder.glob(f"{PARTITION}={part}/*")) for part in range(partitions)]
        return [
            pl.scan_ipc(paths, hive_partitioning=False, glob=False) if paths else frame.clear()
            for paths in files
        ]


def with_hash_partition(frame: pl.LazyFrame, keys: Sequence[str], partitions: int) -> pl.LazyFrame:
    """The keys become their codes, which are smaller than text and need no second hashing."""

    def codes(ids: pl.Series) -> pl.Series:
        return pl.Series(optional_codes(ids))

    def partition(rows: pl.Series) -> pl.Series:
        hashes = mix(combine([key.to_numpy() for key in rows.struct.unnest()], len(rows)))
        # Scaling the upper half is several times faster than a remainder.
        return pl.Series((((hashes >> 32) * np.uint64(partitions)) >> 32).astype(np.uint32))

    coded = frame.with_columns(pl.col(keys).map_batches(codes, pl.Int64, is_elementwise=True))
    column = pl.struct(keys).map_batches(partition, pl.UInt32, is_elementwise=True)
    return coded.with_columns(column.alias(PARTITION))
