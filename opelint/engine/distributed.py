"""The same passes on a Dask cluster: workers read their own pieces, and results merge in a tree."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import reduce
from itertools import accumulate
from typing import Any, TypeVar

import polars as pl

from opelint import progress
from opelint.engine.local import Engine, Piece
from opelint.engine.streamer import Streamer
from opelint.errors import OpelintError
from opelint.inputs.scan import Scan, numbered
from opelint.inputs.table import Table, count_rows
from opelint.merging import merge
from opelint.options.check import RunOptions
from opelint.words import listing

try:
    import dask
    import distributed
    from dask.sizeof import sizeof

    from opelint.engine.peer_shuffle import is_shuffle_failure, plan_shuffle
except ImportError as error:
    raise OpelintError("--scheduler needs Dask. Install opelint with its 'dask' extra.") from error

T = TypeVar("T")

CONNECT_SECONDS = 3
IDLE_SECONDS = 120
"""How long to wait for a cluster that has no workers."""
FAN_IN = 8
BATCHES_PER_PIECE = 8

# Workers spill to disk only what they can measure.
sizeof.register(pl.DataFrame, pl.DataFrame.estimated_size)


class DaskEngine(Engine):
    def __init__(self, options: RunOptions, resources: ExitStack) -> None:
        super().__init__(options, resources)
        self._heights: dict[int, tuple[Table, list[int]]] = {}
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        resources.enter_context(dask.config.set(quiet))
        self._client: Any = resources.enter_context(_connect(str(options.scheduler), resources))
        self._checked: set[str] = set()
        self._require_opelint()

    def _require_opelint(self) -> None:
        """Without it a task cannot be unpickled, which Dask reports late or not at all."""

        # A local function travels by value, so it runs where opelint is missing.
        def has_opelint() -> bool:
            from importlib.util import find_spec

            return find_spec("opelint") is not None

        lacking = []
        # A cluster that has gone away is reported by whoever waits for it.
        with suppress(OSError):
            if not self._checked and not self._client.run_on_scheduler(has_opelint):
                lacking.append(f"the Dask scheduler at {self.options.scheduler}")
            self._checked.add("scheduler")
            if new := sorted(set(self._client.nthreads()) - self._checked):
                found = self._client.run(has_opelint, workers=new, on_error="ignore")
                lacking += [f"the Dask worker at {at}" for at, has in found.items() if not has]
                self._checked.update(new)
        if lacking:
            raise OpelintError(
                f"opelint is not installed on {listing(lacking, most=3)}. Install the same "
                "version on the scheduler and on every worker."
            )

    def cache_for(self, scan: Scan) -> None:
        """Workers share no disk, so each pass reads the log again."""

    def height(self, table: Table) -> int:
        return sum(self._part_heights(table))

    def pieces(self, scan: Scan) -> list[Piece]:
        """A piece per file, and several for a long file whose rows can be reached directly."""
        heights, pieces = self._part_heights(scan.table), []
        step = BATCHES_PER_PIECE * self.options.batch_rows
        for part, height, first in zip(
            scan.parts, heights, accumulate(heights, initial=1), strict=False
        ):
            if scan.table.seekable and height > step:
                size = math.ceil(height / math.ceil(height / step))
                pieces += [
                    numbered(part.slice(at, size), first + at) for at in range(0, height, size)
                ]
            else:
                pieces.append(numbered(part, first))
        return pieces

    def run(
        self, stage: str, scan: Scan, task: Callable[..., T], pieces: Sequence[Sequence[Piece]]
    ) -> T:
        # A task, unlike scattered data, is made again when the worker that held it dies.
        shared = self._submit(_unwrap, _Opaque((task, pl.__version__)))
        streamer = Streamer(self.options.batch_rows, self.options.threads or 1)
        level = [self._submit(_run, shared, streamer, *frames) for frames in pieces]
        running = list(level)
        while len(level) > 1:
            groups = (level[at : at + FAN_IN] for at in range(0, len(level), FAN_IN))
            level = [self._submit(_merge_all, *group) for group in groups]
        total: T = self._await(stage, scan.table, level[0], running)
        return total

    def shuffle(self, scan: Scan, keys: Sequence[str], partitions: int) -> list[Piece]:
        plan = plan_shuffle(self.pieces(scan), keys, partitions)
        done, *pieces = self._client.get(plan.graph, [plan.done, *plan.partitions], sync=False)
        # Waiting here blames a failure to read on this table, not on one that it is joined to.
        self._await("Shuffling", scan.table, done, list(pieces))
        return list(pieces)

    def _part_heights(self, table: Table) -> list[int]:
        if id(table) not in self._heights:
            counts = [self._submit(count_rows, part) for part in table.parts]
            heights = self._await("Counting", table, self._submit(list, counts), list(counts))
            self._heights[id(table)] = table, heights
        return self._heights[id(table)][1]

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False)

    def _await(self, stage: str, table: Table, result: Any, running: list[Any]) -> Any:
        """Finished tasks leave `running`, so that the workers can free their results."""
        total, last_worker = len(running), time.monotonic()
        try:
            while not _done_within(result, seconds=0.1):
                running[:] = [future for future in running if not future.done()]
                progress.advance(stage, total - len(running), total)
                if workers := self._client.nthreads():
                    last_worker = time.monotonic()
                    if not self._checked.issuperset(workers):
                        self._require_opelint()
                elif time.monotonic() - last_worker > IDLE_SECONDS:
                    raise OpelintError(f"{self.options.scheduler} has no workers. Start some.")
            if result.status != "finished":
                self._require_opelint()
                if is_shuffle_failure(failure := result.exception()):
                    raise OpelintError(
                        f"the cluster at {self.options.scheduler} could not shuffle {table.name}. "
                        "Check that its workers can reach each other and have free disk space."
                    ) from failure
            with table.reading():
                return result.result()
        except (distributed.CancelledError, distributed.KilledWorker, OSError) as error:
            raise OpelintError(
                f"the cluster at {self.options.scheduler} could not finish "
                f"({type(error).__name__}). Check that its scheduler is up, and that its workers "
                "have opelint and enough memory."
            ) from error


class _Opaque:
    """Keeps Dask from searching an argument for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _connect(address: str, resources: ExitStack) -> Any:
    if address == "local":
        cluster = distributed.LocalCluster(dashboard_address=None, silence_logs=logging.CRITICAL)
        return distributed.Client(resources.enter_context(cluster), set_as_default=False)
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OpelintError(
            f"cannot reach a Dask scheduler at {address}. Check the address, as in "
            "tcp://HOST:8786, or leave out --scheduler to run here."
        ) from error


def _done_within(future: Any, seconds: float) -> bool:
    try:
        future.exception(timeout=seconds)
    except TimeoutError:
        return bool(future.done())
    return True


def _unwrap(argument: _Opaque) -> Any:
    return argument.value


def _run(
    shared: tuple[Callable[..., T], str], streamer: Streamer, *frames: pl.DataFrame | pl.LazyFrame
) -> T:
    task, client_version = shared
    if client_version != pl.__version__:
        raise OpelintError(
            f"a worker has polars {pl.__version__} and this machine {client_version}, so they "
            "may hash ids differently. Install one version everywhere."
        )
    with streamer.reading_ahead():
        return task(streamer, *(frame.lazy() for frame in frames))


def _merge_all(*results: Any) -> Any:
    return reduce(merge, results)
