"""Some rows lack an action, a reward, a position or a row weight.

## What it checks
These values must be present and readable, and a row weight must be above 0. Rows that fail are left
out of the estimates. It is a warning while they hold under `negligible` of the rows, of each
candidate's weight and of the reward. A value that only a further metric lacks concerns that metric
alone.

## Why it matters
Values seldom go missing at random. A left join to a table of clicks leaves the reward empty in
exactly the rows without a click, and leaving those out puts the click rate at 100%.

## What to do
If an empty reward means that nothing happened, pass `--missing-reward 0`. Otherwise mend the
export.
"""

from collections.abc import Iterator

from opelint.facts.log import MetricFacts
from opelint.facts.rows import FaultyRows
from opelint.lint.phrases import NEGLIGIBLE, SWEEPING, first_rows, severity_by_share, share_of_log
from opelint.lint.rule import Evidence, Problem, rule


@rule("LOG002", "error", stage="log")
def missing_value(
    evidence: Evidence, metric: MetricFacts, *, negligible: float = NEGLIGIBLE
) -> Iterator[Problem]:
    log, faults = evidence.log, evidence.log.faults
    if metric.is_goal:
        yield from _in_roles(evidence, negligible)
    lacking, name = metric.missing, metric.metric.name
    if lacking.count > (faults.get("reward", FaultyRows()).count if metric.is_goal else 0):
        yield Problem(
            f"'{name}' is missing or unreadable in {share_of_log(evidence, lacking)} of "
            f"{log.source}: {first_rows(lacking)}. They are left out of that metric alone.",
            "Fill them in; --missing-reward 0 does that for all metrics.",
            lacking.rows,
            "warning" if metric.missing_share < negligible else "error",
            sweeping=lacking.count > SWEEPING * log.rows,
        )


def _in_roles(evidence: Evidence, negligible: float) -> Iterator[Problem]:
    log, faults = evidence.log, evidence.log.faults
    for role in ("action", "reward", "position", "row_weight"):
        if not (bad := faults.get(role)):
            continue
        remedy = "Fill them in, or mend the export that lost them."
        if role == "reward" and faults.get("empty reward") and not log.filled_rewards:
            remedy = (
                "If a join left the reward empty where nothing happened, pass --missing-reward 0."
            )
        fault = "missing or not above 0" if role == "row_weight" else "missing or unreadable"
        yield Problem(
            f"Column '{log.columns[role]}' of {log.source} is {fault} in "
            f"{share_of_log(evidence, bad)}: {first_rows(bad)}. They are left out.",
            remedy,
            bad.rows,
            severity_by_share(evidence, "incomplete", negligible),
            sweeping=bad.count > SWEEPING * log.rows,
        )
