"""Actions of one group do not earn the same.

## What it checks
With `--action-group`: whether the bias, the mean of `(w − w_g)·(r − group mean)`, is more than
`max_z` standard errors from 0. With a reward model, its prediction stands for the group's mean.
It warns where only a χ² test of actions within groups fails, at 0.001; the intervals then allow for
the bias's whole interval.

## Why it matters
Weights by group cannot see which of a group's actions a candidate prefers. If that matters, the
estimate is of another policy. Both tests are weak where actions have few events.

## What to do
Use finer groups, or a reward model that tells their actions apart, or weigh by action.

## References
Saito and Joachims, Off-Policy Evaluation for Large Action Spaces via Embeddings, 2022.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import BROKEN_INPUT, Evidence, NotRunError, Problem, rule
from opelint.words import figure


# The three-sigma convention.
@rule("OVL009", "error", caused_by=(*BROKEN_INPUT, "OVL004"), reads_weights=True)
def unlike_actions(
    evidence: Evidence, policy: Evaluation, *, max_z: float = 3.0
) -> Iterator[Problem]:
    if (found := policy.groups) is None:
        raise NotRunError("actions are not grouped")
    bias, test = found.bias, found.test
    message = (
        f"Weighing by '{found.column}' biases its value by {figure(bias.estimate, 2)} "
        f"({figure(bias.low, 2)} to {figure(bias.high, 2)})."
    )
    if test.degrees:
        message += (
            f" Within groups, χ² is {figure(test.chi2)} on {test.degrees:,} degrees of freedom."
        )
    remedy = "Use finer groups, or leave out --action-group."
    if found.z > max_z:
        yield Problem(message, remedy)
    elif test.actions_differ and bias.width > 0 and not found.with_model:
        yield Problem(message, remedy, severity="warning")
