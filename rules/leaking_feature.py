"""The features or predictions seem to know the logged action or its reward.

## What it checks
What was known before a decision predicts the same reward for a candidate's rows as for the
baseline's, explains under 90% of the reward's variance, and tells the rows that have a reward with
an AUC under 0.99. If any of these fails, the lifts do without `--features` and `--predictions`, so
the verdicts still stand.

## Why it matters
A feature such as the shown item's price, or the time spent after the click, would take part of the
true lift out of the estimate, or put a false one in. DM and the doubly robust estimators still use
it.

## What to do
Keep only features that were known before the action was chosen. Give the item's own with
`--action-features`. Make predictions out of fold.
"""

from collections.abc import Iterator

from opelint.lint.rule import BROKEN_INPUT, Evidence, NotRunError, Problem, rule
from opelint.words import figure


@rule("EST008", "warning", caused_by=BROKEN_INPUT, reads_weights=True)
def leaking_feature(evidence: Evidence) -> Iterator[Problem]:
    if not evidence.model.chosen:
        raise NotRunError("no reward model was chosen")
    if leak := evidence.model.leak:
        sign = (
            "tell the reward all but exactly, without the action"
            if leak.too_good
            else f"depend on the logged action, by {figure(leak.imbalance, 2)} standard errors"
        )
        is_fatal = evidence.log.propensity_fit is not None
        then = (
            "and the propensities rest on the same features"
            if is_fatal
            else "so the lifts do not use them"
        )
        yield Problem(
            f"The model's predictions for the context {sign}, {then}.",
            "Leave out features that describe the shown item or what followed, and disregard DM "
            "and DR until then.",
            severity="error" if is_fatal else "warning",
        )
