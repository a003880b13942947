"""When to suggest weighing by groups of actions."""

from opelint.facts.candidate import Evaluation
from opelint.facts.groups import LARGE_CATALOGUE
from opelint.lint.rule import Evidence
from opelint.words import count

THIN_WEIGHTS = 50
"""A judgement: with more rows than this per effective row, the weights are what is thin."""


def group_advice(evidence: Evidence, policy: Evaluation) -> str:
    """Only where the weights are what is thin: no grouping adds rewards, users or support."""
    log = evidence.log
    if (
        policy.groups
        or log.may_need_bandwidth
        or policy.overlap != "weak"
        or log.actions < LARGE_CATALOGUE
        or policy.weights.ess > log.used_rows / THIN_WEIGHTS
        or (policy.missing_support and policy.support_is_exact)
    ):
        return ""
    return (
        f" The log has {count(log.actions, 'action')}: if similar ones earn alike, weigh by "
        "their category with --action-group."
    )
