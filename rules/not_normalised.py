"""A candidate's probabilities do not add up to 1.

## What it checks
Under each key the probabilities must sum to 1, within `tolerance`, or within what rounding to
their saved decimals explains, up to 0.02. Nothing is renormalised. A `tolerance` below its default
has no effect.

## Why it matters
Scores that merely lie between 0 and 1, or a list cut off after the top items, do not describe what
the candidate would do.

## What to do
List every action that the candidate can take, with probabilities that sum to 1 under each key.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.tolerances import SUM_TOLERANCE
from opelint.words import accidental_keys, count, quoted

SEVERAL_DISTRIBUTIONS = 1.5
"""Halfway between the sum of one distribution and that of two."""


@rule("POL002", "error", caused_by=("POL003", "POL001"))
def not_normalised(
    evidence: Evidence, policy: Evaluation, *, tolerance: float = SUM_TOLERANCE
) -> Iterator[Problem]:
    table = policy.table
    if table.logged_only:
        raise NotRunError("the candidate gives probabilities of the logged action only")
    bad, sums = table.faults.not_normalised, table.faults.sum_span
    if not bad or max(1 - sums.low, sums.high - 1) <= tolerance:
        return
    remedy = "If the values are scores, make them probabilities; if a top list, add the rest."
    if sums.high < 1:
        remedy += accidental_keys(table.plain_keys)
    if table.per_event and table.one_entry_per_key:
        remedy = (
            f"Each event has one entry, but in {count(table.unlisted, 'row')} of the log it is the "
            "candidate's own action instead of the logged one. Give the probability of the logged "
            "action, or of every action."
        )
    elif table.ignored_columns and sums.low > SEVERAL_DISTRIBUTIONS:
        remedy = (
            f"{quoted(table.ignored_columns)} was not used. If it is a key, add it to the log; "
            "if it holds the probability, name it 'probability'."
        )
    row, total = bad.examples[0]
    others = f", and miss it under {count(bad.count - 1, 'other key')}" if bad.count > 1 else ""
    keyed = f" The keys are {quoted(policy.keys)}." if len(policy.keys) > 1 else ""
    yield Problem(
        f"The probabilities in {policy.source} sum to {total} (from row {row:,}) instead of 1"
        f"{others}.{keyed}",
        remedy,
        bad.rows,
    )
