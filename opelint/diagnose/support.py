"""The share of a candidate's choices that a log says nothing about."""

import math
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats
from opelint.facts.grades import MIN_MEAN_WEIGHT
from opelint.measure.policy_sums import PolicySums
from opelint.measure.sums import Total
from opelint.tolerances import PROPENSITY_TOLERANCE, SUM_TOLERANCE

DEFICIT_ERRORS = 3
HARMLESS_DEFICIT = 0.1
"""In standard errors of the value: a shortfall biases it by about its own share."""
SUSPECT_ERRORS = 2
RULE_OF_THREE = 3
"""What never occurs in n units has a chance of under about 3/n."""


@dataclass(frozen=True)
class Support:
    missing: float
    """The share, where it is large and sure enough to make the overlap weak; otherwise 0."""
    doubtful: float
    """The share by which the intervals are widened."""
    is_exact: bool = False


def measure_support(
    policy: PolicySums, rows: Floats, events: float, unseen_rows: float, may_be_exact: bool
) -> Support:
    """`rows` are the log's per bucket; `unseen_rows` is a unit's rows for each unseen action."""
    total = rows.sum()
    if may_be_exact and not math.isnan(policy.supported):
        share = max(0.0, float(1 - policy.supported / total))
        return Support(float(counted_deficit(share)), share, is_exact=True)
    mean_weight, error = policy.sums.w / total, mean_weight_error(policy.buckets.w, rows)
    # An action that the log lacks is a gap only if it would have outweighed every row. In a
    # catalogue larger than the log, the rare actions that were seen stand for those that were not.
    outweighs = policy.on_unseen > RULE_OF_THREE * unseen_rows * policy.sums.max_w
    shortfall = 1 - mean_weight
    counted = [policy.against_certainty / total, outweighs * policy.on_unseen / total]
    # A propensity of 0.9996 may have been saved as 1; the mean weight then contradicts the count.
    plausible = shortfall + DEFICIT_ERRORS * error + SUM_TOLERANCE
    known = max([0.0, *(share for share in counted if share <= plausible)])
    suspected = shortfall if shortfall > max(SUSPECT_ERRORS * error, SUM_TOLERANCE) else 0.0
    missing = deficit(mean_weight, error, events) or counted_deficit(known)
    return Support(float(missing), float(max(known, min(suspected, PROPENSITY_TOLERANCE))))


def deficit(mean_weight: Total, standard_error: Total, events: Total) -> Total:
    """The shortfall of the mean weight from 1, where it is real and matters; elsewhere 0."""
    shortfall = 1 - mean_weight
    is_real = (mean_weight < MIN_MEAN_WEIGHT) & (shortfall > DEFICIT_ERRORS * standard_error)
    matters = (shortfall * np.sqrt(events) > HARMLESS_DEFICIT) | (mean_weight == 0)
    return np.where(is_real & matters, shortfall, 0.0)


def counted_deficit(share: Total) -> Total:
    """The same for a share that was counted, and so has no error."""
    return np.where(share > PROPENSITY_TOLERANCE, share, 0.0)


def mean_weight_error(weight: Floats, rows: Floats) -> float:
    """The standard error of the mean weight, from the buckets, so that clusters count."""
    return float(np.linalg.norm(weight - weight.sum() / rows.sum() * rows) / rows.sum())
