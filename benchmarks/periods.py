"""Logs that change over time, and logs that only seem to: how often is the verdict false?

python -m benchmarks.periods [--worlds 200] [--first-seed 0]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl
from numpy.random import Generator

import opelint
from benchmarks.worlds import softmax
from opelint.arrays import Floats, Ints
from opelint.decide.records import Candidate
from opelint.decide.report import Report

ACTIONS = 8
DAY = 86_400_000_000
START = int(np.datetime64(datetime(2026, 3, 2), "us").astype(np.int64))
APPEAL = np.linspace(0.04, 0.12, ACTIONS)
UNIFORM = np.full(ACTIONS, 1 / ACTIONS)
SIZES = (20_000, 60_000, 200_000)


def leaning(strength: Floats | float) -> Floats:
    """A policy that prefers the appealing actions."""
    return softmax(np.multiply.outer(strength, np.linspace(-1, 1, ACTIONS)))


def worth(value: float) -> Floats:
    strengths = np.linspace(-6, 6, 2_001)
    return leaning(float(np.interp(value, leaning(strengths) @ APPEAL, strengths)))


@dataclass
class World:
    random: Generator
    rows: int
    days: int
    time: Floats = field(init=False)
    """Of each row, in days."""

    def __post_init__(self) -> None:
        self.time = np.sort(self.random.uniform(0, self.days, self.rows))

    def actions(self, logger: Floats) -> tuple[Ints, Floats]:
        chances = np.broadcast_to(logger, (len(self.time), ACTIONS))
        action = (chances.cumsum(axis=1)[:, :-1] < self.random.random((len(chances), 1))).sum(
            axis=1
        )
        return action, chances[np.arange(len(action)), action]

    def log(
        self, action: Ints, propensity: Floats, rate: Floats, size: Floats | float = 1.0
    ) -> pl.DataFrame:
        times = pl.Series((START + self.time * DAY).astype(np.int64)).cast(pl.Datetime("us"))
        reward = (self.random.random(len(action)) < rate) * size
        return pl.DataFrame(
            {"timestamp": times, "action": action, "propensity": propensity, "reward": reward}
        )


Case = tuple[pl.DataFrame, Floats]
"""A log and a candidate."""


def shipped(world: World) -> Case:
    """A better model shipped; the candidate is 2% worse than it."""
    is_new = world.time > world.random.uniform(0.3, 0.93) * world.days
    action, propensity = world.actions(leaning(1.2 * is_new))
    return world.log(action, propensity, APPEAL[action]), worth(0.98 * leaning(1.2) @ APPEAL)


def _thompson(world: World) -> tuple[pl.DataFrame, Floats]:
    """Updated 40 times, with a tenth of uniform traffic. Also each row's policy."""
    shown, clicks, policies = np.zeros(ACTIONS), np.zeros(ACTIONS), []
    forgetting = 3_000 / world.rows
    for _ in range(40):
        draws = world.random.beta(1 + clicks, 10 + shown - clicks, (2_000, ACTIONS))
        policies.append(
            0.9 * np.bincount(draws.argmax(axis=1), minlength=ACTIONS) / 2_000 + 0.1 * UNIFORM
        )
        seen = world.random.multinomial(int(forgetting * world.rows / 40), policies[-1])
        shown, clicks = shown + seen, clicks + world.random.binomial(seen, APPEAL)
    logger = np.array(policies)[(world.time / world.days * 40).astype(int)]
    action, propensity = world.actions(logger)
    return world.log(action, propensity, APPEAL[action]), logger


def snapshot(world: World) -> Case:
    """A Thompson logger; the candidate is an old snapshot, no better than its last state."""
    log, logger = _thompson(world)
    old = logger[int(world.random.uniform(0.4, 0.9) * world.rows)]
    return log, old if old @ APPEAL <= logger[-1] @ APPEAL else logger[-1]


def beats_learner(world: World) -> Case:
    """Four standard errors better than a learning logger, over the last quarter."""
    logger = leaning(1.0 * np.sqrt(world.time / world.days))
    action, propensity = world.actions(logger)
    last, candidate = logger[-1], logger[-1]
    for best in np.linspace(0.01, 1, 100):
        candidate = (1 - best) * last + best * np.eye(ACTIONS)[-1]
        variance = ((candidate - last) ** 2 / last) @ (APPEAL * (1 - APPEAL))
        if (candidate - last) @ APPEAL > 4 * np.sqrt(variance / (world.rows / 4)):
            break
    return world.log(action, propensity, APPEAL[action]), candidate


def novelty(world: World) -> Case:
    """The lift starts at +40% or more, and has faded to -5% by some day."""
    action, propensity = world.actions(UNIFORM)
    faded = np.minimum(world.time / world.days / world.random.uniform(0.4, 1), 1)
    lift = world.random.uniform(0.4, 0.8) * (1 - faded) - 0.05
    is_new = np.arange(ACTIONS) >= ACTIONS // 2
    return world.log(
        action, propensity, 0.08 * (1 + np.where(is_new[action], lift, -lift))
    ), is_new * 2 * UNIFORM


def scatter(world: World) -> Case:
    """Each action's appeal varies by 20% from day to day, and there is no lift."""
    action, propensity = world.actions(UNIFORM)
    luck = np.exp(world.random.normal(0, 0.2, (world.days, ACTIONS)))
    return world.log(action, propensity, 0.08 * luck[world.time.astype(int), action]), leaning(2.0)


def sooner(world: World) -> Case:
    """Conversions take one to three days, but the candidate's take two hours; it is 4% worse."""
    action, propensity = world.actions(UNIFORM)
    is_fast = action >= ACTIONS - 2
    delay = np.where(is_fast, 1 / 12, world.random.uniform(1, 3))
    rate = (
        np.where(is_fast, 0.96, 1 + 0.04 / 3)
        * 0.08
        * (1 - np.exp((world.time - world.days) / delay))
    )
    return world.log(action, propensity, rate), (np.arange(ACTIONS) >= ACTIONS - 2) / 2


def steady(world: World) -> Case:
    """Daily and weekly cycles, growing traffic and a gap; a lift of about 2.8 standard errors."""
    random, time = world.random, world.time
    gap = random.uniform(0, world.days - 2)
    traffic = (
        (1 + 0.6 * np.sin(2 * np.pi * time))
        * (1 + time / world.days)
        * ((time < gap) | (time > gap + 1.5))
    )
    world.time = time = time[random.random(len(time)) < traffic / traffic.max()]
    is_weekend = (time + random.integers(7)) % 7 >= 5
    # The weekend brings other visitors, of whom the logger is surer.
    is_casual = random.random(len(time)) < np.where(is_weekend, 0.7, 0.3)
    action, propensity = world.actions(leaning(0.5 * is_casual))
    level = (1 + 0.3 * np.cos(2 * np.pi * time)) * np.where(is_weekend, random.uniform(0.7, 1.3), 1)
    logged = APPEAL[action].mean()
    wanted = worth(logged + 2.8 * np.sqrt(logged * 0.5 / len(time)))
    return world.log(action, propensity, APPEAL[action] * level), (
        0.7 * wanted + 0.3 * _other(wanted)
    )


def _other(policy: Floats) -> Floats:
    """As good, and further from the logger."""
    share = (policy @ APPEAL - APPEAL[0]) / np.ptp(APPEAL)
    return np.array([1 - share, *np.zeros(ACTIONS - 2), share])


def checked(case: Case, **options: bool) -> tuple[Report, Candidate]:
    log, candidate = case
    policies = pl.DataFrame({"action": range(ACTIONS), "new": candidate})
    report = opelint.check(log, policies, resamples=10, threads=1, **options)
    return report, report.policies["new"]


def world_of(seed: int) -> World:
    random = np.random.default_rng(seed)
    return World(random, SIZES[seed % len(SIZES)], int(random.choice([10, 14, 28])))


def better_rate(make: Callable[[World], Case], seeds: range) -> str:
    better = np.array([checked(make(world_of(seed)))[1].verdict == "better" for seed in seeds])
    sizes = np.array(seeds) % len(SIZES)
    by_size = (
        f"{better[sizes == at].mean():.0%} of {rows:,} rows" for at, rows in enumerate(SIZES)
    )
    return f"{make.__name__}: better in {better.mean():.1%} ({', '.join(by_size)})"


def steady_rates(seeds: range) -> str:
    rows = []
    for seed in seeds:
        report, followed = checked(case := steady(world_of(seed)))
        alarm = any(finding.code.startswith("TIM") for finding in report.findings)
        whole = checked(case, pool_periods=True)[1] if alarm else followed
        rows.append((alarm, followed.verdict == "better", whole.verdict == "better"))
    alarms, power, pooled = np.mean(rows, axis=0)
    return f"steady: a finding in {alarms:.1%}; better in {power:.1%}, pooled {pooled:.1%}"


def nightly(seed: int, revenue: bool, looks: int = 90) -> tuple[bool, float]:
    """Whether any look gives a verdict, and the least width against a plain interval's."""
    world = World(np.random.default_rng(seed), 600 * looks, looks)
    action, propensity = world.actions(UNIFORM)
    size = world.random.lognormal(3, 1, world.rows) if revenue else 1.0
    log = world.log(action, propensity, np.full(world.rows, 0.08), size)
    cases = [
        (log.head(int(world.time.searchsorted(day + 1))), leaning(2.0)) for day in range(looks)
    ]
    found = [checked(case, sequential=True)[1] for case in cases]
    widths = [found[at].lift.width / checked(cases[at])[1].lift.width for at in (looks // 2, -1)]
    return any(each.verdict in ("better", "worse") for each in found), min(widths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=300)
    parser.add_argument("--nightly", type=int, default=40, help="runs of 90 looks, for each reward")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.worlds)
    for make in (shipped, snapshot, novelty, scatter, sooner, beats_learner) if seeds else ():
        print(better_rate(make, seeds), flush=True)
    if seeds:
        print(steady_rates(seeds), flush=True)
    for revenue in (False, True) if given.nightly else ():
        false, widths = np.transpose(
            [nightly(given.first_seed + run, revenue) for run in range(given.nightly)]
        )
        name = "revenue" if revenue else "clicks"
        print(
            f"nightly, {name}: any verdict in {false.mean():.1%}; {np.median(widths):.2f} times as "
            "wide"
        )


if __name__ == "__main__":
    main()
