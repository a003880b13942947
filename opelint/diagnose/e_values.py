"""E-values: tests that keep their error rate however heavy the tail.

If `Y ≥ −1` has a mean of at most 0, then `Π(1 + λY)` has a mean of at most 1, and reaches `e` with
a chance of at most `1/e`. There is one factor per bucket, for its average `Y`. That product is an
average of products over one row per bucket, and rows of different buckets belong to different
units; so the bound also holds for users who keep one assignment, for slates, and for a logger that
learns as it goes.
"""

import math

import numpy as np

from opelint.arrays import Floats

_LAMBDAS = 0.5 ** np.arange(1, 17)
"""A judgement: halvings come near the best λ, and averaging costs a factor of 16 at most."""
_HOPELESS = 4.0
"""Where the `Y` add up to less than this, no product can pass e²."""


def log_e_value(excess: Floats) -> float:
    """The log of the product, averaged over λ."""
    if excess.sum() < _HOPELESS:
        return -math.inf
    products = np.log1p(_LAMBDAS[:, None] * np.maximum(excess, -1)).sum(axis=1)
    return float(np.logaddexp.reduce(products)) - math.log(len(_LAMBDAS))
