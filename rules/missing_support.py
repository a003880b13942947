"""The candidate takes actions that the log does not show.

## What it checks
Weights average 1 when the logger can take every action that the candidate takes. The rule fires
when they average below 0.98, by more than three standard errors (more among many candidates), and
by enough to move the value by a tenth of its own standard error. It also fires when over 2% can be
counted: on a few actions that the log lacks, against propensities of 1, or from the logger's whole
distribution. A smaller share widens the intervals instead. This makes the overlap weak, so it has
no settings.

## Why it matters
The log says nothing about those actions. SNIPS silently assumes that they earn as much as the
others, and IPS that they earn nothing.

## What to do
Restrict the candidate to actions that the logger takes, or let the logger explore the others. If
no action is missing, check that the propensities are not too large.

## References
Sachdeva, Su and Joachims, Off-policy Bandits with Deficient Support, 2020.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import USE_BANDWIDTH, require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import figure, listing, percent


@rule("OVL004", "error", caused_by=POOR_OVERLAP, reads_weights=True)
def missing_support(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    require_rows(evidence)
    if not policy.missing_support:
        return
    share, wanted = percent(policy.missing_support), policy.unseen_actions
    if policy.support_is_exact:
        message = f"{share} of its probability is on actions that the logger gave no chance."
    else:
        message = (
            f"The log says nothing about {share} of its choices; its weights average "
            f"{figure(policy.weights.mean)} and should average 1."
        )
    if wanted:
        names = listing(wanted if len(wanted) <= 5 else [*wanted[:5], "others"], most=6)
        message += (
            f" It wants {'actions' if len(wanted) > 1 else 'action'} {names}, which the log lacks."
        )
    elif not policy.support_is_exact:
        message += (
            " Either the logger avoids them in some contexts, or its propensities are too large, "
            "as floors, placeholder 1s, percentages and scores given as probabilities are."
        )
    log, remedy = evidence.log, evidence.plans[policy.name]
    certain = sum(bar.rows for bar in log.propensities.histogram if bar.low == 1)
    if log.is_fixed_ranker:
        message = f"{share} of its exposure goes to items that the log does not show in that event."
        remedy = "Let it order only the items that were shown, or let the logger explore."
    elif log.may_need_bandwidth:
        remedy = USE_BANDWIDTH
    elif log.has_amounts:
        remedy = "Keep it to the amounts that the logger takes in each context, or explore others."
    elif PROPENSITY_TOLERANCE * log.used_rows < certain < log.used_rows and not log.logger:
        remedy = (
            "If the rows with a propensity of 1 are production's and the rest a random bucket, "
            "name each row's logger with --logger-column, and add production to the policy files."
        )
    yield Problem(message, remedy)
