"""How much faster the lab is than a loop over users, and than Open Bandit Pipeline's replay.

    python -m benchmarks.lab_speed DATA OBP_PYTHON

DATA holds deezer/ and obd/. OBP_PYTHON is the interpreter of an environment with obp 0.5.7.
Each side gets one thread and is timed in processor seconds, the best of three, without reading
files. It exits with 1 if a ratio misses its target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from opelint.inputs.log import open_log
from opelint.lab.bandits.config import BanditConfig, parse_bandits
from opelint.lab.carousel.simulator import Carousel, open_carousel
from opelint.lab.replay.algorithm import replay_bandit
from opelint.lab.replay.history import History, read_history
from opelint.options.lab import CarouselOptions, HistoryOptions
from tests.lab import reference

REPEATS = 3
WARM_UP_BATCHES = 2
REPLAYED = ("egreedy_explore", "ts_naive", "lin_egreedy_explore")


def seconds(prepare: Callable[[], Callable[[], object]], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        work = prepare()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def batch_seconds(carousel: Carousel, config: BanditConfig) -> tuple[float, float]:
    """One batch with its update, after both sides have learned from the same earlier ones."""
    ours, plain = config.make(carousel.problem, 0), reference.make(config, carousel.problem, 0)
    for visits in carousel.run(ours, seed=0):
        for observation in zip(
            visits.users[visits.visit], visits.actions, visits.clicks, strict=True
        ):
            plain.learn(*observation)
    own = seconds(lambda: partial(next, carousel.run(deepcopy(ours), seed=1)))
    rng = np.random.default_rng(1)
    return own, seconds(lambda: partial(reference.carousel_batch, carousel, deepcopy(plain), rng))


def obp_seconds(history: History, python: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.npz")
        np.savez(
            path,
            action=history.actions,
            position=history.slots,
            reward=history.rewards,
            pscore=history.propensities,
            context=history.problem.features.astype(np.float64),
        )
        command = [python, str(Path(__file__).with_name("lab_obp.py")), str(path), str(REPEATS)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        return list(json.loads(subprocess.check_output(command, env=one_thread)))


def wider_log(men: Path) -> pl.DataFrame:
    """The men's log with 80 actions at random, as many as the "all" campaign has."""
    log = pl.read_csv(men)
    actions = np.random.default_rng(0).integers(80, size=len(log))
    return log.with_columns(item_id=actions, propensity_score=1 / 80)


def show(name: str, ours: float, theirs: float, unit: str, target: float) -> bool:
    met = theirs / ours >= target
    print(
        f"  {name:<22}{ours:8.2f} {unit} against {theirs:8.2f} {unit}: {theirs / ours:6.1f} times "
        f"faster (target {target:g}){'' if met else '  MISSED'}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("obp_python")
    parser.add_argument("--only", choices=["carousel", "replay"])
    arguments = parser.parse_args()
    met = []
    if arguments.only != "replay":
        print("A batch of 20,000 users and 862 playlists, against the loop over users")
        playlists = arguments.data / "deezer" / "playlist_features.csv"
        options = CarouselOptions(playlist_features=playlists, batches=WARM_UP_BATCHES)
        carousel = open_carousel(options)
        for config in parse_bandits(["all"]):
            ours, theirs = (1e3 * taken for taken in batch_seconds(carousel, config))
            met.append(show(config.name, ours, theirs, "ms", 3 if config.kind == "ts" else 10))
    if arguments.only != "carousel":
        men = arguments.data / "obd" / "random" / "men" / "men.csv"
        configs, settings = parse_bandits(REPLAYED), HistoryOptions(features=("user_feature_*",))
        for log in (men, men.parent.parent / "women" / "women.csv", wider_log(men)):
            history = read_history(open_log(log, settings), settings, configs)
            print(f"A row of replay with {history.problem.actions} actions, against obp")
            rival = obp_seconds(history, arguments.obp_python)
            for config, theirs in zip(configs, rival, strict=True):
                ours = seconds(lambda: partial(replay_bandit, history, config, 0))  # noqa: B023
                per_row = 1e6 / len(history)
                met.append(show(config.name, ours * per_row, theirs * per_row, "µs", 3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
