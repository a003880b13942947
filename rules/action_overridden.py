"""Some users saw another action than the one that was logged.

## What it checks
Whether the served action, where a row has one, equals the logged action. Such rows stay in the
estimates. It is a warning while they hold under `negligible` of the rows, of each candidate's
weight and of the reward.

## Why it matters
The reward belongs to what was shown, and the propensity to what was sampled. The estimates then
describe each candidate with today's overrides on top, not the candidate itself.

## What to do
Apply business rules before sampling, and log the propensity after them. If the same overrides will
apply to the candidate, accept this with `--ignore LOG010`.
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


@rule("LOG010", "error", stage="log")
def action_overridden(evidence: Evidence, *, negligible: float = NEGLIGIBLE) -> Iterator[Problem]:
    require_column(evidence, "served_action")
    columns = evidence.log.columns
    if overridden := evidence.log.faults["overridden"]:
        yield Problem(
            f"Column '{columns['served_action']}' differs from '{columns['action']}' in "
            f"{share_of_log(evidence, overridden)}: {first_rows(overridden)}.",
            "Apply overrides before sampling, or pass --ignore LOG010 if the candidates will "
            "meet the same ones.",
            overridden.rows,
            severity_by_share(evidence, "overridden", negligible),
        )
