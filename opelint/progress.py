"""Progress reports from long work to whoever is watching; nobody is, by default."""

from collections.abc import Callable
from contextvars import ContextVar

Watcher = Callable[[str, float, float], None]

watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def advance(stage: str, done: float, total: float) -> None:
    if watch := watcher.get():
        watch(stage, done, total)
