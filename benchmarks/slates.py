"""How often verdicts on rankers are right, for each kind of user, against the exact truth.

    python -m benchmarks.slates [--first-seed N] [--worlds N] [--only WORDS] [--save FILE]

Each trial is a function from a world to its records, so a slice is
`run(marginals_only, map(SlateWorld.draw, seeds))`. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import opelint
from benchmarks.slate_worlds import (
    INDEPENDENT,
    TIRES,
    USERS,
    Ranker,
    SlateWorld,
    choose_options,
    marginal_table,
    score_table,
)
from benchmarks.trials import (
    TRUSTED,
    against_truth,
    percent,
    print_heading,
    print_row,
    run,
    share,
    workers,
)
from benchmarks.worlds import DAY, START, greedy

RANDOM_SHARE = 0.1
COVERED = pl.col("lift_covered")
NEAR = pl.col("candidate").str.starts_with("near")
LOOKS_INDEPENDENTLY = pl.col("user") == INDEPENDENT
# A candidate of which nothing was said. Every record has these fields.
UNJUDGED = {
    "verdict": "untrusted",
    "lift_covered": False,
    "width": float("nan"),
    "independent_width": float("nan"),
    "refused": "",
}


def judge(world, log, table, candidates, baseline, **options):
    """A record for each candidate. An impossible one is `None`, and has no value."""
    common = asdict(world) | UNJUDGED
    try:
        policies = opelint.check(log, table, **options).policies
    except opelint.OpelintError as error:
        return [common | {"candidate": name, "refused": str(error)} for name in candidates]
    baseline_value, records = world.value(baseline), []
    for name, ranker in candidates.items():
        found, value = policies[name], world.value(ranker) if ranker else np.nan
        records.append(
            common
            | against_truth(found, value, baseline_value)
            | {
                "candidate": name,
                # Versions that know one weighting do not name it.
                "weighting": getattr(found, "weighting", "independent"),
                "errors": " ".join(found.errors),
                "baseline_value": baseline_value,
                "true_lift": value - baseline_value,
                "lift": found.lift.estimate,
                "width": found.lift.width,
            }
        )
    return records


def by_default(world, log, table, candidates, **options):
    """Default settings, beside `slates="independent"` where that is the user's true model."""
    check = partial(judge, world, log, table, candidates, world.live, **options)
    if world.user != INDEPENDENT:
        return check()
    return [
        record | {"independent_width": other["width"]}
        for record, other in zip(check(), check(slates="independent"), strict=True)
    ]


def joint_known(world):
    """The logger and the candidates are scores with a rule, and no propensities are logged."""
    candidates, log = world.candidates(), world.log(world.live).drop("propensity")
    logger = "uniform" if world.logger == "uniform" else "live"
    rankers = candidates if logger == "uniform" else candidates | {logger: world.live}
    options = {"logger": logger, "choose": choose_options(rankers)}
    return by_default(world, log, score_table(rankers), candidates, **options)


def marginals_only(world):
    candidates = world.candidates()
    table = marginal_table({name: one.marginals(world.slots) for name, one in candidates.items()})
    return by_default(world, world.log(world.live), table, candidates)


def fixed_ranker(world):
    """No exploration and no propensities, but the true position bias."""
    world = replace(world, user=INDEPENDENT, logger="fixed")
    candidates = {"reordering": world.production.reordered(world.random(9), world.slots)}
    log, table = world.log(world.production).drop("propensity"), score_table(candidates)
    return judge(world, log, table, candidates, world.production, position_bias=world.seen.tolist())


def random_bucket(world):
    """Production beside a little uniform traffic. Each row has its own logger's propensity."""
    world, random = replace(world, logger="uniform"), world.random(10)
    at_random = int(random.binomial(world.events, RANDOM_SHARE))
    loggers = {"production": world.production, "bucket": world.live}
    event_ids = np.split(random.permutation(world.events), [world.events - at_random])
    parts = [
        world.log(ranker, len(ids), stream).with_columns(
            event_id=ids.repeat(world.slots), ranker=pl.lit(name)
        )
        for stream, ((name, ranker), ids) in enumerate(
            zip(loggers.items(), event_ids, strict=True), start=11
        )
    ]
    seconds = START + pl.col("event_id") * 7 * DAY // world.events
    log = pl.concat(parts).sort("event_id", "position")
    log = log.with_columns(timestamp=pl.from_epoch(seconds))
    candidates = {
        "near": Ranker(world.production.scores, "epsilon", 2 * RANDOM_SHARE),
        "distant": Ranker(world.belief(random), "softmax", 2.0),
        "deterministic": Ranker(world.belief(random)),
    }
    rankers = candidates | loggers
    options = {"logger_column": "ranker", "choose": choose_options(rankers)}
    return judge(world, log, score_table(rankers), candidates, world.production, **options)


def one_item(world):
    """The best item in all slots, from a log that never repeats an item."""
    table = marginal_table({"one_item": greedy(world.appeal)[:, None].repeat(world.slots, axis=1)})
    return judge(world, world.log(world.live), table, {"one_item": None}, world.live)


# Each trial, and the share of the worlds that it takes.
TRIALS = {
    "joint known": (joint_known, 1),
    "marginals only": (marginals_only, 1),
    "fixed ranker": (fixed_ranker, 0.3),
    "random bucket": (random_bucket, 0.3),
    "one item in all slots": (one_item, 0.1),
}


def rate(name, frame, condition, at_least=None, at_most=None):
    """A measure's name, result, sample size and target, and whether it meets that."""
    result = share(frame, condition)
    target, met = "", True
    if at_least is not None:
        target, met = f"≥ {at_least:.0%}", result is not None and result >= at_least
    if at_most is not None:
        target, met = f"≤ {at_most:.0%}", result is not None and result <= at_most
    return name, percent(result), frame.height, target, met


def coverage(frame, at_least=0.93):
    return rate("The lift covers, among trusted", frame.filter(TRUSTED), COVERED, at_least)


def cost_of_caution(frame, widest):
    """Among the candidates that `independent` trusts, for only they have a width."""
    frame = frame.filter(pl.col("independent_width").is_finite())
    yield rate("Trusted, where `independent` trusts", frame, TRUSTED, at_least=0.9)
    both = frame.filter(TRUSTED, pl.col("independent_width") > 0)
    median = (both["width"] / both["independent_width"]).median()
    result = "none" if median is None else f"{median:.2f}"
    met = widest is None or (median is not None and median <= widest)
    target = "" if widest is None else f"≤ {widest}"
    yield "Median width against `independent`", result, both.height, target, met


def user_measures(trial, user, frame):
    is_joint = trial is joint_known
    yield coverage(frame, 0.93 if is_joint else None)
    if not is_joint:
        limit = None if user == TIRES else 0.07
        yield rate("Trusted and not covered", frame, TRUSTED & ~COVERED, at_most=limit)
    yield rate("Trusted, near the logger", frame.filter(NEAR), TRUSTED, 0.8 if is_joint else None)
    if user == INDEPENDENT:
        yield from cost_of_caution(frame, None if is_joint else 1.3)


def measures(trial, frame):
    """Each measure of a trial's records, after the users whom it is about."""
    if trial in (joint_known, marginals_only):
        for user in USERS:
            for measure in user_measures(trial, user, frame.filter(user=user)):
                yield user, *measure
    elif trial is one_item:
        yield "all", *rate("Trusted", frame, TRUSTED, at_most=0)
    else:
        groups = frame.group_by(LOOKS_INDEPENDENTLY)
        for (is_independent,), group in sorted(groups, key=lambda pair: pair[0], reverse=True):
            users = INDEPENDENT if is_independent else "all others"
            yield users, *rate("Trusted", group, TRUSTED)
            yield users, *coverage(group)
    if (frame["refused"] != "").any():
        yield "all", *rate("Input refused", frame, pl.col("refused") != "", at_most=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=8_000_000)
    parser.add_argument("--worlds", type=int, default=270)
    parser.add_argument("--only", default="", help="run the trials whose names hold these words")
    parser.add_argument("--save", type=Path, help="write every record to this Parquet file")
    parser.add_argument("--processes", type=int, help="by default, one per core")
    arguments = parser.parse_args()
    chosen = {name: entry for name, entry in TRIALS.items() if arguments.only in name}
    if not chosen:
        parser.error(f"the trials are: {', '.join(TRIALS)}")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.worlds)
    frames, all_met = [], True
    print_heading("Trial", "The user", "Measure", "Result", "Candidates", "Target")
    with workers(arguments.processes) as pool:
        for name, (trial, part) in chosen.items():
            worlds = map(SlateWorld.draw, seeds[: max(1, round(part * len(seeds)))])
            frame = run(trial, worlds, pool.map)
            frames.append(frame.with_columns(trial=pl.lit(name)))
            for user, measure, result, count, target, met in measures(trial, frame):
                all_met &= met
                print_row(
                    name, user, measure, result, f"{count:,}", target + " (missed)" * (not met)
                )
    if arguments.save:
        pl.concat(frames, how="diagonal_relaxed").write_parquet(arguments.save)
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
