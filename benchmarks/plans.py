"""Do plans keep their promises? Makes a plan in each world, follows it, and checks again.

python -m benchmarks.plans [--first-seed N] [--worlds N]
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

import opelint
from benchmarks.trials import percent, print_heading, print_row, run, workers
from benchmarks.worlds import VERY_HEAVY, Sample, World, explore, policy_table, step_towards
from opelint.facts.grades import MIN_ESS, MODERATE_EVENTS, STRONG_EVENTS
from opelint.facts.plans import has_reached

EVENTS = {"moderate": MODERATE_EVENTS, "strong": STRONG_EVENTS}
HORIZON = 3
"""Exploration must get there within this many times today's rows."""
MAX_ROWS = 300_000
"""Plans that ask for more are not followed, to bound the time."""
POWER, POWER_ROWS, POWER_LOGS = 0.8, 30_000, 25
"""Power is measured on so many logs, of so many rows."""
BASELINE_EVERY, POWER_EVERY = 4, 3
"""One world in so many names a baseline, and one in so many measures power."""
CANDIDATE, BASELINE = "candidate 0", "candidate 1"
SHARES = np.geomspace(1e-4, 1, 400)
CLOSE_FACTOR, CLOSE_POINTS = 3, 0.02
"""A share is close if it is at most so many times the one needed, or so much more."""


class Trial:
    """One world's log, and the logs that follow its plan."""

    def __init__(self, world):
        self.world, self.sample = world, Sample(world)
        self.baseline = BASELINE if world.seed % BASELINE_EVERY == 0 else None
        self.policies = world.candidates(count=2 if self.baseline else 1)
        self.log, self.table = self.sample.frame(), policy_table(self.policies)
        self.rival = self.policies.get(BASELINE, self.sample.logger)
        # Plans count saved rows, of which a down-sampled world has fewer than it plays.
        self.played = world.rows / len(self.log)

    def plan(self, **options):
        return opelint.plan(
            self.log, self.table, baseline=self.baseline, threads=1, pool_periods=True, **options
        )

    def check(self, log, table=None, **options):
        table = self.table if table is None else table
        return opelint.check(
            log, table, resamples=10, threads=1, pool_periods=True, **options
        ).policies

    def next_sample(self, rows, logger=None, stream=11):
        return Sample(replace(self.world, rows=round(rows * self.played)), logger, stream)

    def outcome(self, goal, rows, logger=None):
        """Whether both policies reach the goal, and how many times over the worse one does."""
        found = self.check(self.next_sample(rows, logger).frame()).values()
        excess = min(min(f.expected_events / EVENTS[goal], f.weights.ess / MIN_ESS) for f in found)
        return all(has_reached(each.overlap, goal) for each in found), excess

    def record(self, advice, goal, kept, excess=None, close=None):
        measures = {"kept": bool(kept), "excess": excess, "close": close}
        facts = {"advice": advice, "goal": goal, "named": bool(self.baseline)}
        return asdict(self.world) | facts | measures

    def more_data(self, plan, goal):
        rows = getattr(plan, f"rows_for_{goal}")
        if rows and rows * self.played <= MAX_ROWS:
            yield self.record("more data", goal, *self.outcome(goal, rows))

    def exploration(self, plan, goal):
        policy = self.policies[CANDIDATE]
        for traffic, other in (("uniform", explore(policy, 1.0)), ("candidate", policy)):
            if (advised := plan.exploration[traffic][goal]) and (share := advised.share):
                logger = step_towards(other, self.sample.logger, share)
                kept, excess = self.outcome(goal, HORIZON * len(self.log), logger)
                needed = self.share_needed(other, share, excess)
                close = bool(share <= max(CLOSE_FACTOR * needed, needed + CLOSE_POINTS))
                yield self.record(f"{traffic} traffic", goal, kept, share / needed, close)

    def share_needed(self, other, advised, excess):
        """The least share that reaches the goal, scaling the outcome by the true E[w²]."""

        def inefficiency(share):
            logger = np.maximum(step_towards(other, self.sample.logger, share), 1e-30)
            return max((policy**2 / logger).sum() for policy in self.policies.values())

        allowed = inefficiency(advised) * excess
        return next((share for share in SHARES if inefficiency(share) <= allowed), 1.0)

    def blend(self, plan):
        if 0 < plan.blend < 1 and self.world.logger != "learning":
            blended = step_towards(self.policies[CANDIDATE], self.rival, plan.blend)
            found = self.check(self.log, policy_table({CANDIDATE: blended}))[CANDIDATE]
            yield self.record("a smaller step", "moderate", found.overlap != "weak")

    def power(self):
        """Finds the lift that `check` shows in `POWER_ROWS`, and asks for a plan for that lift.

        A lift is shown if it exceeds the distance from the truth down to the interval's lower
        end. So the rows needed are known, and no plan is left out for asking too many.
        """
        rows, value, distances = POWER_ROWS / self.played, self.world.value, []
        for stream in range(100, 100 + POWER_LOGS):
            later = self.next_sample(rows, stream=stream)
            # A logger that learns is a different policy in each log.
            rival = self.policies.get(BASELINE, later.logger)
            truth = value(self.policies[CANDIDATE]) - value(rival)
            found = self.check(later.frame(), baseline=self.baseline)
            distances.append(np.nan_to_num(truth - found[CANDIDATE].lift.low, nan=np.inf))
            if np.isinf(distances).sum() > (1 - POWER) * POWER_LOGS + 0.5:
                return
        # The k-th of n distances has k/(n + 1) of all distances below it, on average.
        lift = sorted(distances)[round(POWER * (POWER_LOGS + 1)) - 1] / abs(value(self.rival))
        if 1e-6 < lift < 1e3:
            plan = self.plan(lift=f"{100 * lift}%", power=POWER).policies[CANDIDATE]
            if asked := plan.rows_for_lift:
                yield self.record("more data", "power", asked >= rows, asked / rows)


def follow(world):
    trial = Trial(world)
    whole = trial.plan(rows=HORIZON * len(trial.log))
    plan = whole.policies[CANDIDATE]
    if plan.mend_first:
        return []
    records, grades = [*trial.blend(plan)], {plan.overlap, whole.baseline_overlap} - {None}
    for goal in EVENTS:
        if not all(has_reached(grade, goal) for grade in grades):
            records += [*trial.more_data(plan, goal), *trial.exploration(plan, goal)]
    if world.seed % POWER_EVERY == 0:
        records += trial.power()
    return records


def print_table(frame):
    kinds = frame.select("advice", "goal").unique().sort("advice", "goal").rows()
    rows = {f"{a}, {goal}": (pl.col("advice") == a) & (pl.col("goal") == goal) for a, goal in kinds}
    heavy = pl.col("reward").is_in(VERY_HEAVY)
    power = pl.col("goal") == "power"
    rows |= {"power, heavy tails": heavy & power, "overlap, heavy tails": heavy & ~power}
    rows |= {"all, heavy tails": heavy, "all, other rewards": ~heavy}
    rows |= {"all, a named baseline": pl.col("named"), "all": pl.lit(True)}
    medians = "Rows, median asked / needed", "Share, median asked / needed"
    close = f"Share within {CLOSE_FACTOR} times or {100 * CLOSE_POINTS:.0f} points"
    print_heading("Plan", "Plans", "Kept the promise", *medians, close)
    for label, condition in rows.items():
        part = frame.filter(condition)
        shares = part.filter(pl.col("advice").str.ends_with("traffic"))
        ratios = (each["excess"].median() for each in (part.filter(advice="more data"), shares))
        print_row(
            label,
            f"{part.height:,}",
            percent(part["kept"].mean()),
            *("" if ratio is None else f"{ratio:.2f}" for ratio in ratios),
            percent(shares["close"].mean()) if shares.height else "",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=4_000_000)
    parser.add_argument("--worlds", type=int, default=900)
    parser.add_argument("--save", type=Path, help="a Parquet file for every plan's record")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    with workers() as pool:
        frame = run(follow, (World.draw(seed, max_rows=10_000) for seed in seeds), pool.map)
    if arguments.save:
        frame.write_parquet(arguments.save)
    print_table(frame)


if __name__ == "__main__":
    main()
