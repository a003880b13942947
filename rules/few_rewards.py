"""The log holds too few rewards to tell policies apart.

## What it checks
Whether at least `min_rows` rows differ from the commonest reward. It is an error if none does.

## Why it matters
Rows with the usual reward say little. With a handful of clicks, one more or less reorders the
candidates.

## What to do
Check that the rewards were joined. Then use a longer log, or a more frequent signal.
"""

from collections.abc import Iterator

from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import count, figure


@rule("LOG007", "warning", stage="log", caused_by=("LOG001", "LOG002"))
def few_rewards(evidence: Evidence, *, min_rows: float = 30) -> Iterator[Problem]:
    require_rows(evidence)
    log, rewards = evidence.log, evidence.log.rewards
    column, usual = log.columns["reward"], figure(rewards.commonest)
    if not rewards.uncommon_rows:
        yield Problem(
            f"Every reward in column '{column}' is {usual}.",
            "Check that the rewards were joined, and that rows without one were kept.",
            severity="error",
        )
    elif rewards.uncommon_rows < min_rows:
        yield Problem(
            f"Column '{column}' differs from {usual} in only {rewards.uncommon_rows:,} of "
            f"{count(log.used_rows, 'row')} (limit {figure(min_rows)}).",
            "Use a longer log, or a more frequent reward.",
        )
