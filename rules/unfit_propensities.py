"""Estimated propensities do not match how often actions were taken.

## What it checks
On held-out rows, whether actions with a like estimate were taken more or less often than that, by
over `max_error` of it beyond four standard errors. And whether a random forest predicts over
`max_missed` of what the estimates take for chance.

## Why it matters
The model has then missed how the logger chose, and its weights are biased.

## What to do
Add the features that the logger went by, or give its scores with `--logger`.
"""

from collections.abc import Iterator

from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule
from opelint.words import percent


# Judgements: every fitted model is a little off, which a large log would show.
@rule("LOG017", "error", stage="log", caused_by=BROKEN_LOG)
def unfit_propensities(
    evidence: Evidence, *, max_error: float = 0.2, max_missed: float = 0.02
) -> Iterator[Problem]:
    if (fit := evidence.log.propensity_fit) is None:
        raise NotRunError("the propensities were not estimated")
    if fit.missed > max_missed:
        yield Problem(
            f"A random forest predicts {percent(fit.missed)} of what the estimated propensities "
            "take for chance, so the logger explored less than they say.",
            "Give the logger's scores with --logger, or add them to --features.",
        )
    elif fit.miscalibration > max_error:
        yield Problem(
            f"Among held-out rows, some actions were taken {fit.taken:,.0f} times where their "
            f"estimated propensities give {fit.expected:,.0f}.",
            "Add the features that the logger went by, or give its scores with --logger.",
        )
