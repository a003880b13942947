"""The candidate's largest weights are extreme.

## What it checks
Whether one row holds more than `max_share` of the weight, or the Pareto shape k of the largest
weights is above `max_k` (above 1 − 1/log10(rows) in a small log). k does not apply to a few tied
weights.

## Why it matters
With such a tail, the next log may hold a far heavier row than this one, and bootstrap intervals
are too narrow. The value's interval allows for one such row.

## What to do
Read the value's interval rather than the bootstrap intervals. A lower limit on the logger's
probabilities removes the tail.

## References
Vehtari, Simpson, Gelman, Yao and Gabry, Pareto Smoothed Importance Sampling, 2024.
"""

import math
from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import heaviest_row, heaviest_rows, require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure, percent


# The limits on k are Vehtari and others'. The share is a judgement: such a row caps the ESS at 100.
@rule("OVL002", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def weight_tail(
    evidence: Evidence, policy: Evaluation, *, max_share: float = 0.1, max_k: float = 0.7
) -> Iterator[Problem]:
    require_rows(evidence)
    weights = policy.weights
    limit = min(1 - 1 / math.log10(max(evidence.log.used_rows, 11)), max_k)
    remedy = "Go by the value's own interval, and let the logger give rare actions more traffic."
    if weights.heaviest and weights.heaviest[0].share > max_share:
        message = f"{heaviest_row(policy).removesuffix('.')} (limit {percent(max_share)})."
        yield Problem(message, remedy, heaviest_rows(policy))
    elif weights.pareto_k > limit:
        yield Problem(
            f"The largest weights have a Pareto shape of {figure(weights.pareto_k, 2)} "
            f"(limit {figure(limit, 2)}). {heaviest_row(policy)}",
            remedy,
            heaviest_rows(policy, min_share=0),
        )
