import numpy as np
import pytest

from opelint.estimate.terms import Sums, Term

TERM = Term("policy", "metric", "kind")


@pytest.mark.parametrize("shape", [(1, 8_192), (100_000, 1), (15, 512)])
@pytest.mark.parametrize("shares", [(0, 0.001), (0.001, 0.5), (0.5, 0.001), (0.5, 0.5)])
def test_sums_read_and_add_as_plain_arrays_however_they_are_stored(shape, shares):
    random = np.random.default_rng(0)
    one, other = (random.normal(size=shape) * (random.random(shape) < share) for share in shares)
    total = Sums({TERM: one}) + Sums({TERM: other})
    assert type(total[TERM]) is np.ndarray
    assert np.array_equal(total[TERM], one + other)
    assert isinstance(total.data[TERM], np.ndarray) == (max(shares) > 0.001)
