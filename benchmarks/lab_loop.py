"""Does the linter's headline cover the simulator's truth as often as it claims?

    python -m benchmarks.lab_loop [--worlds 200] [--playlist-features FILE]

Each world has its own users, rules and logger. Bandits learn on it, and `check` judges them from
its exported log. It exits with 1 if trusted candidates are covered less than 95% of the time,
beyond chance.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import opelint

BANDITS = ["egreedy_explore", "ts_pessimistic", "kl_ucb", "seg_ts_naive", "lin_egreedy_explore"]
CLAIM = 0.95


def world(seed: int, playlist_features: Path | None = None) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    catalogue = {"playlists": int(rng.choice([15, 40, 100]))}
    visits = int(rng.choice([10_000, 30_000, 100_000]))
    if playlist_features:
        catalogue, visits = {"playlist_features": playlist_features}, 300_000
    return catalogue | {
        "seed": seed,
        "population_seed": seed,
        "users": 1_000,
        "segments": 5,
        "batches": 5,
        "batch_users": 1_000,
        "cascade": str(rng.choice(["first", "last", "off"], p=[0.45, 0.45, 0.1])),
        "shuffle": bool(rng.integers(2)),
        "logger": str(rng.choice(["random", "ts_pessimistic", "seg_ts_naive", BANDITS[-1]])),
        "export_visits": visits,
    }


def judge(options: dict[str, Any]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        export = opelint.simulate(BANDITS, export=folder, **options).export
        assert export is not None
        report = opelint.check(export.log, export.policies, resamples=10)
    faults = [finding.code for finding in report.findings if finding.code[:3] in ("LOG", "POL")]
    return [
        {
            "world": options["seed"],
            "overlap": found.overlap,
            "verdict": found.verdict,
            "covered": found.value.covers(export.values[name]),
            "wrong": found.verdict
            == ("worse" if export.values[name] > export.logger_value else "better"),
            "faults": faults,
        }
        for name, found in report.policies.items()
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--playlist-features", type=Path)
    arguments = parser.parse_args()
    worlds = (world(seed, arguments.playlist_features) for seed in range(arguments.worlds))
    rows = pl.DataFrame([row for own in worlds for row in judge(own)], infer_schema_length=None)
    for (overlap,), own in rows.sort("overlap").group_by("overlap", maintain_order=True):
        print(f"{overlap:<9}{len(own):6,} candidates, {own['covered'].mean():.1%} covered")
    trusted = rows.filter(pl.col("verdict") != "untrusted")
    coverage = trusted["covered"].to_numpy().mean()
    # The candidates of one world share a log, so the error is taken over worlds.
    spread = trusted.group_by("world").agg((pl.col("covered") - coverage).sum())["covered"]
    error = np.linalg.norm(spread) / len(trusted)
    decided = trusted["verdict"].is_in(["better", "worse"]).sum()
    print(f"trusted  {len(trusted):6,} candidates, {coverage:.1%} covered (± {2 * error:.1%})")
    print(f"{trusted['wrong'].sum()} of {decided:,} verdicts of better or worse were wrong")
    faults = rows.unique("world")["faults"].to_list()
    for code in sorted({code for own in faults for code in own}):
        print(f"{code} fired in {sum(code in own for own in faults)} of {len(faults)} worlds")
    return 0 if coverage + 2 * error >= CLAIM else 1


if __name__ == "__main__":
    sys.exit(main())
