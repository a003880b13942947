"""A real Dask scheduler and two worker processes, on loopback."""

import socket
import threading

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import opelint
from benchmarks import estimated, groups, kernel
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
