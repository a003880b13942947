"""Does the lift from --outcomes cover the truth, where the candidate's conversions come sooner?

    python -m benchmarks.outcomes [--first-seed N] [--logs N]

Conversions take two days on average, but those of the candidate's action take two hours, and are 4%
fewer. The log and the outcomes are exported on day 14, unless a row says otherwise. The truth is
the lift in conversions within 7 days; for the last row, which has no window, in all conversions.
"""

import argparse
from functools import partial

import numpy as np
import polars as pl

import opelint
from benchmarks.trials import against_truth, percent, print_heading, print_row, run, share, workers

ROWS, DAYS, WINDOW = 20_000, 14, 7
START, SECONDS_PER_DAY = 1_700_000_000, 86_400
LOGGER = np.array([0.4, 0.35, 0.25])
RATE = np.array([0.2, 0.2, 0.192])
MEAN_DELAY = np.array([2, 2, 1 / 12])
CANDIDATE = 2
TARGET = 0.95


def trial(seed, exported):
    """`exported` is the day on which the outcomes end; `None` writes them into the log."""
    random = np.random.default_rng(seed)
    action = random.choice(len(LOGGER), size=ROWS, p=LOGGER)
    shown = np.sort(random.uniform(0, DAYS, ROWS))
    arrives = shown + random.exponential(MEAN_DELAY[action])
    seen = (random.random(ROWS) < RATE[action]) & (arrives <= (exported or DAYS))
    log = pl.DataFrame({"action": action, "propensity": LOGGER[action]})
    log = log.with_row_index("event_id").with_columns(timestamp=START + shown * SECONDS_PER_DAY)
    if exported:
        outcomes = log.select("event_id", timestamp=START + arrives * SECONDS_PER_DAY).filter(seen)
        options = {"outcomes": outcomes, "window": f"{WINDOW}d"}
        values = RATE * (1 - np.exp(-WINDOW / MEAN_DELAY))
    else:
        log, options, values = log.with_columns(reward=seen), {}, RATE
    report = opelint.check(log, {"action": [CANDIDATE]}, resamples=10, threads=1, **options)
    return [against_truth(report.policies["candidate"], values[CANDIDATE], values @ LOGGER)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first-seed", type=int, default=7_000_000)
    parser.add_argument("--logs", type=int, default=200, help="for each row")
    parser.add_argument("--processes", type=int, help="by default, one per core")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.logs)
    kinds = {
        f"--window {WINDOW}d": DAYS,
        "The same, with outcomes that end on day 11": 11,
        "Conversions so far, as a column of the log": None,
    }
    print_heading("Rewards", "Lift covers", "False `better`", "Target")
    with workers(arguments.processes) as pool:
        for name, exported in kinds.items():
            found = run(partial(trial, exported=exported), seeds, pool.map)
            covered, false = (share(found, pl.col(key)) for key in ("lift_covered", "false_better"))
            target = f"≥ {TARGET:.0%}" + " (missed)" * (covered < TARGET) if exported else ""
            print_row(name, percent(covered), percent(false), target)


if __name__ == "__main__":
    main()
