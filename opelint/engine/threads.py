"""opelint fills the cores with threads of its own, and keeps its libraries from adding more."""

import sys
from contextlib import AbstractContextManager
from functools import cache

import polars as pl
from threadpoolctl import ThreadpoolController

MAX_DEFAULT_THREADS = 8


def thread_count(wanted: int | None) -> int:
    return wanted or min(pl.thread_pool_size(), MAX_DEFAULT_THREADS)


def one_native_thread() -> AbstractContextManager[object]:
    """BLAS's and OpenMP's threads spin while they wait for a core, and change last digits."""
    limit: AbstractContextManager[object] = _libraries("sklearn" in sys.modules).limit(limits=1)
    return limit


@cache
def _libraries(with_scikit_learn: bool) -> ThreadpoolController:
    """Finding them is slow, so it is done again only once scikit-learn has brought OpenMP."""
    return ThreadpoolController()
