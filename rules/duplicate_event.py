"""Some events appear more than once.

## What it checks
An event id may appear once at each position. Repeats stay in the estimates. It is a warning while
they hold under `negligible` of the rows, of each candidate's weight and of the reward. Rows
without an event id are not duplicates.

## Why it matters
A join that matches several clicks or orders to one impression repeats exactly the rewarded rows,
which inflates every value.

## What to do
Add up rewards per event before joining them. If the rows are the slots of one impression, name
their column with `--position`.
"""

from collections.abc import Iterator

from opelint.lint.phrases import (
    NEGLIGIBLE,
    first_rows,
    require_column,
    severity_by_share,
    share_of_log,
)
from opelint.lint.rule import Evidence, Problem, rule


@rule("LOG006", "error", stage="log")
def duplicate_event(evidence: Evidence, *, negligible: float = NEGLIGIBLE) -> Iterator[Problem]:
    require_column(evidence, "event_id")
    log = evidence.log
    if repeats := log.faults["duplicate"]:
        slotted = "position" in log.columns
        remedy = "A join has probably repeated them: add up the rewards per event before joining."
        yield Problem(
            f"An earlier '{log.columns['event_id']}' is repeated{' at its position' * slotted} "
            f"in {share_of_log(evidence, repeats)} of {log.source}: {first_rows(repeats)}.",
            remedy if slotted else f"{remedy} If they are slots, name that column with --position.",
            repeats.rows,
            severity_by_share(evidence, "duplicate", negligible),
        )
