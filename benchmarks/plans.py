"""Do plans keep their promises? Makes a plan in each world, follows it, and checks again.

python -m benchmarks.plans [--first-seed N] [--worlds N]
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl

import opelint
from benchmarks.trials import run, workers
from benchmarks.worlds import Sample, World, explore, policy_table

EVENTS = {"moderate": 5, "strong": 100}
LIFT, POWER = 0.2, 0.8
HORIZON = 3
"""Exploration must get there within this many times today's rows."""
MAX_ROWS = 300_000
"""Plans that ask for more are not followed, to bound the time."""
SHARES = np.geomspace(1e-4, 1, 400)
ERRORS_FOR_POWER = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(POWER)


def follow(world):
    sample = Sample(world)
    log, policies = sample.frame(), world.candidates(count=1)
    ((name, policy),) = policies.items()
    table = policy_table(policies)
    plan = opelint.plan(log, table, lift=LIFT, rows=HORIZON * len(log), threads=1).policies[name]
    if plan.mend_first:
        return []
    # Plans count saved rows, of which a down-sampled world has fewer than it plays.
    played = world.rows / len(log)

    def next_log(rows, logger):
        return Sample(replace(world, rows=round(rows * played)), logger, stream=11)

    def check(later, candidate=table):
        return opelint.check(later.frame(), candidate, resamples=10, threads=1).policies[name]

    records = []

    def record(advice, goal, kept, excess):
        records.append(
            asdict(world) | {"advice": advice, "goal": goal, "kept": bool(kept), "excess": excess}
        )

    for goal, events in EVENTS.items():
        rows = getattr(plan, f"rows_for_{goal}")
        if plan.overlap in ("strong", goal):
            continue
        if rows and rows * played <= MAX_ROWS:
            found = check(next_log(rows, None))
            excess = min(found.expected_events / events, found.weights.ess / 10)
            record("more data", goal, found.overlap in ("strong", goal), excess)
        for traffic, other in (("uniform", explore(policy, 1.0)), ("candidate", policy)):
            advised = plan.exploration[traffic][goal]
            if advised and advised.share:
                found = check(
                    next_log(HORIZON * len(log), mixture(sample.logger, other, advised.share))
                )
                needed = share_needed(policy, sample.logger, other, advised.share, found, events)
                record(
                    f"{traffic} traffic",
                    goal,
                    found.overlap in ("strong", goal),
                    advised.share / needed,
                )
    if plan.rows_for_lift:
        # The true standard error gives the power, at any size, without playing the log.
        gain = LIFT * abs(world.value(sample.logger))
        needed = len(log) * (ERRORS_FOR_POWER * sample.standard_error(policy, True) / gain) ** 2
        if np.isfinite(needed) and needed < 1e20 and needed > len(log):
            record("more data", "power", plan.rows_for_lift >= needed, plan.rows_for_lift / needed)
    if 0 < plan.blend < 1 and world.logger != "learning":
        blended = policy_table({name: mixture(sample.logger, policy, plan.blend)})
        record("a smaller step", "moderate", check(sample, blended).overlap != "weak", None)
    return records


def mixture(policy, other, share):
    return (1 - share) * policy + share * other


def share_needed(policy, logger, other, advised, found, events):
    """The least share that reaches the goal, scaling what `found` got by the true E[w²]."""

    def inefficiency(share):
        return (policy**2 / np.maximum(mixture(logger, other, share), 1e-30)).sum()

    allowed = inefficiency(advised) * min(found.expected_events / events, found.weights.ess / 10)
    return next((share for share in SHARES if inefficiency(share) <= allowed), 1.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=3_000_000)
    parser.add_argument("--worlds", type=int, default=3_000)
    parser.add_argument("--save", type=Path, help="a Parquet file for every plan's record")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    with workers() as pool:
        frame = run(follow, (World.draw(seed, max_rows=10_000) for seed in seeds), pool.map)
    if arguments.save:
        frame.write_parquet(arguments.save)
    print(
        "| Advice | Goal | Plans | Kept the promise | Median, asked / needed |\n" + "|---" * 5 + "|"
    )
    everything = frame.with_columns(advice=pl.lit("all"), goal=pl.lit("all"))
    for part in (frame, everything):
        groups = part.group_by("advice", "goal").agg(
            pl.len(), pl.col("kept").mean(), pl.col("excess").median()
        )
        for advice, goal, plans, kept, excess in groups.sort("advice", "goal").iter_rows():
            ratio = f"{excess:.2f}" if excess else ""
            print(f"| {advice} | {goal} | {plans:,} | {kept:.1%} | {ratio} |")


if __name__ == "__main__":
    main()
