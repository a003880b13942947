"""The loggers did not get the same kind of traffic.

## What it checks
With `--logger-column`, and all loggers in the policy files: whether a row's reward tells which
logger wrote it, beyond what its action does, by more than `min_z` standard errors.

## Why it matters
Pooled propensities take each logger's share to be the same everywhere. If one had more of a rich
country or of a good week, its favourite actions get the credit for that.

## What to do
Check each segment or period with fixed shares on its own. Or leave out `--logger-column`, so that
each row keeps its own logger's propensity.

## References
Agarwal, Basu, Schnabel and Joachims, Effective Evaluation Using Logged Bandit Feedback from
Multiple Loggers, 2017.
"""

from collections.abc import Iterator

from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule
from opelint.words import figure, quoted


# The three-sigma convention.
@rule("LOG014", "error", stage="log", caused_by=BROKEN_LOG)
def uneven_loggers(evidence: Evidence, *, min_z: float = 3) -> Iterator[Problem]:
    logger = evidence.log.logger
    if logger is None or len(logger.names) < 2:
        raise NotRunError("the policy files do not describe several loggers")
    if logger.uneven_z > min_z:
        yield Problem(
            f"{quoted(logger.names)} earn differently for the same actions, by "
            f"{figure(logger.uneven_z)} standard errors, so their shares were not the same "
            "everywhere.",
            "Check each segment or period with fixed shares on its own, or leave out "
            "--logger-column and give each row's own propensity.",
        )
