"""Output folders, whose files have fixed names that may also be a user's own."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from opelint.errors import OpelintError
from opelint.output import check_outputs
from opelint.words import listing


def check_folder(folder: Path, names: Sequence[str], mark: str, inputs: Iterable[Path]) -> None:
    """Only an earlier run of the same command, known by its `mark`, may be replaced."""
    if folder.exists() and not folder.is_dir():
        raise OpelintError(f"{folder} is a file. Name a folder.")
    check_outputs([folder / name for name in names], inputs)
    taken = [name for name in names if (folder / name).exists()]
    if taken and not (folder / mark).exists():
        raise OpelintError(
            f"{folder} holds {listing(taken)}, which this command did not write and would "
            "replace. Name another folder."
        )


def clear_folder(folder: Path, names: Sequence[str]) -> None:
    """So that an interruption cannot leave one run's files beside another's."""
    for path in (folder / name for name in names):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise OpelintError(f"cannot replace {path}: {error.strerror}.") from error
