"""The log says that its logger never explored.

## What it checks
Whether every propensity is 1. It is a warning if more than `max_share` of them are.

## Why it matters
Either the column is a placeholder, or the logger always took one action in each context. Then the
log holds no evidence about any other action, and no estimator can make up for that.

## What to do
Log the true probability of each choice. If the logger is deterministic, send a small share of
traffic through a randomised policy.
"""

from collections.abc import Iterator

from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import count, quoted


# A judgement: sound loggers have a few forced choices.
@rule("LOG003", "error", stage="log", caused_by=("LOG012",))
def deterministic_logger(evidence: Evidence, *, max_share: float = 0.02) -> Iterator[Problem]:
    require_rows(evidence)
    log = evidence.log
    if log.is_fixed_ranker:
        raise NotRunError("a position bias stands in for exploration")
    if log.has_amounts:
        raise NotRunError("the propensities are densities")
    if log.lacks_propensities or log.propensity_fit:
        raise NotRunError("the log has no propensities of its own")
    certain = sum(bar.rows for bar in log.propensities.histogram if bar.low == 1)
    if certain == log.used_rows and log.logger:
        yield Problem(
            f"By its table and its rule, {quoted(log.logger.names)} never explores.",
            "If it does, give its rule with --choose, as in softmax:0.5. For a ranker that does "
            "not, --position-bias can judge another order of the same items.",
        )
    elif certain == log.used_rows:
        yield Problem(
            f"Every propensity in column '{log.columns['propensity']}' is 1: it is a placeholder, "
            "or the logger is deterministic.",
            "Log the true probability of each choice, and randomise a share of the traffic. For a "
            "ranker, --position-bias can judge another order of the same items.",
        )
    elif certain > max_share * log.used_rows:
        yield Problem(
            f"The propensity is 1 in {certain:,} of {count(log.used_rows, 'row')}: a placeholder, "
            "or a fallback that never explores.",
            "If a second logger wrote them, name each row's with --logger-column and add both "
            "to the policy files. Otherwise log their true probabilities, or leave them out.",
            severity="warning",
        )
