"""Every path at a usual size and at ten times it, on the command line and in Python.

python -m benchmarks.wide [--only WORDS]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import yaml

import opelint
from benchmarks.inputs import choices, log, policies
from benchmarks.options import OPTIONS
from benchmarks.timing import OPELINT, compile_bytecode, measure
from benchmarks.warehouse import dsjson_log

MILLION = 1_000_000
FEATURES = {"features": "x*"}


def paths(scratch):
    """Each path's name, its usual rows, its command, and its arguments and options at a size."""

    def check(*traits, table=policies, options=(), **how):
        return "check", lambda rows: (
            [log(rows, *traits, **how), *filter(None, [table()])],
            dict(options),
        )

    def on_log(command, *traits, **options):
        return command, lambda rows: ([log(rows, *traits)], options)

    for name, prepare in OPTIONS.items():
        yield name, 100_000, "check", prepare
    yield "Parquet", MILLION, *check()
    yield "The log alone", MILLION, *check(table=lambda: None)
    yield "CSV", MILLION, *check(extension="csv")
    yield (
        "CSV with times, text events and users",
        MILLION,
        *check("times", "text events", "text users", extension="csv"),
    )
    yield "DSJSON", 100_000, "check", lambda rows: ([dsjson_log(rows)], {"uniform": True})
    yield "Text actions", MILLION, *check("text actions", table=lambda: policies(text=True))
    yield "Event ids", MILLION, *check("events")
    yield "Text event ids", MILLION, *check("text events")
    yield "Timestamps", MILLION, *check("times")
    yield "Users", MILLION, *check("users")
    yield "Continuous propensities and rewards", MILLION, *check("continuous")
    yield "200 columns", 100_000, *check("200 columns")
    yield "200 columns of CSV", 100_000, *check("200 columns", extension="csv")
    yield (
        "100,000 actions",
        MILLION,
        *check(actions=100_000, table=lambda: policies(actions=100_000)),
    )
    yield "100 policies", MILLION, *check(table=lambda: policies(100))
    yield (
        "A per-event policy",
        MILLION,
        "check",
        lambda rows: ([log(rows, "events"), choices(rows)], {}),
    )
    yield "`--by`, 50 segments", MILLION, *check("segments", options={"by": "country"})
    yield "`--mrdr`", MILLION, *check(options={"mrdr": True})
    yield (
        "Logistic model",
        100_000,
        *check("features", options={"reward_model": "logistic"} | FEATURES),
    )
    yield (
        "Boosted model",
        100_000,
        *check("features", options={"reward_model": "boosted"} | FEATURES),
    )
    yield "HTML report", MILLION, *check(options={"report": scratch / "review.html"})
    yield "`plan`", MILLION, "plan", lambda rows: ([log(rows), policies()], {})
    yield (
        "`split`",
        MILLION,
        *on_log("split", "times", train=scratch / "a.parquet", test=scratch / "b.parquet"),
    )
    yield "`derive`", MILLION, *on_log("derive", "times", output=scratch / "derived.parquet")
    yield (
        "`replay`",
        100_000,
        *on_log(
            "replay", "times", "uniform", bandit="ts_naive", output=scratch / "replayed.parquet"
        ),
    )
    yield (
        "`simulate`, visits",
        200_000,
        "simulate",
        lambda rows: ([], {"bandit": "ts_naive", "batches": rows // 20_000}),
    )
    yield (
        "`experiment`, visits",
        100_000,
        "experiment",
        lambda rows: ([carousel_spec(scratch, rows)], {"out": scratch / "results"}),
    )
    yield (
        "`benchmark`, mean model",
        10_000,
        "benchmark",
        lambda rows: ([log(rows), log(rows, "uniform")], {"uniform": True, "reward_model": "mean"}),
    )


def carousel_spec(scratch, visits):
    spec = yaml.safe_load(
        (Path(__file__).parents[1] / "examples/experiments/carousel.yaml").read_text()
    )
    spec["dataset"]["batch_users"] = visits // spec["dataset"]["batches"]
    path = scratch / f"carousel-{visits}.yaml"
    path.write_text(yaml.safe_dump(spec))
    return path


def forget_results(options):
    """An experiment would otherwise resume from its last run, with nothing left to do."""
    if "out" in options:
        shutil.rmtree(options["out"], ignore_errors=True)


def flags(options):
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            yield "--" + name.replace("_", "-") + f"={value}" * (value is not True)


def in_python(command, arguments, options):
    forget_results(options)
    start = time.perf_counter()
    getattr(opelint, command)(*arguments, **options)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="run the rows whose names hold these words")
    only = parser.parse_args().only
    compile_bytecode()
    print(
        "| Path | Rows | Command | Python | Command, 10× | Python, 10× | Growth |\n"
        + "|---" * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name, rows, command, prepare in paths(Path(scratch)):
            if only not in name:
                continue
            cells, seconds = [], []
            # A first call imports what it needs.
            in_python(command, *prepare(rows))
            for arguments, options in map(prepare, (rows, 10 * rows)):
                forget_results(options)
                cells.append(measure(OPELINT, command, *arguments, *flags(options), repeats=1))
                seconds.append(in_python(command, arguments, options))
                cells.append(f"{seconds[-1]:.2f} s")
            growth = f"{seconds[1] / seconds[0]:.1f}"
            print(f"| {name} | {rows:,} | {' | '.join(map(str, cells))} | {growth} |", flush=True)


if __name__ == "__main__":
    main()
