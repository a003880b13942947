"""Estimated propensities do not match how often actions were taken.

## What it checks
On held-out rows, whether actions with a like estimate were taken more or less often than that, by
over `max_error` of it beyond four standard errors.

## Why it matters
The model has then missed how the logger chose, and its weights are biased.

## What to do
Add the features that the logger went by, or give its scores with `--logger`.
"""

from collections.abc import Iterator

from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule


@rule("LOG017", "error", stage="log", caused_by=BROKEN_LOG)
def unfit_propensities(evidence: Evidence, *, max_error: float = 0.1) -> Iterator[Problem]:
    if (fit := evidence.log.propensity_fit) is None:
        raise NotRunError("the propensities were not estimated")
    if fit.miscalibration > max_error:
        yield Problem(
            f"Among held-out rows, some actions were taken {fit.taken:,.0f} times where their "
            f"estimated propensities give {fit.expected:,.0f}.",
            "Add the features that the logger went by, or give its scores with --logger.",
        )
