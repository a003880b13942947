"""The log holds too few rewards to tell policies apart.

## What it checks
Whether at least `min_rows` rows differ from the commonest reward. It runs for each metric, and is
an error if no row of the goal does, or if a ratio's denominator is not positive.

## Why it matters
Rows with the usual reward say little. With a handful of clicks, one more or less reorders the
candidates.

## What to do
Check that the rewards were joined. Then use a longer log, or a more frequent signal.
"""

from collections.abc import Iterator

from opelint.facts.log import MetricFacts
from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import count, figure


# 30 is the usual rule of thumb for the central limit theorem.
@rule("LOG007", "warning", stage="log", caused_by=("LOG001", "LOG002"))
def few_rewards(
    evidence: Evidence, metric: MetricFacts, *, min_rows: float = 30
) -> Iterator[Problem]:
    require_rows(evidence)
    rewards = metric.rewards
    column, usual = metric.metric.column, figure(rewards.commonest)
    if metric.mean_denominator <= 0:
        yield Problem(
            f"Column '{metric.metric.denominator}' averages {figure(metric.mean_denominator)}, so "
            f"the ratio '{metric.metric.name}' has no meaning.",
            "Choose a denominator whose sum is positive.",
            severity="error",
        )
    elif not rewards.uncommon_rows:
        yield Problem(
            f"Every reward in column '{column}' is {usual}.",
            "Check that the rewards were joined, and that rows without one were kept.",
            severity="error" if metric.is_goal else "warning",
        )
    elif rewards.uncommon_rows < min_rows:
        yield Problem(
            f"Column '{column}' differs from {usual} in only {rewards.uncommon_rows:,} of "
            f"{count(metric.rows, 'row')} (limit {figure(min_rows)}).",
            "Use a longer log, or a more frequent reward.",
        )
