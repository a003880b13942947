"""How often `--action-group` is trusted and right, and whether it agrees with obp's MIPS.

    python -m benchmarks.groups [--trials 60] [--seed 1000] [--rivals RIVALS]

The exit status is 1 if a target is missed.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

import opelint

GROUPS = 10
WORLDS = {
    "alike, 100 actions": {},
    "alike, 5,000 actions": {"actions": 5_000},
    "bias of 25%, 20 events per action": {"spread": 0.5},
    "the same, only within groups": {"spread": 0.5, "tilt": 0},
}
OBP = """
import sys, numpy as np
from obp.ope import MarginalizedInverseProbabilityWeighting as Mips
d = np.load(sys.argv[1])
n, k = len(d["action"]), len(d["group"])
wide = lambda p: np.tile(p[None, :, None], (n, 1, 1))
print(repr(float(Mips(n_actions=k).estimate_policy_value(
    reward=d["reward"], action=d["action"], action_embed=d["group"][d["action"], None],
    pi_b=wide(d["live"]), action_dist=wide(d["new"]), context=np.zeros((n, 1)),
    p_e_a=np.eye(d["group"].max() + 1)[d["group"]][:, :, None]))))
"""


class World(NamedTuple):
    log: pl.DataFrame
    table: pl.DataFrame
    options: dict
    lift: float


def world(seed, actions=100, rows=20_000, spread=0.0, tilt=1.5):
    """Half of each group earns `1 + spread` times its mean, and the candidate gives that half 5/6.

    So grouping misses `2/3·spread / (1 + 2/3·spread)` of its value: 25% at a spread of 0.5.
    """
    random, action = np.random.default_rng(seed), np.arange(actions)
    group, side = action % GROUPS, np.where(action // GROUPS % 2, 1, -1)
    quality = np.linspace(-0.5, 0.5, GROUPS)[group]
    rate = 0.1 * (1 + quality) * (1 + spread * side)
    live = random.uniform(0.7, 1.3, GROUPS)[group]
    new = live * np.exp(tilt * quality) * (1 + 2 / 3 * side)
    live, new = live / live.sum(), new / new.sum()
    taken = random.choice(actions, rows, p=live)
    reward = (random.random(rows) < rate[taken]) * 1.0
    catalogue = pl.DataFrame({"action": action, "category": group})
    return World(
        pl.DataFrame({"action": taken, "reward": reward, "propensity": live[taken]}),
        pl.concat(
            pl.DataFrame({"policy": name, "action": action, "probability": each})
            for name, each in (("live", live), ("new", new))
        ),
        {"logger": "live", "action_features": catalogue, "action_group": "category"},
        float((new - live) @ rate),
    )


def check(of, **options):
    return opelint.check(of.log, of.table, **of.options | options).policies["new"]


def obp_difference(rivals, seed):
    of = world(seed, rows=3_000, spread=0.3)
    arrays = {name: of.log[name].to_numpy() for name in ("action", "reward")}
    arrays |= {name: of.table.filter(policy=name)["probability"] for name in ("live", "new")}
    with TemporaryDirectory() as folder:
        path = Path(folder, "inputs.npz")
        np.savez(path, group=of.options["action_features"]["category"], **arrays)
        theirs = subprocess.check_output([rivals / "bin/python", "-c", OBP, path], text=True)
    return abs(float(theirs) - check(of).estimates["ips"].estimate)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1_000)
    parser.add_argument("--rivals", type=Path)
    given, met = parser.parse_args(), True
    print("| World | Trusted | Covers among trusted | Trusted and not covered | Better |")
    print("|---|---|---|---|---|")
    for name, shape in WORLDS.items():
        found = []
        for seed in range(given.seed, given.seed + given.trials):
            new = check(of := world(seed, **shape))
            found.append(
                (new.verdict != "untrusted", new.lift.covers(of.lift), new.verdict == "better")
            )
        trusted, covers, better = np.transpose(found)
        wrong, right = (trusted & ~covers).mean(), (trusted & covers).sum()
        print(
            f"| {name} | {trusted.mean():.0%} | {right} of {trusted.sum()} | {wrong:.0%} "
            f"| {better.mean():.0%} |",
            flush=True,
        )
        is_healthy = trusted.mean() >= 0.85 and right >= 0.93 * trusted.sum()
        met &= wrong <= 0.07 if "spread" in shape else is_healthy
    if given.rivals:
        difference = obp_difference(given.rivals, given.seed)
        print(f"MIPS differs from obp's by {difference:.1e}")
        met &= difference <= 1e-9
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
