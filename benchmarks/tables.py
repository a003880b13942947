"""Arrays as tables. This needs only NumPy, so the rivals' environment can import it."""

import numpy as np


def long_form(arrays, keys, value):
    """A row for each cell of each policy's array, whose axes are the keys."""
    stacked = np.stack(list(arrays.values()))
    policy, *indices = np.indices(stacked.shape).reshape(stacked.ndim, -1)
    columns = dict(zip(keys, indices, strict=True))
    return {"policy": np.array(list(arrays))[policy], **columns, value: stacked.ravel()}
