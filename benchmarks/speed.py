"""opelint beside its rivals, as whole processes in one run.

    python -m benchmarks.speed [--rivals PYTHON] [--only WORDS] [--tenfold]

PYTHON is the interpreter of the environment that `benchmarks/rivals.sh` makes; without it, obp,
vw-estimators and DuckDB are left out. Every check has all rules on and 1,000 resamples.
`warehouse.py` and `inputs.py` describe the files.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.inputs import (
    catalogue_files,
    catalogue_log,
    choices,
    log,
    one_line_policies,
    policies,
)
from benchmarks.timing import OPELINT, compile_bytecode, measure
from benchmarks.warehouse import (
    WAREHOUSE_POLICIES,
    dsjson_log,
    listed_log,
    ranked_log,
    ranker_scores,
    scored_files,
    small_files,
    warehouse_log,
)

RIVAL = Path(__file__).with_name("rival_runs.py")
MILLION = 1_000_000
FLAT = 1.2e9
"""The bytes that a check of a warehouse's files may take, however long they are."""


def check(rows, *more):
    return measure(OPELINT, "check", log(rows), policies(), *more, repeats=5 if rows < 10**8 else 3)


def rival(python, name, *files, repeats=3):
    return measure(python, RIVAL, name, *files, repeats=repeats)


def faster(ours, theirs, target):
    ratio = theirs.seconds / ours.seconds
    return ours, theirs, f"{ratio:.1f} times faster", f"≥ {target}", ratio >= target


def slower(ours, theirs, target):
    ratio = ours.seconds / theirs.seconds
    return ours, theirs, f"{ratio:.1f} times its time", f"≤ {target}", ratio <= target


def within(memory, ours, theirs, result, target, met):
    return (
        ours,
        theirs,
        result,
        f"{target}, ≤ {memory / 1e6:,.0f} MB",
        met and ours.memory <= memory,
    )


def against_obp(python):
    theirs = rival(python, "obp", log(MILLION), policies(), repeats=1)
    return within(theirs.memory / 10, *faster(check(MILLION), theirs, 300))


def per_event():
    files = log(10 * MILLION, "events"), choices(10 * MILLION)
    return slower(
        measure(OPELINT, "check", *files), rival(sys.executable, "bare_join", *files, repeats=5), 3
    )


def rankers():
    files = ranked_log(MILLION), ranker_scores(MILLION)
    ours = measure(OPELINT, "check", *files, "--logger=live", "--choose=live=softmax:1", repeats=3)
    return within(1.5e9, *slower(ours, rival(sys.executable, "bare_join", *files, "action"), 8))


def grouped():
    *files, catalogue = catalogue_files(MILLION)
    plain = OPELINT, "check", *files, "--logger=live"
    ours = measure(*plain, "--action-features", catalogue, "--action-group=category", repeats=3)
    return within(1.5e9, *slower(ours, measure(*plain, repeats=3), 10))


def estimated():
    plain = OPELINT, "check", log(MILLION, "features", actions=20), policies(actions=20)
    ours = measure(*plain, "--estimate-propensities", "--features=x*", repeats=3)
    return within(1.5e9, *slower(ours, measure(*plain, repeats=3), 10))


def check_warehouse(path, repeats=5):
    columns = [f"--policy-column={name}" for name in WAREHOUSE_POLICIES]
    return measure(OPELINT, "check", path, "--reward=revenue", *columns, repeats=repeats)


def beside_scan(ours, path, target):
    return within(FLAT, *slower(ours, rival(sys.executable, "hashing_scan", path), target))


def warehouse(scale, extension="parquet", target=4):
    path = warehouse_log(scale * 10 * MILLION, extension=extension)
    return beside_scan(check_warehouse(path), path, target)


def against_duckdb(python):
    path = warehouse_log(10 * MILLION)
    theirs = rival(python, "duckdb_query", path, *WAREHOUSE_POLICIES, repeats=5)
    return slower(check_warehouse(path), theirs, 1.25)


def scored(scale, *more):
    files = scored_files(scale * MILLION)
    ours = measure(OPELINT, "check", *files, *more, repeats=3)
    return within(FLAT, *slower(ours, rival(sys.executable, "bare_join", *files, "action"), 3))


def with_lists(path, target):
    return beside_scan(measure(OPELINT, "check", path, "--uniform", repeats=3), path, target)


def one_line(scale):
    path = catalogue_log(scale * MILLION, MILLION)
    many, one = (
        measure(OPELINT, "check", path, one_line_policies(count, MILLION), repeats=1)
        for count in (200, 1)
    )
    return within(FLAT, *slower(many, one, 200))


def many_files(scale):
    csv, parquet = (small_files(scale * 5_000, kind) for kind in ("csv", "parquet"))
    return within(FLAT, *slower(check_warehouse(csv, 3), check_warehouse(parquet, 1), 2))


def warehouse_comparisons(scale):
    scan, join, millions = "the bare scan", "the bare join", f"{scale} million"
    rows, events = f"{10 * scale} million rows", f"{millions} events × 20 items × 3 candidates"
    yield f"warehouse log, {rows}", scan, lambda: warehouse(scale)
    yield f"warehouse log as CSV, {rows}", scan, lambda: warehouse(scale, "csv", 3)
    yield (
        f"warehouse log as DSJSON, {millions} rows",
        scan,
        lambda: with_lists(dsjson_log(scale * MILLION), 3),
    )
    yield f"{events}, probabilities", join, lambda: scored(scale)
    yield f"{events}, scores", join, lambda: scored(scale, "--choose=new_ranker=epsilon:0.1")
    yield (
        f"{scale * 500_000:,} rows with lists of 50 actions",
        scan,
        lambda: with_lists(listed_log(scale * 500_000), 6),
    )
    yield (
        f"200 one-line policies, {millions} rows of a million actions",
        "our check of one",
        lambda: one_line(scale),
    )
    yield (
        f"{scale * 5_000:,} small CSV files",
        "our check of as many Parquet files",
        lambda: many_files(scale),
    )


def five_metrics():
    columns = [f"--policy-column={name}" for name in WAREHOUSE_POLICIES]
    one = OPELINT, "check", warehouse_log(10 * MILLION, "metrics"), "--reward=revenue", *columns
    more = "--metric=click", "--metric=dwell", "--guardrail=order:1%", "--guardrail=-unsubscribe"
    return slower(measure(*one, *more), measure(*one), 2)


def logistic():
    path = log(MILLION, "features")
    ours = measure(
        OPELINT,
        "check",
        path,
        policies(),
        "--reward-model",
        "logistic",
        "--features",
        "x*",
        repeats=3,
    )
    return within(2e9, *faster(ours, rival(sys.executable, "predict_per_action", path), 5))


def comparisons(python):
    own, small, large = sys.executable, 3_000, 10 * MILLION
    yield from warehouse_comparisons(1)
    if python:
        yield "warehouse log, 10 million rows", "a DuckDB query", lambda: against_duckdb(python)
        yield (
            "3,000 rows",
            "obp 0.5.7",
            lambda: faster(check(small), rival(python, "obp", log(small), policies()), 6),
        )
        yield "1 million rows", "obp 0.5.7", lambda: against_obp(python)
        yield (
            "1 million rows",
            "vw-estimators",
            lambda: faster(check(MILLION), rival(python, "vw", log(MILLION), policies()), 4),
        )
    yield (
        "1 million rows",
        "a NumPy row bootstrap",
        lambda: faster(check(MILLION), rival(own, "numpy_bootstrap", log(MILLION), policies()), 7),
    )
    yield (
        "10 million rows",
        "the bare scan",
        lambda: within(
            1e9, *slower(check(large), rival(own, "bare_scan", log(large), repeats=9), 8)
        ),
    )
    yield (
        "100 million rows",
        "our 10 million",
        lambda: within(1e9, *slower(check(10 * large), check(large), 11)),
    )
    yield "warehouse log, 10 million rows, five metrics", "our one metric", five_metrics
    yield "10 million rows, a per-event policy", "the bare join", per_event
    yield "1 million impressions of 5 slots, 20 scored items each", "the bare join", rankers
    yield "1 million rows, logistic on 20 features", "`predict_proba` per action", logistic
    yield "1 million rows and actions, grouped", "our check by action", grouped
    yield (
        "1 million rows, 20 actions, propensities estimated from 20 features",
        "our plain check",
        estimated,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rivals", metavar="PYTHON")
    parser.add_argument("--only", default="", help="run the rows whose names hold these words")
    parser.add_argument(
        "--tenfold", action="store_true", help="the warehouse's files, 10 times as long"
    )
    arguments = parser.parse_args()
    compile_bytecode()
    print("| Work | Beside | Ours | Theirs | Result | Target |\n" + "|---" * 6 + "|")
    rows = warehouse_comparisons(10) if arguments.tenfold else comparisons(arguments.rivals)
    all_met = True
    for work, beside, compare in rows:
        if arguments.only in f"{work} {beside}":
            ours, theirs, result, target, met = compare()
            all_met &= met
            target += " (missed)" * (not met)
            print(f"| {work} | {beside} | {ours} | {theirs} | {result} | {target} |", flush=True)
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
