"""How often is "you can trust this" wrong? Drives `opelint.check` over worlds with known truth.

python -m benchmarks.calibration [--first-seed N] [--worlds N] [--save FOLDER]
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

import opelint
from benchmarks.worlds import CLUSTERED, FAULTS, VERY_HEAVY, Sample, World, policy_table

TRUSTED = pl.col("verdict") != "untrusted"
HEALTHY_ERROR = 0.3


def judge(sample, policies, resamples=1_000):
    """A record per candidate: what opelint said, beside the truth."""
    world = sample.world
    report = opelint.check(sample.frame(), policy_table(policies), resamples=resamples, threads=1)
    own_value = world.value(sample.logger)
    records = []
    for name, policy in policies.items():
        found, truth = report.policies[name], world.value(policy)
        findings = [finding for finding in report.findings if finding.concerns(name)]
        records.append(
            asdict(world)
            | {
                "verdict": found.verdict,
                "overlap": found.overlap,
                "covered": found.value.covers(truth),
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


def run(trial, worlds, mapper=map):
    records = [record for records in mapper(trial, worlds) for record in records]
    return pl.DataFrame(records, infer_schema_length=None)


def share(frame, condition):
    return frame.select(condition.mean()).item()


def of_logs(frame, condition):
    return frame.group_by("seed").agg(hit=condition.any())["hit"].mean()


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
        "Headline covers, among trusted candidates": (share(trusted, pl.col("covered")), "≥ 95%"),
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


def print_results(frames):
    print("| Measure | Result | Target |\n|---|---|---|")
    for name, (result, target) in headline_measures(frames).items():
        print(f"| {name} | {result:.1%} | {target} |")
    sound = frames["healthy"].with_columns(
        units=pl.when(pl.col("design").is_in(CLUSTERED)).then(pl.lit("all clustered designs"))
    )
    print(
        "\n| Worlds | Candidates | Trusted | Headline covers | Baseline covers |\n"
        + "|---" * 5
        + "|"
    )
    for column in ("reward", "logger", "design", "units", "overlap"):
        for (name,), group in sorted(
            sound.drop_nulls(column).group_by(column), key=lambda item: item[0]
        ):
            if name != "weak":
                covered = share(group.filter(TRUSTED), pl.col("covered"))
                baseline = share(group.filter(pl.col("ess") > 10), pl.col("baseline_covered"))
                covers = "none trusted" if covered is None else f"{covered:.1%}"
                trusted = f"{group.height:,} | {share(group, TRUSTED):.0%}"
                print(f"| {column}: {name} | {trusted} | {covers} | {baseline:.1%} |")
    rates = misled(frames["faulty"])
    print("\n| Fault | Trusted and not covered | Points above the sound log |\n|---|---|---|")
    for fault in (None, *FAULTS):
        above = 100 * (rates[fault] - rates[None])
        print(f"| {fault or 'none'} | {rates[fault]:.1%} | {above:+.1f} |")


def workers():
    """Processes for independent worlds. polars does not survive a fork."""
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=4_000_000)
    parser.add_argument("--worlds", type=int, default=4_000)
    parser.add_argument("--save", type=Path, help="a folder for every candidate's record")
    arguments = parser.parse_args()
    sizes = {healthy: 1, tied: 1 / 2, single: 1 / 2, faulty: 1 / 8}
    frames = {}
    with workers() as pool:
        for trial, size in sizes.items():
            seeds = range(arguments.first_seed, arguments.first_seed + int(size * arguments.worlds))
            frames[trial.__name__] = frame = run(trial, map(World.draw, seeds), pool.map)
            if arguments.save:
                frame.write_parquet(arguments.save / f"{trial.__name__}.parquet", mkdir=True)
    print_results(frames)


if __name__ == "__main__":
    main()
