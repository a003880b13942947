"""The features tell what the logger did, so it did not explore.

## What it checks
Whether the median estimated propensity of the logged actions, on held-out rows, is above
`max_median`.

## Why it matters
Such a log never shows what another action would have earned in the same context. No estimate of the
propensities can make up for that.

## What to do
Randomise a few percent of the traffic. If a feature was only known after the action, leave it out.
"""

from collections.abc import Iterator

from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule
from opelint.words import figure


# A judgement: under 1% of exploration cannot be told from the model's own error.
@rule("LOG016", "error", stage="log", caused_by=BROKEN_LOG)
def predictable_logger(evidence: Evidence, *, max_median: float = 0.99) -> Iterator[Problem]:
    if (fit := evidence.log.propensity_fit) is None:
        raise NotRunError("the propensities were not estimated")
    if fit.median > max_median:
        yield Problem(
            "In half of the held-out rows, the features give the logged action a probability "
            f"above {figure(max_median)}.",
            "Randomise a few percent of the traffic. Leave out any feature that follows from the "
            "action.",
        )
