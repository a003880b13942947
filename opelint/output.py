"""Writing files: whole or not at all, and never over an input."""

import glob
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from opelint.errors import OpelintError

_TOKEN_BYTES = 4
_unfinished: set[Path] = set()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be a file."""
    existing = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.is_dir():
            raise OpelintError(f"{output} is a folder. Give the name of a file to write.")
        if output.exists() and any(output.samefile(path) for path in existing):
            raise OpelintError(f"{output} is an input and is never overwritten. Use another name.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces `path` if the block ends well."""
    with atomic_together([path]) as (scratch,), writing(path):
        yield scratch


@contextmanager
def atomic_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """`atomic` for files that belong together: a new one never stands beside an old one."""
    targets = [Path(os.path.realpath(path)) for path in paths]
    scratches = [
        target.with_name(f".{secrets.token_hex(_TOKEN_BYTES)}.{path.name}")
        for path, target in zip(paths, targets, strict=True)
    ]
    for path, target in zip(paths, targets, strict=True):
        with writing(path):
            if path.exists() and not path.is_file():
                raise OpelintError(
                    f"cannot write {path}: it is not a regular file. Use another name."
                )
            target.parent.mkdir(parents=True, exist_ok=True)
    _unfinished.update(scratches)
    try:
        yield scratches
        # Two renames are not one step. Stopped between them, we leave a file missing, not stale.
        for path, target in zip(paths[1:], targets[1:], strict=True):
            with writing(path):
                target.unlink(missing_ok=True)
        for path, scratch, target in zip(paths, scratches, targets, strict=True):
            with writing(path):
                scratch.replace(target)
    finally:
        _discard(scratches)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OpelintError(f"cannot write {path}: {error.strerror or error}.") from error


def discard_scratch_files() -> None:
    """Remove what a second interrupt kept this process from removing."""
    _discard(list(_unfinished))


def discard_leftovers(path: Path) -> None:
    """Remove the scratch files of a process that was killed as it wrote `path`."""
    pattern = f".{'[0-9a-f]' * 2 * _TOKEN_BYTES}.{glob.escape(path.name)}"
    _discard(Path(os.path.realpath(path)).parent.glob(pattern))


def _discard(scratches: Iterable[Path]) -> None:
    for scratch in scratches:
        with suppress(OSError):
            scratch.unlink()
        _unfinished.discard(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
