"""Noticing that a file changed between two passes over it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from opelint.errors import OpelintError
from opelint.inputs.sources import Source


@contextmanager
def unchanged(*sources: Source) -> Iterator[Callable[[Iterable[Path]], None]]:
    """Fail if a local file among `sources` changes. Yields a function that watches more files."""
    stamps: dict[Path, tuple[int, ...]] = {}

    def watch(paths: Iterable[Path]) -> None:
        stamps.update({path: now for path in paths if path not in stamps and (now := _stamp(path))})

    def verify() -> None:
        for path, before in stamps.items():
            if _stamp(path) != before:
                raise changed(str(path))

    for source in sources:
        given = source if isinstance(source, list | tuple) else [source]
        watch(Path(one) for one in given if isinstance(one, str | os.PathLike))
    try:
        yield watch
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        # A changed file makes readers fail, or panic, in ways that hide the cause.
        verify()
        raise
    verify()


def changed(name: str) -> OpelintError:
    return OpelintError(f"{name} changed while it was being read. Use a finished file, or a copy.")


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return (found.st_ino, found.st_size, found.st_mtime_ns) if stat.S_ISREG(found.st_mode) else None
