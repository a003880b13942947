"""IPS, SNIPS and DR disagree.

## What it checks
Whether two of them differ by more than `min_z` standard errors of their paired difference, and by
more than `min_gap` of the width of the value's interval.

## Why it matters
With right propensities and full support they estimate the same number. A real gap means that one
of those fails.

## What to do
Look at the mean weight: if it is not close to 1, check the propensities and the candidate's
support.
"""

from collections.abc import Iterator

from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure


# The three-sigma convention; and a judgement, that a gap inside the interval changes nothing.
@rule("EST006", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def estimator_disagreement(
    evidence: Evidence, policy: Evaluation, *, min_z: float = 3, min_gap: float = 0.5
) -> Iterator[Problem]:
    require_rows(evidence)
    for (first, second), gap in policy.gaps.items():
        size, error = abs(gap.estimate), gap.width / (2 * 1.96)
        if size > min_z * error and size > min_gap * policy.goal.value.width:
            one, other = (
                f"{ESTIMATORS[name].label} ({figure(policy.estimates[name].estimate)})"
                for name in (first, second)
            )
            yield Problem(
                f"{one} and {other} differ beyond their sampling error. The weights average "
                f"{figure(policy.weights.mean, 4)}.",
                "Check the propensities, and that the log holds all the candidate's actions.",
            )
            return
