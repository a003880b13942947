"""A few rows' corrections overwhelm the reward model in DR.

## What it checks
Whether DR's mean correction exceeds `max_correction` times the scale of the rewards, the larger of
|DM| and the mean |reward|, and comes in effect from fewer than `min_rows` rows.

## Why it matters
DR is then no steadier than IPS, and can be worse than either of its parts.

## What to do
Do not read DR or SNDR for this candidate. Improve the overlap first, and the model second.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section IV-D.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import heaviest_rows, require_model
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure


# Judgements: a correction as large as the rewards, from a handful of rows, is noise.
@rule("EST002", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def correction_dominance(
    evidence: Evidence, policy: Evaluation, *, max_correction: float = 1, min_rows: float = 10
) -> Iterator[Problem]:
    require_model(evidence, policy)
    parts = policy.decomposition
    assert parts is not None
    scale = max(abs(parts.direct), evidence.log.rewards.mean_absolute)
    if abs(parts.correction) > max_correction * scale and parts.effective_rows < min_rows:
        yield Problem(
            f"DR adds a correction of {figure(parts.correction)} to the model's "
            f"{figure(parts.direct)}, and {figure(parts.effective_rows, 2)} rows in effect make "
            f"it up (limit {figure(min_rows)}).",
            "Do not decide from DR here.",
            heaviest_rows(policy),
        )
