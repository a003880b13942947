"""The propensities look rounded or floored.

## What it checks
Rounded: at least `min_distinct` different values, all multiples of 0.01. Floored: at least
`min_tied_rows` rows of two or more actions share the smallest propensity, and the uniform policy's
weights average below `max_probe_mean`, with an e-value (see LOG004) of `min_evidence` against
chance.

## Why it matters
A propensity of 0.014 saved as 0.01 makes its row 40% too heavy, and a floor makes rare actions too
light. Both errors fall on the rows that matter most to a new policy.

## What to do
Save propensities as the logger computed them, with at least three significant digits. To tame
large weights, read Switch-DR or DR-os instead of changing the log.
"""

import math
from collections.abc import Iterator

from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import figure


# Judgements: a few round values or ties occur by design. An e-value of 100 is the 1% level.
@rule("LOG005", "warning", stage="log", caused_by=("LOG001", "LOG003"))
def coarse_propensities(
    evidence: Evidence,
    *,
    min_distinct: float = 5,
    min_tied_rows: float = 10,
    max_probe_mean: float = 0.99,
    min_evidence: float = 100,
) -> Iterator[Problem]:
    require_rows(evidence)
    log, signs = evidence.log, evidence.log.coarseness
    column = log.columns["propensity"]
    if signs.hundredths >= max(min_distinct, 1):
        yield Problem(
            f"All {signs.hundredths} distinct propensities in column '{column}' are multiples of "
            "0.01, so they look rounded to two places.",
            "Save them with at least three significant digits.",
        )
    elif (
        # Where events have their own actions, the uniform policy over all of them lacks support.
        not log.has("available_actions")
        and log.propensities.min < log.propensities.max
        and signs.tied_rows >= min_tied_rows
        and signs.probe_mean < max_probe_mean
        and signs.floor_evidence >= math.log(max(min_evidence, 1))
    ):
        yield Problem(
            f"The propensities in column '{column}' look floored at "
            f"{figure(log.propensities.min)}: {signs.tied_actions:,} actions share that value, and "
            f"the uniform policy's weights average {figure(signs.probe_mean)} instead of 1.",
            "Save the propensities without a floor.",
        )
