"""How does opelint fare on logs that invite a wrong verdict, and on their sound twins?

python -m benchmarks.pitfalls [--only WORDS] [--first-seed N] [--logs N]
"""

import argparse
import math

import polars as pl

from benchmarks.pitfalls import comparisons, leaks, oracles, propensities, selection, tails, units
from benchmarks.trials import percent, print_heading, print_row, workers

PITFALLS = [
    pitfall
    for family in (propensities, comparisons, units, oracles, selection, tails, leaks)
    for pitfall in family.pitfalls()
]


def print_results(pitfall, records):
    """A measure is the mean over the logs to which it applies."""
    for measure, target in pitfall.targets.items():
        results = pl.Series([record[measure] for record in records], dtype=pl.Float64).drop_nulls()
        result = results.mean()
        missed = target and result is not None and not target.met_by(result)
        goal = f"{target or ''}{' (missed)' if missed else ''}"
        print_row(pitfall.name, measure, f"{len(results):,}", percent(result), goal)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="run the worlds whose names hold these words")
    parser.add_argument("--first-seed", type=int, default=6_000_000)
    parser.add_argument("--logs", type=int, default=100, help="per world; the slowest get a share")
    parser.add_argument("--processes", type=int, help="by default, one per core")
    arguments = parser.parse_args()
    chosen = [pitfall for pitfall in PITFALLS if arguments.only in pitfall.name]
    if not chosen:
        parser.error(f"no world's name holds {arguments.only!r}")
    print_heading("World", "Measure", "Logs", "Result", "Target")
    with workers(arguments.processes) as pool:
        for pitfall in chosen:
            logs = math.ceil(pitfall.share_of_logs * arguments.logs)
            seeds = range(arguments.first_seed, arguments.first_seed + logs)
            print_results(pitfall, list(pool.map(pitfall.trial, seeds)))


if __name__ == "__main__":
    main()
