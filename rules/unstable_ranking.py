"""The best of the trusted candidates is not clearly the best.

## What it checks
Whether the trusted candidate with the highest value wins at least `min_chance` of the bootstrap
resamples against the other trusted ones.

## Why it matters
Teams act on the top of the ranking. When it flips from one resample to the next, the choice among
the leaders is luck.

## What to do
Test the leaders together, or choose between them on cost and risk.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section IV-G.
"""

from collections.abc import Iterator

from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import percent


# A judgement, after the customary power of 80%.
@rule("DEC001", "warning", stage="decision")
def unstable_ranking(evidence: Evidence, *, min_chance: float = 0.8) -> Iterator[Problem]:
    chances = evidence.chances
    if len(chances) < 2:
        raise NotRunError("there are fewer than two trusted candidates to rank")
    leader = max(
        chances,
        key=lambda name: evidence.log.goal.direction * evidence.policies[name].goal.value.estimate,
    )
    if chances[leader] < min_chance:
        rival = max((name for name in chances if name != leader), key=chances.__getitem__)
        yield Problem(
            f"It leads, but wins only {percent(chances[leader])} of the resamples "
            f"(limit {percent(min_chance)}); '{rival}' wins {percent(chances[rival])}.",
            "Treat them as tied: test both, or choose on cost and risk.",
            policy=leader,
        )
