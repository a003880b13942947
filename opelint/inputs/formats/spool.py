"""Parsed rows, kept on disk so that later passes need not parse them again."""

import io
import tempfile
import weakref
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Lock

import polars as pl

from opelint.inputs.files import writing_temporary

Place = tuple[int, int]
"""Where a frame starts in the file, and its length in bytes."""


class Spool:
    """Its file has no name, so the system removes it however the process ends."""

    def __init__(self) -> None:
        with _writing():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def add(self, rows: pl.DataFrame) -> Place:
        with self._lock, _writing():
            start = self._file.seek(0, io.SEEK_END)
            rows.write_ipc(self._file)
            return start, self._file.seek(0, io.SEEK_END) - start

    def read(self, place: Place, columns: list[str]) -> pl.DataFrame:
        with self._lock:
            self._file.seek(place[0])
            data = self._file.read(place[1])
        return pl.scan_ipc(data).select(columns).collect()


def _writing() -> AbstractContextManager[None]:
    return writing_temporary(Path(tempfile.gettempdir()))
