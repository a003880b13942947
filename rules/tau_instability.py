"""Switch-DR depends heavily on its threshold.

## What it checks
Whether Switch-DR's range over the admissible thresholds exceeds `max_range` times the scale of the
rewards, the larger of |DM| and the mean |reward|. Admissible are no threshold at all, and each τ
of the sweep that keeps `min_weight_kept` of the weight.

## Why it matters
The threshold decides how many heavy rows are believed. If the answer swings with it, those rows
are the answer.

## What to do
Do not pick the τ that pleases. Validate it with `--oracle`, or collect more exploration.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section IV-H.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_model
from opelint.lint.rule import POOR_OVERLAP, Evidence, NotRunError, Problem, rule
from opelint.words import figure


# Judgements: a range as large as the rewards says nothing, and nor does a τ that drops most weight.
@rule("EST001", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def tau_instability(
    evidence: Evidence, policy: Evaluation, *, max_range: float = 1, min_weight_kept: float = 0.5
) -> Iterator[Problem]:
    require_model(evidence, policy)
    admissible = [point for point in policy.tau_sweep if point.weight_kept >= min_weight_kept]
    if not admissible:
        raise NotRunError("no tau of the sweep keeps enough of the weight")
    values = [point.estimate for point in (*admissible, policy.estimates["dr"])]
    scale = max(abs(policy.estimates["dm"].estimate), evidence.log.rewards.mean_absolute)
    if max(values) - min(values) > max_range * scale:
        yield Problem(
            f"Switch-DR runs from {figure(min(values))} to {figure(max(values))} as tau grows "
            f"from {figure(admissible[0].tau)} (limit: a range of {figure(max_range * scale)}).",
            "Do not decide from Switch-DR or DR here; validate tau with --oracle.",
        )
