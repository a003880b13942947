"""How often is "you can trust this" wrong? Drives `opelint.check` over worlds with known truth.

python -m benchmarks.calibration [--first-seed N] [--worlds N] [--save FOLDER]
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

import opelint
from benchmarks import sharpness
from benchmarks.trials import (
    TRUSTED,
    against_truth,
    of_logs,
    percent,
    print_heading,
    print_row,
    run,
    segments_against_truth,
    share,
    workers,
)
from benchmarks.worlds import CLUSTERED, FAULTS, VERY_HEAVY, Sample, World, policy_table

HEALTHY_ERROR = 0.3


def judge(sample, policies, resamples=1_000):
    """A record per candidate: what opelint said, beside the truth."""
    world = sample.world
    report = opelint.check(
        sample.frame(), policy_table(policies), resamples=resamples, threads=1, pool_periods=True
    )
    own_value = world.value(sample.logger)
    records = []
    for name, policy in policies.items():
        found, truth = report.policies[name], world.value(policy)
        findings = [finding for finding in report.findings if finding.concerns(name)]
        records.append(
            asdict(world)
            | against_truth(found, truth, own_value)
            | {
                "width": found.value.width / (found.estimates["snips"].width or float("nan")),
                "relative_error": sample.standard_error(policy) / abs(truth),
                "true_z": (truth - own_value) / max(sample.standard_error(policy, True), 1e-12),
                "ess": found.weights.ess,
                "events": found.expected_events,
                "baseline_covered": found.estimates["ips"].covers(truth),
                "errors": " ".join(f.code for f in findings if f.severity == "error"),
                "warnings": " ".join(f.code for f in findings if f.severity == "warning"),
            }
        )
    return records


def healthy(world):
    sample = Sample(world)
    return judge(sample, world.candidates())


def tied(world):
    """Five candidates that are worth exactly what the logger is."""
    sample = Sample(world)
    value = world.value(sample.logger)
    candidates = world.candidates()
    return judge(
        sample, {name: world.tie(policy, value) for name, policy in candidates.items()}, 10
    )


def single(world):
    sample = Sample(world)
    return judge(sample, world.candidates(count=1))


def faulty(world):
    """The same candidates on the sound log, and on the log with each fault."""
    candidates = world.candidates()
    samples = (Sample(replace(world, fault=fault)) for fault in (None, *FAULTS))
    return [record for sample in samples for record in judge(sample, candidates, 10)]


def segmented(world):
    """A record per segment, for one candidate."""
    world = replace(
        world,
        contexts=world.pick(12, [2, 4, 10]),
        actions=min(world.actions, 1_000),
        rows=min(world.rows, 100_000),
    )
    sample, policies = Sample(world), world.candidates(count=1)
    ((name, policy),) = policies.items()
    report = opelint.check(
        sample.frame(),
        policy_table(policies),
        by="segment",
        resamples=10,
        threads=1,
        pool_periods=True,
    )
    judged = segments_against_truth(report.policies[name], sample, policy)
    return [asdict(world) | segment for segment in judged]


def covers(frame, column):
    return share(frame.filter(TRUSTED), pl.col(column))


def all_lifts_cover(frame):
    """A log's lifts share one error rate, so their promise is to cover all at once."""
    trusted = frame.filter(TRUSTED)
    return 1 - of_logs(trusted, ~pl.col("lift_covered")) if trusted.height else None


def lift_coverage(frames):
    sound, singles, segments = frames["healthy"], frames["single"], frames["segmented"]
    return {
        "Lift covers, among trusted candidates": covers(sound, "lift_covered"),
        "All five candidates' lifts cover": all_lifts_cover(sound),
        "A lone candidate's lift covers": covers(singles, "lift_covered"),
        "A trusted segment's value covers": covers(segments, "covered"),
        "A trusted segment's lift covers": covers(segments, "lift_covered"),
        "All segments' lifts cover": all_lifts_cover(segments),
    }


def misled(frame):
    """For each fault, and `None` for the sound log: the share that is trusted and not covered."""
    return dict(frame.group_by("fault").agg((TRUSTED & ~pl.col("covered")).mean()).iter_rows())


def headline_measures(frames):
    sound, ties, singles = frames["healthy"], frames["tied"], frames["single"]
    trusted = sound.filter(TRUSTED)
    ordinary = sound.filter(~pl.col("reward").is_in(VERY_HEAVY))
    precise = ordinary.filter(pl.col("relative_error") <= HEALTHY_ERROR)
    strong = pl.col("overlap") == "strong"
    warned = pl.col("warnings").str.replace("DEC002", "").str.strip_chars() != ""
    lifted = sound.filter(pl.col("true_z") >= 4)
    return {
        "Headline covers, among trusted candidates": (covers(sound, "covered"), "≥ 95%"),
        **{
            name: (result, "≥ 93.5%" if "segment" in name else "≥ 95%")
            for name, result in lift_coverage(frames).items()
        },
        "Baseline covers: percentile IPS where ESS > 10": (
            share(sound.filter(pl.col("ess") > 10), pl.col("baseline_covered")),
            "",
        ),
        "Healthy candidates that are trusted": (share(precise, TRUSTED), "≥ 97%"),
        "Median width under strong overlap, against percentile SNIPS": (
            trusted.filter(strong)["width"].median(),
            "≤ 110%",
        ),
        "Any false `better` among five ties": (
            of_logs(ties, pl.col("verdict") == "better"),
            "≤ 2.5%",
        ),
        "Any false `worse` among five ties": (
            of_logs(ties, pl.col("verdict") == "worse"),
            "≤ 2.5%",
        ),
        "A lift of 4 standard errors or more is `better`": (
            share(lifted, pl.col("verdict") == "better"),
            "≥ 85%",
        ),
        "Healthy logs with a LOG or POL error": (
            of_logs(sound, pl.col("errors").str.contains("LOG|POL")),
            "≤ 0.5%",
        ),
        "Any warning but DEC002, one candidate with strong overlap": (
            share(singles.filter(strong), warned),
            "≤ 5%",
        ),
    }


def kinds_of_world(frame):
    """Each kind's name, and the condition that selects its records."""
    for column in ("reward", "logger", "design"):
        for name in frame[column].unique().sort():
            yield f"{column}: {name}", pl.col(column) == name
    yield "units: all clustered designs", pl.col("design").is_in(CLUSTERED)
    for grade in ("moderate", "strong"):
        yield f"overlap: {grade}", pl.col("overlap") == grade


def print_values(sound):
    print_heading("Worlds", "Candidates", "Trusted", "Headline covers", "Baseline covers")
    for name, condition in kinds_of_world(sound):
        group = sound.filter(condition)
        print_row(
            name,
            f"{group.height:,}",
            f"{share(group, TRUSTED):.0%}",
            percent(covers(group, "covered")),
            percent(share(group.filter(pl.col("ess") > 10), pl.col("baseline_covered"))),
        )


def print_lifts(frames):
    print_heading("Worlds", *lift_coverage(frames))
    for name, condition in kinds_of_world(frames["healthy"]):
        groups = {trial: frame.filter(condition) for trial, frame in frames.items()}
        print_row(name, *map(percent, lift_coverage(groups).values()))


def print_faults(faulty):
    rates = misled(faulty)
    print_heading("Fault", "Trusted and not covered", "Points above the sound log")
    for fault in (None, *FAULTS):
        above = 100 * (rates[fault] - rates[None])
        print_row(fault or "none", percent(rates[fault]), f"{above:+.1f}")


def print_results(frames):
    print_heading("Measure", "Result", "Target")
    for name, (result, target) in headline_measures(frames).items():
        print_row(name, percent(result), target)
    print()
    print_values(frames["healthy"])
    print()
    print_lifts(frames)
    print()
    sharpness.print_widths(frames)
    print()
    print_faults(frames["faulty"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=4_000_000)
    parser.add_argument("--worlds", type=int, default=4_000)
    parser.add_argument("--save", type=Path, help="a folder for every candidate's record")
    parser.add_argument("--processes", type=int, help="by default, one per core")
    arguments = parser.parse_args()
    sizes = {healthy: 1, tied: 1 / 2, single: 1 / 2, faulty: 1 / 8, segmented: 1 / 2}
    sizes |= sharpness.SIZES
    frames = {}
    with workers(arguments.processes) as pool:
        for trial, size in sizes.items():
            seeds = range(arguments.first_seed, arguments.first_seed + int(size * arguments.worlds))
            frames[trial.__name__] = frame = run(trial, map(World.draw, seeds), pool.map)
            if arguments.save:
                frame.write_parquet(arguments.save / f"{trial.__name__}.parquet", mkdir=True)
    print_results(frames)


if __name__ == "__main__":
    main()
