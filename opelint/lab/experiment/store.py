"""Finished runs on disk, each under a fingerprint of all that decides its outcome."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError  # noqa: N812

import numpy as np
import polars as pl
from numpy.typing import NDArray

from opelint.lab.bandits.config import BanditConfig
from opelint.lab.folders import clear_folder
from opelint.output import atomic
from opelint.version import __version__

FORMAT = 1
"""Raise it whenever the same data, bandit and seed would store something else."""
DIGITS = 32

Arrays = dict[str, NDArray[Any]]


def fingerprint(*facts: Any) -> str:
    digest = hashlib.sha256()
    for fact in facts:
        if isinstance(fact, np.ndarray):
            digest.update(f"{fact.dtype}{fact.shape}".encode())
            digest.update(np.ascontiguousarray(fact).data)
        else:
            digest.update(json.dumps(fact, sort_keys=True).encode() + b"\n")
    return digest.hexdigest()[:DIGITS]


def discard_unfinished(folder: Path) -> None:
    """Remove the scratch files of workers that were killed."""
    clear_folder(folder, [path.name for path in folder.glob(f".*.{'[0-9a-f]' * DIGITS}.*")])


@dataclass(frozen=True)
class Run:
    """One bandit with one seed."""

    config: BanditConfig
    seed: int
    stem: Path

    @classmethod
    def within(cls, folder: Path, data: str, config: BanditConfig, seed: int) -> "Run":
        """The bandit's name is left out, so that renaming it costs no work."""
        versions = FORMAT, __version__, np.__version__
        return cls(config, seed, folder / fingerprint(versions, data, config.to_dict(), seed))

    @property
    def choices(self) -> Path:
        return self.stem.with_suffix(".parquet")

    def save(self, arrays: Arrays) -> None:
        """The last step of a run, which marks it as finished."""
        with atomic(self.stem.with_suffix(".npz")) as scratch:
            np.savez_compressed(scratch, allow_pickle=False, **arrays)

    def load(self) -> Arrays:
        with self.stem.with_suffix(".npz").open("rb") as file:
            return dict(np.load(file, allow_pickle=False))

    def is_finished(self) -> bool:
        """A run whose files are missing or damaged is simply done again."""
        try:
            self.load()
            pl.scan_parquet(self.choices, glob=False).collect_schema()
        except (OSError, ValueError, EOFError, BadZipFile, ZlibError, pl.exceptions.PolarsError):
            return False
        return True
