"""A candidate's weights change the mean of a feature.

## What it checks
With `--features`: whether `(Σw·x/Σw − mean x)/sd x` passes `max_deviations`, and `min_z` standard
errors, for any of them. It is an error where the propensities were estimated. With logged ones it
is a warning, since a feature that follows from the action does this too, and harms nothing.

## Why it matters
A policy chooses actions, and not visitors. Right weights leave all that was known before the choice
as it is; wrong ones compare different crowds.

## What to do
Check the propensities against that feature. Leave it out if it was only known after the action.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import BROKEN_INPUT, Evidence, NotRunError, Problem, rule
from opelint.words import figure


# Judgements: many features are tested, and a large log shows harmless differences.
@rule("OVL008", "error", caused_by=(*BROKEN_INPUT, "OVL004", "OVL001"), reads_weights=True)
def unbalanced_feature(
    evidence: Evidence, policy: Evaluation, *, max_deviations: float = 0.03, min_z: float = 4.5
) -> Iterator[Problem]:
    if (found := policy.imbalance) is None:
        raise NotRunError("no features were given")
    if found.z > min_z and found.deviations > max_deviations:
        is_estimated = evidence.log.propensity_fit is not None
        yield Problem(
            f"Its weights move the mean of '{found.feature}' by {figure(found.deviations, 2)} "
            "standard deviations.",
            "The estimate misses how the logger used it. Give the logger's scores with --logger."
            if is_estimated
            else "Check the propensities, or leave it out if it follows from the action.",
            severity="error" if is_estimated else "warning",
        )
