"""The candidate's blurred choices reach past the edge of the logged range.

## What it checks
With `--bandwidth`, the share of the candidate's blurred choices that lies below the smallest logged
action or above the largest. It fires above 2%. A smaller share widens the intervals instead. This
makes the overlap weak, so it has no settings. Each key of the candidate's table has its own range.
A gap inside it is missing support (OVL004).

## Why it matters
At the edge, half of the kernel covers actions that were never taken. The mean weight halves, and
the estimate describes only the inner half: a price at the top looks like a lower one.

## What to do
Keep the candidate one bandwidth inside the range, use a smaller bandwidth, or let the logger
explore further.

## References
Kallus and Zhou, Policy Evaluation and Optimization with Continuous Treatments, 2018.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_rows
from opelint.lint.rule import BROKEN_INPUT, Evidence, NotRunError, Problem, rule
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import figure, percent


@rule("OVL010", "error", caused_by=BROKEN_INPUT, reads_weights=True)
def beyond_logged_range(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    require_rows(evidence)
    if (blur := policy.blur) is None:
        raise NotRunError("it needs --bandwidth")
    if blur.outside > PROPENSITY_TOLERANCE:
        low, high, reach = blur.lowest_logged, blur.highest_logged, blur.bandwidth
        inner = f"between {figure(low + reach, 4)} and {figure(high - reach, 4)}"
        yield Problem(
            f"Blurred by ±{reach:g}, {percent(blur.outside)} of its choices lie outside the "
            f"logged range, {figure(low, 4)} to {figure(high, 4)}, or that of their own key.",
            f"Keep its choices {inner}, lower --bandwidth, or let the logger explore further."
            if high - low > 2 * reach
            else "Lower --bandwidth to well under half of that range.",
        )
