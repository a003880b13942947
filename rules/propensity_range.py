"""Some propensities are not probabilities.

## What it checks
Every propensity must be a number above 0 and at most 1. Rows with any other value are left out of
the estimates. The message says when the values look like percentages, log-probabilities or
densities. With `--bandwidth` they are densities, and need only be above 0.

## Why it matters
Each row is weighted by 1/propensity. The rows with a broken propensity are rarely a random part of
the log, so leaving them out biases every estimate.

## What to do
Log the probability with which the logger chose that action at that position, at full precision.
"""

from collections.abc import Iterator

from opelint.facts.log import LogFacts
from opelint.lint.phrases import SWEEPING, USE_BANDWIDTH, first_rows, share_of_log
from opelint.lint.rule import Evidence, Problem, rule


@rule("LOG001", "error", stage="log")
def propensity_range(evidence: Evidence) -> Iterator[Problem]:
    log = evidence.log
    if bad := log.faults.get("propensity"):
        wrong = "no density above 0" if log.has_amounts else "outside (0, 1]"
        yield Problem(
            f"Column '{log.columns['propensity']}' of {log.source} is missing or {wrong} "
            f"in {share_of_log(evidence, bad)}: {first_rows(bad)}. They are left out.",
            _remedy(log, bad.count / log.rows),
            bad.rows,
            sweeping=bad.count > SWEEPING * log.rows,
        )


def _remedy(log: LogFacts, share: float) -> str:
    span = log.bad_propensity
    if not span:
        return "Record a propensity for every decision; it cannot be guessed afterwards."
    if span.low < 0 and span.high <= 0 and share > 0.5:
        return "The propensities look like log-probabilities: take their exponential."
    if span.low == span.high == 0:
        return "A shown action cannot have probability 0: save propensities without rounding."
    if log.may_need_bandwidth and span.high > 1:
        return USE_BANDWIDTH
    if span.low >= 0 and span.high <= 100 and share > SWEEPING:
        return (
            "The propensities look like percentages: divide them by 100. If they are scores or "
            "densities, log the probability of the chosen action instead."
        )
    if span.high > 1 and share > SWEEPING:
        return "The propensities look like scores, densities or weights: log probabilities."
    return "Mend the logging of these rows, or the export that damaged them."
