"""Whether --bandwidth covers the lift of the blurred policy, and agrees with obp 0.5.7.

    python -m benchmarks.kernel --runs 40 --seed 7000 --rivals RIVALS

The exit status is 1 if under 93% of trusted lifts cover, under 85% of healthy candidates are
trusted, or kernel IPS differs from obp's by over 1e-9.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import opelint

LOW, HIGH, BANDWIDTH = 1.0, 2.0, 0.1
HEALTHY = {"cheap": [1.2, 1.2, 1.2], "tailored": [1.2, 1.45, 1.7], "dear": [1.85, 1.85, 1.85]}
AT_EDGE = {"near the edge": [1.92, 1.5, 1.5], "on the edge": [2.0, 2.0, 2.0]}
# The slope of the logger's density, whether the reward is revenue, and the rows.
WORLDS = {
    "even, sales": (0.0, False, 5_000),
    "sloped, sales": (1.2, False, 20_000),
    "even, revenue": (0.0, True, 20_000),
    "sloped, revenue": (-1.2, True, 5_000),
}
OBP = """
import json, sys, numpy as np
from obp.ope import KernelizedInverseProbabilityWeighting as IPS
for h, arrays in json.load(sys.stdin):
    arrays = {name: np.array(values) for name, values in arrays.items()}
    print(repr(float(IPS(kernel="epanechnikov", bandwidth=h).estimate_policy_value(**arrays))))
"""


def demand(price, segment):
    return 0.5 / (1 + np.exp(5 * (price - 1.3 - 0.25 * segment)))


def density(price, slope):
    return 1 + slope * (price - 1.5)


def price_log(rows=5_000, seed=0, slope=1.2, revenue=True):
    random = np.random.default_rng(seed)
    offers = random.uniform(LOW, HIGH, 3 * rows)
    price = offers[random.uniform(0, 2, 3 * rows) < density(offers, slope)][:rows]
    segment = random.integers(3, size=rows)
    reward = (random.random(rows) < demand(price, segment)) * price**revenue
    columns = {"action": price, "reward": reward, "propensity": density(price, slope)}
    return pl.DataFrame({"segment": segment} | columns)


def price_table(candidates):
    rows = [(name, *each) for name, prices in candidates.items() for each in enumerate(prices)]
    return pl.DataFrame(rows, ["policy", "segment", "action"], orient="row")


def true_lift(prices, slope, revenue):
    nodes, weights = np.polynomial.legendre.leggauss(64)
    segment = np.arange(3)[:, None]
    blurred, logged = np.array(prices)[:, None] + BANDWIDTH * nodes, 1.5 + nodes / 2
    new = demand(blurred, segment) * blurred**revenue * 0.75 * (1 - nodes**2)
    old = demand(logged, segment) * logged**revenue * density(logged, slope) / 2
    return ((new - old) @ weights).mean()


def coverage(runs, seed):
    candidates, counts = HEALTHY | AT_EDGE, Counter()
    for number, (slope, revenue, rows) in enumerate(WORLDS.values()):
        for run in range(runs):
            log = price_log(rows, [seed + run, number], slope, revenue)
            # One at a time, since several candidates widen each other's intervals.
            name = list(candidates)[run % len(candidates)]
            table = price_table({name: candidates[name]})
            policy = opelint.check(log, table, bandwidth=BANDWIDTH, resamples=10).policies[name]
            kind = "healthy" if name in HEALTHY else name
            trusted = policy.verdict != "untrusted"
            truth = true_lift(candidates[name], slope, revenue)
            counts[kind, "runs"] += 1
            counts[kind, "trusted"] += trusted
            counts[kind, "covered"] += trusted and policy.lift.low <= truth <= policy.lift.high
    return counts


def difference_from_obp(rivals, seed):
    ours, cases, prices = [], [], HEALTHY["tailored"]
    for number, bandwidth in enumerate((0.02, 0.1, 0.2)):
        log = price_log(seed=seed + number)
        report = opelint.check(log, price_table({"new": prices}), bandwidth=bandwidth)
        ours.append(report.policies["new"].estimates["ips"].estimate)
        arrays = {
            "reward": log["reward"].to_list(),
            "action_by_behavior_policy": log["action"].to_list(),
            "pscore": log["propensity"].to_list(),
            "action_by_evaluation_policy": [prices[each] for each in log["segment"]],
        }
        cases.append((bandwidth, arrays))
    command = [rivals / "bin" / "python", "-c", OBP]
    theirs = subprocess.check_output(command, input=json.dumps(cases), text=True)
    return np.abs(np.array(theirs.split(), dtype=float) - ours).max()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=40, help="logs per world")
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--rivals", type=Path, help="the environment that rivals.sh made")
    arguments = parser.parse_args()
    counts, kinds = coverage(arguments.runs, arguments.seed), ("healthy", *AT_EDGE)
    columns = ("runs", "trusted", "covered")
    for kind in kinds:
        print(f"{kind:14}", *(f"{column} {counts[kind, column]:4}" for column in columns))
    trusted, covered = (sum(counts[kind, column] for kind in kinds) for column in columns[1:])
    met = covered >= 0.93 * trusted
    met &= counts["healthy", "trusted"] >= 0.85 * counts["healthy", "runs"]
    if arguments.rivals:
        difference = difference_from_obp(arguments.rivals, arguments.seed)
        print(f"largest difference from obp's kernel IPS: {difference:.1e}")
        met &= difference <= 1e-9
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
