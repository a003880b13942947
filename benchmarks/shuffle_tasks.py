"""How the tasks of a shuffle on Dask grow with the pieces of the log.

    python -m benchmarks.shuffle_tasks

There are as many partitions as pieces, as in the search for duplicate event ids.
"""

import logging
from contextlib import ExitStack

import polars as pl
from distributed import Client, LocalCluster, SchedulerPlugin

from opelint.engine.distributed import DaskEngine
from opelint.engine.peer_shuffle import plan_shuffle
from opelint.inputs.scan import Scan
from opelint.inputs.table import Table
from opelint.options.check import RunOptions

ROWS_PER_PIECE = 1_000
PIECES = (10, 100, 1_000)
MOST_RUN = 100


class Finished(SchedulerPlugin):
    """Counts every run of a task, so one that is repeated counts twice."""

    name = "finished"
    count = 0

    def transition(self, key, start, finish, *args, **kwargs):
        self.count += (start, finish) == ("processing", "memory")


def event_ids(pieces):
    ids = pl.DataFrame({"event_id": range(pieces * ROWS_PER_PIECE)})
    parts = tuple(part.lazy() for part in ids.iter_slices(ROWS_PER_PIECE))
    return Scan(Table("the ids", parts, ids.schema), {"event_id": pl.col("event_id")})


def tasks_in_graph(pieces):
    return len(plan_shuffle(event_ids(pieces).parts, ["event_id"], pieces).graph)


def tasks_run(client, pieces):
    scan = event_ids(pieces)
    with ExitStack() as resources:
        engine = DaskEngine(RunOptions(scheduler=client.scheduler.address), resources)
        # Rows are counted once for all passes, so that is no part of the shuffle.
        engine.height(scan.table)
        client.register_plugin(Finished())
        resources.callback(client.unregister_scheduler_plugin, Finished.name)
        engine.shuffle(scan, ["event_id"], pieces)
        return client.run_on_scheduler(
            lambda dask_scheduler: dask_scheduler.plugins["finished"].count
        )


def main():
    print(
        "| Pieces | Partitions | Tasks in the graph | Per piece | Tasks run |\n" + "|---" * 5 + "|"
    )
    how = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    how["silence_logs"] = logging.ERROR
    with LocalCluster(**how) as cluster, Client(cluster, set_as_default=False) as client:
        for pieces in PIECES:
            tasks = tasks_in_graph(pieces)
            ran = f"{tasks_run(client, pieces):,}" if pieces <= MOST_RUN else "not run"
            print(
                f"| {pieces:,} | {pieces:,} | {tasks:,} | {tasks / pieces:.1f} | {ran} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
