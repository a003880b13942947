"""Too few rows carry the candidate's weight.

## What it checks
Whether the effective sample size, (Σw)²/Σw², is above `min_ess`. At 10 or less the overlap is
weak, whatever the setting.

## Why it matters
The estimate is an average of about that many rows, however long the log. One of them can decide
it.

## What to do
Evaluate on randomised traffic, or move the candidate closer to the logging policy. `opelint plan`
says how much of either it takes.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section III-I.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.grades import MIN_ESS
from opelint.lint.phrases import heaviest_row, heaviest_rows, require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import count, figure


@rule("OVL001", "error", caused_by=POOR_OVERLAP, reads_weights=True)
def low_ess(
    evidence: Evidence, policy: Evaluation, *, min_ess: float = MIN_ESS
) -> Iterator[Problem]:
    require_rows(evidence)
    if policy.weights.ess <= min_ess:
        yield Problem(
            f"The effective sample size is {figure(policy.weights.ess, 2)} of "
            f"{count(evidence.log.used_rows, 'row')} (limit {figure(min_ess)}). "
            f"{heaviest_row(policy)}",
            evidence.plans[policy.name],
            heaviest_rows(policy),
        )
