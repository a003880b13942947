"""Running independent jobs in processes, since a bandit's steps are too small for threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from opelint.errors import OpelintError
from opelint.progress import advance, watcher

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def run_all(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], processes: int | None, stage: str
) -> list[Outcome]:
    """The outcomes in the order of the jobs. Workers share the large arrays of `work`."""
    from joblib import Parallel, cpu_count, delayed

    # After Ctrl-C, joblib's tracker process frees what the workers shared. It need not say so.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    pool = Parallel(max(min(processes or cpu_count(), len(jobs)), 1), return_as="generator")
    outcomes = []
    try:
        for outcome in pool(delayed(_alone)(work, job) for job in jobs):
            outcomes.append(outcome)
            advance(stage, len(outcomes), len(jobs))
    except BrokenExecutor as error:
        raise OpelintError("a worker died, probably short of memory. Try fewer --jobs.") from error
    return outcomes


def _alone(work: Callable[[Job], Outcome], job: Job) -> Outcome:
    """A job's own threads would fight for the cores, and its progress for the bar."""
    token = watcher.set(None)
    try:
        with threadpool_limits(1):
            return work(job)
    finally:
        watcher.reset(token)
