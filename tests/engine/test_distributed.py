"""A real Dask scheduler and two worker processes, on loopback."""

import errno
import os
import signal
import socket
import threading
from contextlib import ExitStack
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin
from polars.testing import assert_frame_equal

import opelint
from benchmarks import estimated, groups, kernel, shuffle_tasks
from opelint.engine.distributed import DaskEngine
from opelint.engine.local import PARTITION, with_hash_partition
from opelint.engine.peer_shuffle import PARCEL, _pack, _Source
from opelint.inputs.scan import Scan
from opelint.inputs.sources import open_table
from opelint.inputs.table import Table
from opelint.options.check import RunOptions
from tests.logs import BETTER, WORSE, finding, numbers, policies, sound_log, with_events, with_times
from tests.weighting.slates import LIVE, score_table, slate_log

pytestmark = pytest.mark.xdist_group("cluster")

LOG = with_times(with_events(sound_log(24_000))).with_columns(
    pl.col("event_id").replace(20_099, 100),
    user_id=pl.format("u{}", pl.col("event_id") % 9_001),
    shop=pl.col("event_id") % 3,
)
TABLE = policies(new=BETTER, old=WORSE)


@pytest.fixture(scope="module")
def client():
    how = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**how) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def write(folder, extension):
    folder.mkdir()
    for number, part in enumerate(LOG.iter_slices(8_000)):
        getattr(part, f"write_{extension}")(folder / f"{number}.{extension}")
    return folder


def assert_same(remote, local):
    assert numbers(remote.to_dict()) == pytest.approx(numbers(local.to_dict()), rel=1e-9, abs=1e-12)
    assert remote.findings == local.findings


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_results_equal_the_local_run_and_duplicates_across_files_are_found(
    client, tmp_path, extension
):
    folder = write(tmp_path / "log", extension)
    options = {"by": "shop", "batch_rows": 400, "resamples": 50}
    remote = opelint.check(folder, TABLE, scheduler=client.scheduler.address, **options)
    assert_same(remote, opelint.check(folder, TABLE, **options))
    assert finding(remote, "LOG006").rows == [20_000]


def test_a_per_event_policy_is_shuffled_and_a_model_travels(client, tmp_path, monkeypatch):
    monkeypatch.setattr("opelint.engine.distributed.DaskEngine.partition_rows", 9_000)
    folder = write(tmp_path / "log", "parquet")
    choices = LOG.unique("event_id").select("event_id", action=pl.col("event_id") % 6)
    choices.write_parquet(tmp_path / "own.parquet")
    arguments = folder, tmp_path / "own.parquet"
    options = {"reward_model": "logistic", "features": "shop", "resamples": 50}
    remote = opelint.check(*arguments, scheduler=client.scheduler.address, **options)
    assert_same(remote, opelint.check(*arguments, **options))


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    folder, options = write(tmp_path / "log", "parquet"), {"batch_rows": 200, "resamples": 50}
    killed = threading.Event()
    victim = next(iter(client.cluster.workers.values()))

    def kill_during_the_estimates(stage, *_):
        if stage == "Estimating" and not killed.is_set():
            victim.process.process.kill()
            killed.set()

    token = opelint.progress.watcher.set(kill_during_the_estimates)
    try:
        remote = opelint.check(folder, TABLE, scheduler=client.scheduler.address, **options)
    finally:
        opelint.progress.watcher.reset(token)
    assert killed.is_set()
    assert_same(remote, opelint.check(folder, TABLE, **options))


def test_a_damaged_file_on_a_worker_is_named(client, tmp_path):
    folder = write(tmp_path / "log", "parquet")
    damaged = bytearray((folder / "1.parquet").read_bytes())
    damaged[100:20_000] = bytes(19_900)
    (folder / "1.parquet").write_bytes(damaged)
    with pytest.raises(opelint.OpelintError, match=r"cannot read .*1\.parquet"):
        opelint.check(folder, TABLE, scheduler=client.scheduler.address)


def test_an_unreachable_scheduler_exits_2_promptly(cli, tmp_path):
    LOG.write_parquet(tmp_path / "log.parquet")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        run = cli("check", "log.parquet", "--scheduler", address, timeout=30)
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.startswith(f"error: cannot reach a Dask scheduler at {address}")
    assert len(run.stderr.splitlines()) == 1


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_a_range_and_outcomes_equal_the_local_run(client, tmp_path, extension):
    folder = write(tmp_path / "log", extension)
    later = pl.col("timestamp") + pl.duration(hours=pl.col("event_id") % 30)
    outcomes = LOG.filter(pl.col("reward") > 0).select("event_id", later)
    options = {"since": "4d", "outcomes": outcomes, "window": "1d", "batch_rows": 500}
    remote = opelint.check(folder, TABLE, scheduler=client.scheduler.address, **options)
    assert_same(remote, opelint.check(folder, TABLE, **options))


def test_amounts_are_weighed_as_in_a_local_run(client, tmp_path):
    kernel.price_log().write_csv(log := tmp_path / "log.csv")
    table = kernel.price_table(kernel.HEALTHY | kernel.AT_EDGE)
    remote = opelint.check(log, table, bandwidth=0.1, scheduler=client.scheduler.address)
    assert_same(remote, opelint.check(log, table, bandwidth=0.1))


@pytest.mark.parametrize("slates", ["cascade", "whole", "additive", "position"])
def test_events_that_straddle_files_are_weighed_as_in_a_local_run(client, tmp_path, slates):
    log = slate_log(3_000, scores=np.zeros(6)).drop("step").sample(fraction=1, shuffle=True, seed=0)
    for number, part in enumerate(log.iter_slices(4_000)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    table, options = (
        score_table(new=LIVE),
        {"slates": slates, "choose": "softmax:1", "resamples": 50},
    )
    remote = opelint.check(
        tmp_path, table, scheduler=client.scheduler.address, batch_rows=700, **options
    )
    assert_same(remote, opelint.check(tmp_path, table, **options))


def test_groups_and_estimated_propensities_equal_the_local_run(client, tmp_path):
    grouped, (unlogged, table, _) = groups.world(0), estimated.world(0, rows=3_000)
    for log, candidates, options in (
        (grouped.log, grouped.table, grouped.options),
        (unlogged, table, {"estimate_propensities": True, "features": "x*,segment"}),
    ):
        log.write_parquet(path := tmp_path / f"{len(log)}.parquet")
        remote = opelint.check(path, candidates, scheduler=client.scheduler.address, **options)
        assert_same(remote, opelint.check(path, candidates, **options))


TYPED = pl.select(id=pl.int_range(600)).with_columns(
    key=pl.col("id") % 40,
    lists=pl.when(pl.col("id") % 3 > 0).then(pl.concat_list("id", None)),
    text=pl.when(pl.col("id") % 5 > 0).then(pl.format("too long to be stored inline {}", "id")),
    binary=pl.lit(b"\xff\x00"),
    nothing=None,
    unsigned=pl.lit(2**64 - 1, pl.UInt64) - pl.col("id").cast(pl.UInt64),
    huge=pl.lit(2**100, pl.Int128) + pl.col("id"),
    nan=pl.when(pl.col("id") % 2 > 0).then(float("nan")),
    category=(pl.col("id") // 7).cast(pl.String).cast(pl.Categorical),
    enum=pl.lit("b", pl.Enum(["a", "b"])),
    money=Decimal("1.10"),
    time=pl.col("id").cast(pl.Datetime("ns", "Asia/Tokyo")),
    nested=pl.struct("id", words=pl.concat_list(pl.col("id").cast(pl.String))),
)


@pytest.fixture
def engine(client):
    client.wait_for_workers(2, timeout=60)
    with ExitStack() as resources:
        yield DaskEngine(RunOptions(scheduler=client.scheduler.address), resources)


def typed_scan(pieces):
    parts = [part.lazy() for part in TYPED.iter_slices(len(TYPED) // pieces)]
    return Scan(Table("the log", tuple(parts), TYPED.schema), {c: pl.col(c) for c in TYPED.columns})


def assert_partitioned(pieces, scan, partitions):
    expected = with_hash_partition(scan.whole(), ["key"], partitions).collect()
    assert len(pieces) == partitions
    for part, piece in enumerate(pieces):
        rows = expected.filter(pl.col(PARTITION) == part).drop(PARTITION)
        assert_frame_equal(piece.result(timeout=60), rows, check_exact=True)


# Forty keys leave some of fifty partitions empty.
@pytest.mark.parametrize(("pieces", "partitions"), [(1, 1), (1, 3), (6, 1), (12, 5), (3, 50)])
def test_a_shuffle_keeps_types_and_order_and_fills_partitions_by_hash(engine, pieces, partitions):
    scan = typed_scan(pieces)
    assert_partitioned(engine.shuffle(scan, ["key"], partitions), scan, partitions)


@pytest.mark.parametrize("kept", [0, 100])
def test_pieces_without_rows_are_shuffled(engine, kept):
    full = typed_scan(6)
    parts = tuple(part.filter(pl.col("id") >= len(TYPED) - kept) for part in full.table.parts)
    scan = Scan(Table("the log", parts, TYPED.schema), full.columns)
    assert_partitioned(engine.shuffle(scan, ["key"], 4), scan, 4)


def test_the_tasks_of_a_shuffle_grow_in_proportion_to_the_pieces(client):
    client.wait_for_workers(2, timeout=60)
    few, many = shuffle_tasks.tasks_in_graph(10), shuffle_tasks.tasks_in_graph(100)
    assert few < many <= 10 * few
    assert 10 < shuffle_tasks.tasks_run(client, 10) <= few


def test_more_partitions_do_not_multiply_the_bytes_sent():
    actions = pl.concat_list(pl.format("too long to be stored inline {}", "key"))
    rows = pl.select(key=pl.int_range(20_000)).with_columns(actions=actions).lazy()
    one, many = (sum(map(len, _pack(_Source(0, rows, ["key"], n))[PARCEL])) for n in (1, 50))
    assert many < 1.2 * one


class Killer(SchedulerPlugin):
    """Kills the worker that finishes the third task of one kind."""

    name = "killer"

    def __init__(self, kind, pids):
        self.kind, self.pids, self.seen = kind, pids, 0

    def transition(self, key, start, finish, *args, worker=None, **kwargs):
        if (start, finish) == ("processing", "memory") and self.kind in str(key):
            self.seen += 1
            if self.seen == 3:
                os.kill(self.pids[worker], signal.SIGKILL)


@pytest.mark.parametrize("kind", ["shuffle-transfer", "partition-"])
def test_a_worker_killed_during_a_shuffle_changes_nothing(client, engine, kind):
    scan, before = typed_scan(12), client.run(os.getpid)
    client.register_plugin(Killer(kind, before))
    try:
        pieces = engine.shuffle(scan, ["key"], 12)
    finally:
        client.unregister_scheduler_plugin(Killer.name)
    assert set(before) - set(client.nthreads())
    assert_partitioned(pieces, scan, 12)


def test_partitions_lost_with_a_worker_are_shuffled_again(client, engine):
    scan = typed_scan(6)
    pieces = engine.shuffle(scan, ["key"], 6)
    holder = client.who_has()[pieces[0].key][0]
    os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
    assert_partitioned(pieces, scan, 6)


def test_a_shuffle_names_a_damaged_file(engine, tmp_path):
    folder = write(tmp_path / "log", "parquet")
    with (folder / "1.parquet").open("r+b") as file:
        file.write(b"PAR1" + bytes(20_000))
    table = open_table(folder, engine.options, what="the log")
    with pytest.raises(opelint.OpelintError, match=r"cannot read .*1\.parquet"):
        engine.shuffle(Scan(table, {"key": pl.col("event_id")}), ["key"], 3)


def test_our_own_error_passes_through_a_shuffle(engine):
    def refuse(_):
        raise opelint.OpelintError("no such key.")

    scan = Scan(typed_scan(3).table, {"key": pl.col("key").map_batches(refuse, pl.Int64)})
    with pytest.raises(opelint.OpelintError, match=r"^no such key\.$"):
        engine.shuffle(scan, ["key"], 3)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EIO])
def test_a_failing_disk_during_a_shuffle_is_not_blamed_on_the_log(client, engine, code):
    def break_disk(dask_worker):
        from unittest.mock import patch

        target = "distributed.shuffle._disk.DiskShardsBuffer._write_frames"
        dask_worker.broken = patch(target, side_effect=OSError(code, os.strerror(code)))
        dask_worker.broken.start()

    client.run(break_disk)
    try:
        with pytest.raises(opelint.OpelintError, match=r"could not shuffle the log.*disk space"):
            engine.shuffle(typed_scan(3), ["key"], 3)
    finally:
        client.run(lambda dask_worker: dask_worker.broken.stop())
