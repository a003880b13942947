"""Actions occur more often than their propensities allow.

## What it checks
If the propensities are right, the weights of any policy average at most 1. The rule tests
that with an e-value, for each candidate and for each action at each position, and fires when the
mean of those e-values reaches `min_evidence`. A sound log does that with a
chance of at most 1/`min_evidence`, however heavy its weights. Propensities may be 2% off. Weights
that average below 1 are missing support (OVL004), not a logging fault.

## Why it matters
Wrong propensities bias every weighted estimator, by an amount that more data does not reduce.

## What to do
Log the probability of the final choice, from the model that made it, after every filter and
override. For a Thompson sampler, estimate it by repeating the draw. If the log was down-sampled,
give 1 / keep rate with `--row-weight`.

## References
Shafer, Testing by Betting, 2021.
"""

import math
from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.log import LogFacts
from opelint.lint.phrases import keep_rates, require_rows
from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import figure, quoted

_USUAL_CAUSES = (
    "Look for an override after sampling, propensities from a stale model, scores given as "
    "probabilities, or a join that mixed up rows. If the log was down-sampled, give 1 / keep rate "
    "with --row-weight."
)
NEARLY_ALL = 0.9
"""A judgement: it only picks the remedy."""
LARGEST_EXPONENT = 500
"""Sums of such powers of e are still finite."""


# A judgement: at most one sound log in 50 is blamed.
@rule("LOG004", "error", stage="log", caused_by=BROKEN_LOG)
def propensity_mismatch(evidence: Evidence, *, min_evidence: float = 50) -> Iterator[Problem]:
    require_rows(evidence)
    if evidence.log.propensity_fit:
        raise NotRunError("estimated propensities are never exact; LOG017 and OVL008 test them")
    log, cells = evidence.log, evidence.log.cell_evidence
    policies = [
        policy for policy in evidence.policies.values() if policy.table.can_test_propensities
    ]
    share = 0.5 if policies else 1.0
    of_cells = share * _value(cells.log_e_value)
    of_policy = {p.name: 0.5 * _value(p.log_e_value) / len(policies) for p in policies}
    if of_cells + sum(of_policy.values()) < min_evidence:
        return
    if of_cells >= min_evidence / 2:
        place = f" at position {cells.position}" if cells.position else ""
        source = (
            f"under {quoted(log.logger.names)}"
            if log.logger
            else f"in column '{log.columns['propensity']}'"
        )
        yield Problem(
            f"Action {cells.action}{place} occurs {figure(cells.excess)} times as often as its "
            f"propensities {source} allow.",
            keep_rates(log) or _likely_cause(log),
        )
        return
    suspects = [p for p in policies if of_policy[p.name] >= min_evidence / 2 / len(policies)]
    if all(policy.table.per_event for policy in suspects):
        yield from map(_blame_candidate, suspects)
        return
    worst = max(suspects, key=lambda policy: policy.log_e_value)
    yield Problem(
        f"The weights of '{worst.name}' average {figure(worst.weights.mean)}, and right "
        "propensities allow at most 1.",
        keep_rates(log)
        or f"{_USUAL_CAUSES} A candidate that has seen the logged actions does this too.",
    )


def _value(log_e_value: float) -> float:
    return math.exp(min(log_e_value, LARGEST_EXPONENT))


def _blame_candidate(policy: Evaluation) -> Problem:
    """The log's own frequencies are sound, and a per-event table can go wrong by itself."""
    cause = "Its probabilities look like those of its own action instead of the logged one."
    remedy = "Give the candidate's probability of the logged action, which is often 0."
    if not policy.table.logged_only:
        cause = "It takes the logged action more often than chance allows, as if it had seen it."
        remedy = "Let it choose without the logged action or its reward."
        if ignored := policy.table.ignored_columns:
            remedy += f" If {quoted(ignored)} holds its probability, name that 'probability'."
    average = f"Its weights average {figure(policy.weights.mean)}, and should not exceed 1."
    return Problem(f"{average} {cause}", remedy, policy=policy.name)


def _likely_cause(log: LogFacts) -> str:
    propensities, cells = log.propensities, log.cell_evidence
    if log.logger:
        return (
            "Check that the scores of --logger are those that were live, and its rule in --choose. "
            "If they are, look for an override after sampling."
        )
    if cells.share_in_excess > NEARLY_ALL:
        return (
            "Nearly all propensities are too small. If they are model scores, or were scaled, or "
            "are those of a whole slate, log each action's own probability instead."
        )
    if propensities.max < (1 + PROPENSITY_TOLERANCE) * propensities.min:
        return (
            f"Every propensity is 1/{figure(1 / propensities.mean)}, but the choices are not "
            "uniform. If a Thompson sampler or another adaptive logger was logged as 1/K, log its "
            "real probabilities; if a rule overrides choices, log the served action."
        )
    return _USUAL_CAUSES
