"""Candidates that weigh every row alike."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from opelint.estimate.means import WeightedMean


def find_twins(means: Sequence[WeightedMean]) -> dict[str, str]:
    """For each candidate that has one, the first that is like it.

    Buckets are random sets of rows, so equal sums in all of them mean equal weights.
    """
    sizes = {mean.policy: mean.effective_size.item() for mean in means}
    weights = {mean.policy: mean.table.sums[mean.weights()] for mean in means}
    return {
        other.policy: one.policy
        for one, other in reversed(list(combinations(means, 2)))
        if sizes[one.policy] > 0
        and math.isclose(sizes[one.policy], sizes[other.policy], rel_tol=1e-6)
        and np.allclose(weights[one.policy], weights[other.policy], rtol=1e-6, atol=0)
    }
