"""A candidate lists an action twice under one key.

## What it checks
Each key and action may appear once per policy. The message names any column that was ignored
because the log does not share it.

## Why it matters
There is no telling which entry is meant. Most often the policy depends on a column that the log
lacks, or spells differently.

## What to do
Give the log that column under the same name, or remove the repeated rows.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import count, quoted


@rule("POL003", "error")
def duplicate_entry(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    if repeated := policy.table.faults.repeated:
        remedy = "Keep one entry per key and action."
        if ignored := policy.table.ignored_columns:
            remedy = (
                f"{quoted(ignored)} could not be used as a key. If the policy depends on it, add "
                "it to the log under that name, or name it with --key."
            )
        yield Problem(
            f"An earlier entry is repeated in {count(repeated.count, 'row')} of {policy.source}: "
            f"row {repeated.rows[0]:,} repeats {repeated.examples[0][1]}.",
            remedy,
            repeated.rows,
        )
