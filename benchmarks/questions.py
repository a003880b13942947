"""Do ratios, less-is-better metrics, named baselines and guardrails keep their error rates?

python -m benchmarks.questions [--first-seed N] [--worlds N]

Each world is one check of one candidate on every metric, of which a random one is the goal. Where
the candidate truly loses on a metric, that loss is the metric's margin as a guardrail.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl

import opelint
from benchmarks.trials import ROUNDING, TRUSTED, print_heading, print_row, run, share, workers
from benchmarks.worlds import CLUSTERED, Sample, World, log_normal, policy_table, step_towards

BASELINES = ("logger", "near", "far")
NEAR = 0.1
"""The share of a near baseline that differs from the candidate."""
AMOUNT = log_normal(3, 1)
REACH = log_normal(3, 2)
RATIOS = ("revenue/click", "clicks/impressions", "likes/views", "-cost/click")
LESS_IS_BETTER = ("-unsubscribe", "-cost")
UNCHANGED = ("renewal", "-refund", "tip/order")
COVERAGE, ERROR_RATE = 0.95, 0.03


@dataclass(frozen=True)
class Truth:
    """A metric's expected numerator and denominator, per context and action."""

    numerator: np.ndarray
    denominator: np.ndarray | float = 1.0

    def value(self, policy):
        return np.sum(policy * self.numerator) / np.sum(policy * self.denominator)


def draw_world(seed, max_rows=30_000):
    """Every other world has clustered rows."""
    design = CLUSTERED[seed // 2 % len(CLUSTERED)] if seed % 2 else "independent rows"
    actions = int(np.random.default_rng([seed, 20]).choice([2, 5, 20, 80]))
    return World.draw(seed, max_rows, reward="clicks", design=design, actions=actions)


def levelled(chance, policy, baseline):
    """Lowered where one policy has the edge, until both are worth exactly the same."""
    edge = policy - baseline
    gain, loss = np.sum(chance * edge.clip(0)), np.sum(chance * (-edge).clip(0))
    if not gain * loss:
        return chance
    return chance * min(gain, loss) / np.where(edge > 0, gain, loss)


def with_metrics(sample, policy, baseline):
    """The log, and each metric's truth. A unit's mood moves all of its outcomes."""
    world, random = sample.world, sample.world.random(21)
    cell, level, rows = (sample.context, sample.action), world.level, world.rows
    price, audience = random.lognormal(0, 0.4, (2, *level.shape))
    audience *= random.choice([30, 3_000])
    annoyance = np.minimum(level.mean() * random.lognormal(-0.5, 0.4, level.shape), 0.55)
    even = levelled(level, policy, baseline)

    def happens(chance):
        return (random.random(rows) < chance[cell] * sample.factor).astype(float)

    def amounts():
        return AMOUNT.draw(random, rows)

    # A unit's spending is drawn apart from its mood, and averages 1.
    spending = random.choice([0.5, 1.5], sample.unit.max() + 1)[sample.unit]
    impressions = random.poisson(audience[cell] * random.exponential(size=rows))
    order = happens(level)
    # A few rows hold most of the views, and each row has a rate of its own.
    views = random.poisson(REACH.draw(random, rows))
    log = sample.frame().rename({"reward": "click"})
    log = log.with_columns(
        revenue=sample.reward * price[cell] * spending * amounts(),
        impressions=impressions,
        clicks=random.binomial(impressions, level[cell] * sample.factor),
        views=views,
        likes=random.binomial(views, level[cell] * random.choice([0.2, 1.8], rows)),
        unsubscribe=happens(annoyance),
        cost=price[cell] * spending * amounts(),
        renewal=happens(even),
        refund=happens(even) * amounts(),
        order=order,
        tip=order * spending * amounts(),
    )
    return log, {
        "click": Truth(level),
        "revenue/click": Truth(level * price * AMOUNT.mean, level),
        "clicks/impressions": Truth(level * audience, audience),
        "likes/views": Truth(level * REACH.mean, REACH.mean),
        "-cost/click": Truth(price * AMOUNT.mean, level),
        "-unsubscribe": Truth(annoyance),
        "-cost": Truth(price * AMOUNT.mean),
        "renewal": Truth(even),
        "-refund": Truth(even * AMOUNT.mean),
        "tip/order": Truth(level * AMOUNT.mean, level),
    }


def true_margin(metric, value, baseline_value):
    """The share that the candidate loses; negative where it gains."""
    if metric in UNCHANGED:
        return 0.0
    change = value / baseline_value - 1
    return change if metric.startswith("-") else -change


def ask(world):
    """A record per metric: what opelint said, beside the truth."""
    sample, kind = Sample(world), world.pick(22, BASELINES)
    policy, other = world.candidates(count=2).values()
    baseline = {"logger": sample.logger, "near": step_towards(other, policy, NEAR), "far": other}
    baseline = baseline[kind]
    if np.allclose(policy, baseline):
        return []
    log, truths = with_metrics(sample, policy, baseline)
    values = {name: (truth.value(policy), truth.value(baseline)) for name, truth in truths.items()}
    margins = {name: true_margin(name, *pair) for name, pair in values.items()}
    goal, is_named = world.pick(23, list(truths)), kind != "logger"
    report = opelint.check(
        log,
        policy_table({"new": policy, "live": baseline} if is_named else {"new": policy}),
        reward=goal,
        metric=list(truths),
        guardrail=[f"{name}:{100 * loss}%" for name, loss in margins.items() if loss >= 0],
        baseline="live" if is_named else None,
        resamples=10,
        threads=1,
    )
    candidate, records = report.policies["new"], []
    for name, (value, baseline_value) in values.items():
        found = candidate.metrics.get(name.removeprefix("-"), candidate)
        lift, slack = value - baseline_value, ROUNDING * baseline_value
        records.append(
            {
                "seed": world.seed,
                "metric": name,
                "baseline": kind,
                "clustered": world.design in CLUSTERED,
                "verdict": found.verdict,
                "covered": bool(found.value.covers(value)),
                "lift_covered": bool(found.lift.low - slack <= lift <= found.lift.high + slack),
                "guardrail": getattr(found, "guardrail", None),
            }
        )
    return records


def measures(frame):
    """Among trusted results. Every guardrail is exactly at its margin, which may be 0."""
    trusted = frame.filter(TRUSTED)
    guardrails = trusted.filter(pl.col("guardrail").is_not_null())
    unchanged = guardrails.filter(pl.col("metric").is_in(UNCHANGED))
    return {
        "Lift covers": share(trusted, pl.col("lift_covered")),
        "Value covers": share(trusted, pl.col("covered")),
        "At its margin and `held`": share(guardrails, pl.col("guardrail") == "held"),
        "Unchanged and `broken`": share(unchanged, pl.col("guardrail") == "broken"),
    }


def questions():
    """Each kind's name, and the condition that selects its records."""
    for name in (*RATIOS, *LESS_IS_BETTER):
        yield f"`{name}`", pl.col("metric") == name
    yield "unchanged metrics", pl.col("metric").is_in(UNCHANGED)
    for kind in BASELINES:
        yield f"baseline: {kind}", pl.col("baseline") == kind


def print_results(frame):
    print_heading("Question", "Rows", "Trusted", *measures(frame))
    print_row("Target", "", "", *[f"≥ {COVERAGE:.0%}"] * 2, *[f"≤ {ERROR_RATE:.0%}"] * 2)
    for name, condition in questions():
        for rows, clustered in (("independent", False), ("clustered", True)):
            group = frame.filter(condition, clustered=clustered)
            print_row(
                name,
                rows,
                f"{group.filter(TRUSTED).height:,} of {group.height:,}",
                *("" if rate is None else f"{rate:.1%}" for rate in measures(group).values()),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=7_000_000)
    parser.add_argument("--worlds", type=int, default=1_600)
    parser.add_argument("--processes", type=int, help="by default, one per core")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    with workers(arguments.processes) as pool:
        print_results(run(ask, map(draw_world, seeds), pool.map))


if __name__ == "__main__":
    main()
