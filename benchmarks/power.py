"""How many rows does a true lift need to be called `better` in 80% of logs?

    python -m benchmarks.power EARLIER [--only WORDS] [--first-seed N] [--logs N]

EARLIER is a checkout of the release to compare with. Both versions check the same seeded logs, on
a ladder of sizes, and a probit curve through the rungs around 80% gives the rows.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import NormalDist

import numpy as np

from benchmarks.trials import print_heading, print_row, workers
from benchmarks.worlds import (
    Sample,
    TellingFeature,
    World,
    greedy,
    policy_table,
    softmax,
    step_towards,
)

POWER = 0.8
LADDER = [round(250 * 2 ** (rung / 2)) for rung in range(25)]
SCOUTING_LOGS = 8
THIS_CHECKOUT = Path(__file__).parents[1]
WORLD = World(
    0,
    "clicks",
    "softmax",
    "independent rows",
    actions=10,
    contexts=4,
    rows=0,
    hit_rate=0.05,
    spread=0.3,
)


@dataclass(frozen=True)
class Kind:
    world: World
    target: float = 1.2
    """The most rows that it may need, over the earlier release's."""
    step: float = 1.0
    deterministic: bool = False
    r_squared: float = 0.0

    def candidate(self):
        scores = self.world.belief(self.world.random(12), noise=0.5)
        distant = greedy(scores) if self.deterministic else softmax(1.5 * scores)
        return step_towards(distant, self.world.logging_policy(), self.step)


def world(**changes):
    return replace(WORLD, **changes)


REVENUE = world(reward="revenue", hit_rate=0.1, spread=0.5)
KINDS = {
    "a 1% step, clicks": Kind(WORLD, 1 / 4, step=0.01),
    "a 1% step, revenue": Kind(REVENUE, 1 / 4, step=0.01),
    "a feature of R² 0.6": Kind(
        world(reward="ratings", hit_rate=0.2, spread=0.15), 1 / 2, r_squared=0.6
    ),
    "a distant candidate, clicks": Kind(WORLD),
    "a deterministic candidate, clicks": Kind(WORLD, deterministic=True),
    "rare clicks": Kind(world(hit_rate=0.004, spread=0.6)),
    "ratings": Kind(world(reward="ratings", hit_rate=0.2, spread=0.15)),
    "revenue, σ = 1.2": Kind(REVENUE),
    "revenue, σ = 2": Kind(replace(REVENUE, reward="revenue, σ = 2", hit_rate=0.2)),
    "costs": Kind(world(reward="costs", hit_rate=0.2)),
    "repeated users": Kind(world(design="repeated users", rows_per_user=10)),
    "down-sampled": Kind(world(design="down-sampled")),
}


def use_checkout(folder):
    sys.path.insert(0, str(folder))
    import opelint

    if Path(opelint.__file__).resolve().parents[1] != folder:
        raise ImportError(f"opelint came from {opelint.__file__}, and not from {folder}")


def is_better(kind, rows, seed):
    # Imported late, because each worker first chooses its checkout.
    import opelint

    # Sizes get unrelated logs, so that their errors average out along the curve.
    sample = Sample(replace(kind.world, rows=rows), stream=seed * LADDER[-1] + rows)
    if kind.r_squared:
        log = TellingFeature(sample, kind.r_squared).log
        options = {"features": ["habit"], "reward_model": "logistic"}
    else:
        log, options = sample.frame(), {}
    table = policy_table({"candidate": kind.candidate()})
    report = opelint.check(log, table, resamples=10, threads=1, **options)
    return report.policies["candidate"].verdict == "better"


def interpolate(sizes, powers, logs):
    """A lift's z-score grows with the root of the rows, so the probit of power is linear in it."""
    normal = NormalDist()
    shares = (np.array(powers) * logs + 0.5) / (logs + 1)
    probits = np.array([normal.inv_cdf(share) for share in shares])
    precision = np.array([normal.pdf(probit) for probit in probits]) / np.sqrt(
        shares * (1 - shares)
    )
    slope, intercept = np.polyfit(np.sqrt(sizes), probits, 1, w=precision)
    root = (normal.inv_cdf(POWER) - intercept) / slope
    return float(np.clip(root, *np.sqrt([sizes[0], sizes[-1]])) ** 2)


def rows_for_power(kind, seeds, mapper):
    """Infinite if the top of the ladder is not enough."""

    @cache
    def power(rung, logs=None):
        return np.mean(list(mapper(partial(is_better, kind, LADDER[rung]), seeds[:logs])))

    top = len(LADDER) - 1
    # A few logs find the neighbourhood; all of them then go to rungs on both sides of the power.
    high = next((rung for rung in range(2, top, 2) if power(rung, SCOUTING_LOGS) >= POWER), top)
    low = high - 2
    while low > 0 and power(low) >= POWER:
        low, high = low - 1, high - 1
    while power(high) < POWER:
        if high == top:
            return np.inf
        low, high = low + 1, high + 1
    rungs = range(low, high + 1)
    return interpolate([LADDER[rung] for rung in rungs], list(map(power, rungs)), len(seeds))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("earlier", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--only", default="", help="run the kinds whose names hold these words")
    parser.add_argument("--first-seed", type=int, default=5_000_000)
    parser.add_argument("--logs", type=int, default=160, help="for each size")
    parser.add_argument("--processes", type=int, help="by default, one per core")
    arguments = parser.parse_args()
    if not (arguments.earlier / "opelint").is_dir():
        parser.error(f"{arguments.earlier} is not a checkout of opelint")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.logs)
    earlier, current = (
        workers(arguments.processes, initializer=use_checkout, initargs=[folder.resolve()])
        for folder in (arguments.earlier, THIS_CHECKOUT)
    )
    print_heading("Kind", "Rows, earlier", "Rows, now", "Ratio", "Target")
    with earlier, current:
        for name, kind in KINDS.items():
            if arguments.only in name:
                before, now = (rows_for_power(kind, seeds, pool.map) for pool in (earlier, current))
                rows = (
                    f"{n:,.0f}" if n < np.inf else f"over {LADDER[-1]:,}" for n in (before, now)
                )
                missed = "" if now / before <= kind.target else " (missed)"
                print_row(name, *rows, f"{now / before:.2f}", f"≤ {kind.target}{missed}")


if __name__ == "__main__":
    main()
