"""opelint fills the cores with threads of its own, and keeps its libraries from adding more."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache, reduce
from typing import TypeVar

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from opelint.merging import merge

T = TypeVar("T")

MAX_DEFAULT_THREADS = 8
"""A judgement: each holds a batch in memory, and they share Python's one lock."""


def thread_count(wanted: int | None) -> int:
    return wanted or min(pl.thread_pool_size(), MAX_DEFAULT_THREADS)


def add_up(calls: Iterable[Callable[[], T]], threads: int | None) -> T | None:
    """Runs a few at a time. Sums are taken in order, so threads never change a digit."""
    # Freeing one large block teaches glibc to keep freed memory for the next batch's arrays,
    # which it would otherwise return to the system and fault in again, page by page.
    np.empty(30 * 2**20, dtype=np.uint8)
    total: T | None = None
    threads = thread_count(threads)
    if threads == 1:
        with one_native_thread():
            return reduce(merge, (call() for call in calls), total)
    running: deque[Future[T]] = deque()
    with one_native_thread(), ThreadPoolExecutor(threads) as pool:
        for call in calls:
            running.append(pool.submit(copy_context().run, call))
            if len(running) > threads:
                total = merge(total, running.popleft().result())
        return reduce(merge, (future.result() for future in running), total)


def one_native_thread() -> AbstractContextManager[object]:
    """BLAS's and OpenMP's threads spin while they wait for a core, and change last digits."""
    limit: AbstractContextManager[object] = _libraries("sklearn" in sys.modules).limit(limits=1)
    return limit


@cache
def _libraries(with_scikit_learn: bool) -> ThreadpoolController:
    """Finding them is slow, so it is done again only once scikit-learn has brought OpenMP."""
    return ThreadpoolController()
