"""The propensities are those of one step of the choice, not of the action.

## What it checks
Two patterns. In slates without repeats: whether an item's `[shown] / propensity` falls from slot to
slot by just as much as the item is taken above. And whether the only two values are `1 − ε` and
`ε/K`, for the log's K actions.

## Why it matters
A propensity is the whole probability of that action in that slot. One that is conditional on the
slots above makes the lower slots too light. One that is that of ε-greedy's branch counts the greedy
action twice.

## What to do
Name conditional ones with `--conditional-propensity`. For ε-greedy, log `1 − ε + ε/K` for the
greedy action, whichever branch chose it.
"""

from collections.abc import Iterator

from opelint.lint.phrases import require_rows
from opelint.lint.rule import BROKEN_LOG, Evidence, Problem, rule
from opelint.words import figure


@rule("LOG013", "error", stage="log", caused_by=BROKEN_LOG)
def partial_propensities(evidence: Evidence) -> Iterator[Problem]:
    require_rows(evidence)
    log, column = evidence.log, evidence.log.columns["propensity"]
    if log.logger:
        return
    if log.slates.propensities_are_steps and log.columns.get("conditional_propensity") != column:
        yield Problem(
            f"The propensities in column '{column}' are conditional on the slots above.",
            f"Give them as --conditional-propensity {column}, in place of --propensity.",
        )
    elif branches := log.coarseness.branches:
        greedy, explored = branches
        yield Problem(
            f"The propensities {figure(greedy)} and {figure(explored)} in column '{column}' are "
            "those of ε-greedy's two branches.",
            f"Log {figure(greedy + explored, 6)} wherever the action is the greedy one, also if "
            "exploration chose it; or describe the logger with --logger.",
        )
