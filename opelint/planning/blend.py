"""The largest step from the baseline toward a candidate that has moderate overlap."""

import numpy as np

from opelint.diagnose import overlap, support
from opelint.estimate.means import WEIGHT
from opelint.facts.grades import MIN_ESS
from opelint.planning.pairing import Pairing

BLENDS = np.append(np.arange(99, 1, -1) / 100, np.arange(10, 0, -1) / 1000)
"""Whole percents, and tenths below 1%, from the largest down."""


def largest_blend(pairing: Pairing) -> float:
    candidate, *named = pairing.sides
    if any(side.overlap == "weak" for side in named):
        return 0.0
    if candidate.overlap != "weak":
        return 1.0
    own, baseline, rest = pairing.own.mean, pairing.baseline.mean, 1 - BLENDS
    # The baseline's rows would earn a small blend its grade, but all that is known of the step
    # comes from the candidate's.
    if own.effective_size.item() <= MIN_ESS:
        return 0.0
    weight = rest * baseline.weight + BLENDS * own.weight
    ess = weight**2 / own.table.squares([(rest, baseline.term(WEIGHT)), (BLENDS, own.term(WEIGHT))])
    events = overlap.expected_events(own, ess, max(side.design_effect for side in pairing.sides))
    # Support is a matter of the weights alone, without a ratio's denominator.
    (own_mean, own_error), (baseline_mean, baseline_error) = (
        pairing.passes.mean(each.policy).mean_weight() for each in (own, baseline)
    )
    missing = support.deficit(
        rest * baseline_mean + BLENDS * own_mean,
        np.hypot(rest * baseline_error, BLENDS * own_error),
        events,
    )
    missing += support.counted_deficit(
        rest * pairing.baseline.support.doubtful + BLENDS * pairing.own.support.doubtful
    )
    units = pairing.passes.effective_units
    for at, share in enumerate(BLENDS.tolist()):
        if overlap.grade(ess[at], events[at], missing[at], units) != "weak":
            return float(share)
    return 0.0
