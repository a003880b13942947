"""Some of a candidate's probabilities are not probabilities.

## What it checks
Every entry of a policy must name an action, and give it a number from 0 to 1. Any other value
counts as 0.

## Why it matters
A ranking score in place of a probability makes the weights meaningless.

## What to do
Give the probability with which the candidate would choose the action. Give a model's scores in a
column named `score`, and say with `--choose` how they become choices.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import first_rows
from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import count

ROUNDED_ONE = 1.001
"""A judgement: rounding to three decimals gives no more. It only picks the remedy."""


@rule("POL001", "error")
def probability_range(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    faults = policy.table.faults
    if bad := faults.out_of_range:
        if policy.form == "scores":
            yield Problem(
                f"The score is missing or infinite in {count(bad.count, 'row')} of "
                f"{policy.source}: {first_rows(bad)}.",
                "Give every entry a score, or leave out the items that are not on offer.",
                bad.rows,
            )
            return
        span, remedy = faults.value_span, "Give every entry a probability; 0 is allowed."
        if span.low < 0 and span.high <= 0:
            remedy = "The values look like log-probabilities: take their exponential."
        elif span.low < 0 or span.high > ROUNDED_ONE:
            remedy = (
                "The values look like scores or percentages: make them probabilities, "
                "or name the column 'score'."
            )
        yield Problem(
            f"The probability is missing or outside [0, 1] in {count(bad.count, 'row')} of "
            f"{policy.source}: {first_rows(bad)}.",
            remedy,
            bad.rows,
        )
    if bad := faults.no_action:
        yield Problem(
            f"The action is missing in {count(bad.count, 'row')} of {policy.source}: "
            f"{first_rows(bad)}.",
            "Name the action of every entry.",
            bad.rows,
        )
