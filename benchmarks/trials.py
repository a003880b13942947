"""Running seeded trials and printing their results.

This does not import opelint, so a worker can still choose which checkout it measures.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import polars as pl

# A lift that is 0 by construction comes out of floating-point sums as nearly 0.
ROUNDING = 1e-12
TRUSTED = pl.col("verdict") != "untrusted"


def workers(count=None, **options):
    """Processes for independent worlds. polars does not survive a fork."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), **options)


def run(trial, worlds, mapper=map):
    records = [record for records in mapper(trial, worlds) for record in records]
    return pl.DataFrame(records, infer_schema_length=None)


def share(frame, condition):
    return frame.select(condition.mean()).item()


def of_logs(frame, condition):
    return frame.group_by("seed").agg(hit=condition.any())["hit"].mean()


def against_truth(found, value, logger_value):
    """What opelint said of a candidate or a segment, beside what is true of it."""
    lift, slack = value - logger_value, ROUNDING * abs(logger_value)
    return {
        "verdict": found.verdict,
        "overlap": found.overlap,
        "covered": bool(found.value.covers(value)),
        "lift_covered": bool(found.lift.low - slack <= lift <= found.lift.high + slack),
        "false_better": bool(found.verdict == "better" and lift <= slack),
        "false_worse": bool(found.verdict == "worse" and lift >= -slack),
    }


def segments_against_truth(found, sample, policy):
    """For a check by "segment", whose values number the world's contexts."""
    values, logger_values = map(sample.world.context_values, (policy, sample.logger))
    return [
        against_truth(segment, values[int(segment.name)], logger_values[int(segment.name)])
        for segment in found.segments
    ]


def percent(result):
    return "none" if result is None else f"{result:.1%}"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(*columns):
    print_row(*columns)
    print("|---" * len(columns) + "|")
