"""Writing files: whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from opelint.errors import OpelintError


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
    if path.exists() and not path.is_file():
        raise OpelintError(f"cannot write {path}: it is not a regular file. Use another name.")
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise OpelintError(f"cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
