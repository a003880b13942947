"""A candidate does not say what it would do in some rows of the log.

## What it checks
Every row of the log must find its key in the policy. Rows that do not get a weight of 0. It also
fires when a key, or the whole range of action ids, is that of the log shifted by one, and when
a policy keyed by `row` has more rows than the log, and so was made for another one.

## Why it matters
The estimate would describe only part of the traffic; and with ids off by one, it would describe
another policy.

## What to do
Add the missing keys, and count positions, rows and ids from the same number in both files. The key
`row` counts from 1, and fits only the very log that was scored; an event id survives filters and
splits. If a column became a key only because both files have it, name the real keys with `--key`.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_rows, share_of_log
from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import accidental_keys, quoted

SWEEPING_SHARE = 0.01
"""A judgement: so many rows without a weight can explain findings on overlap."""


@rule("POL004", "error")
def uncovered_rows(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    require_rows(evidence)
    uncovered, shifted = policy.table.uncovered, policy.table.shifted
    if policy.table.surplus_rows and not shifted:
        listed_rows, logged_rows = policy.table.surplus_rows
        yield Problem(
            f"{policy.source} was made for another log: its column 'row' runs to {listed_rows:,}, "
            f"and this log ends at row {logged_rows:,}.",
            "Score this very log again, or key both files by an event id.",
            sweeping=True,
        )
        return
    if not (uncovered or shifted):
        return
    sentences = [
        f"'{column}' looks off by one: it runs from {logged.low} to {logged.high} in the log, and "
        f"from {listed.low} to {listed.high} in {policy.source}."
        for column, logged, listed in shifted
    ]
    if uncovered:
        row, key = uncovered.rows[0], policy.table.uncovered_key
        sentences[:0] = [
            f"{policy.source} has no entry for {share_of_log(evidence, uncovered)} of the log, "
            f"first for row {row:,} ({key})."
        ]
    yield Problem(
        " ".join(sentences),
        "Count from the same number in both files."
        if shifted
        else f"Add entries for every {quoted(policy.keys)} in the log."
        + accidental_keys(policy.table.plain_keys),
        uncovered.rows,
        sweeping=bool(shifted) or uncovered.count > SWEEPING_SHARE * evidence.log.rows,
    )
