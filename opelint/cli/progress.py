"""A progress bar on standard error, for runs long enough to need one."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opelint.progress import watcher
from opelint.render.escaping import printable

PATIENCE_SECONDS = 1.0
BAR_WIDTH = 30


class _Bar:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._shown = False

    def __call__(self, stage: str, done: float, total: float) -> None:
        if done >= total:
            self.clear()
        elif time.monotonic() - self._start > PATIENCE_SECONDS:
            self._draw(stage, done / total)

    def _draw(self, stage: str, share: float) -> None:
        from rich.console import Console
        from rich.progress_bar import ProgressBar

        self.clear()
        console = Console(stderr=True, highlight=False)
        console.print(f"{printable(stage)[:40]} {share:4.0%} ", end="", markup=False)
        console.print(ProgressBar(total=1, completed=share, width=BAR_WIDTH), end="")
        self._shown = True

    def clear(self) -> None:
        if self._shown:
            print("\r\x1b[2K", end="", file=sys.stderr, flush=True)
            self._shown = False


@contextmanager
def progress_bar() -> Iterator[None]:
    bar = _Bar()
    token = watcher.set(bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        bar.clear()
        watcher.reset(token)
