"""The reward model predicts no better than a constant.

## What it checks
For a model that you chose, on rows that it has not seen: whether R² is above `min_r2`; or, for
clicks, whether the AUC is `min_z` standard errors above 0.5 and R² is above −0.01, which a
miscalibrated model fails.

## Why it matters
DM, Switch-DR and DR-os repeat the model's errors, with narrow intervals. The value does not use the
model, and the lift only where that narrows it.

## What to do
Add features that predict the reward, or read IPS and SNIPS.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section III-E.
"""

import math
from collections.abc import Iterator

from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule
from opelint.words import figure

MISCALIBRATED = -0.01
"""A judgement: a model that knows nothing has an R² just below 0."""


@rule("EST003", "warning", caused_by=(*BROKEN_LOG, "LOG007"), reads_weights=True)
def weak_reward_model(
    evidence: Evidence, *, min_r2: float = 0, min_z: float = 2
) -> Iterator[Problem]:
    model = evidence.model
    if not model.chosen:
        raise NotRunError("no reward model was chosen")
    if math.isnan(model.r2):
        raise NotRunError("there are no candidates, or no rewards that vary, to test the model on")
    if math.isnan(model.auc):
        weak, quality = model.r2 <= min_r2, ""
    else:
        weak = model.auc <= 0.5 + min_z * model.auc_error or model.r2 < MISCALIBRATED
        quality = f"an AUC of {model.auc:.3f} ± {model.auc_error:.3f} (chance is 0.5) and "
    if weak:
        yield Problem(
            f"On held-out rows the reward model has {quality}an R² of {figure(model.r2, 2)} "
            "(a constant has 0).",
            "Check its scale, add features that predict the reward, and meanwhile disregard DM.",
        )
