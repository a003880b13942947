"""Parquet and Arrow IPC."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from opelint.inputs.files import File
from opelint.inputs.formats.lazy import lazily
from opelint.inputs.frames import from_frame
from opelint.inputs.table import Table, named

Scan = Callable[..., pl.LazyFrame]


def read_parquet(file: File) -> Table:
    return _read(file, pl.scan_parquet, b"PAR1")


def read_arrow(file: File) -> Table:
    if file.is_remote or next(file.chunks()).startswith(b"ARROW1"):
        return _read(file, pl.scan_ipc, b"ARROW1")
    with _stream(file) as reader:
        schema = pl.DataFrame(reader.schema.empty_table()).schema
    frame = lazily(file.name, partial(_stream_batches, file), schema)
    return from_frame(frame, file.name, seekable=False)


def _read(file: File, scan: Scan, last_bytes: bytes) -> Table:
    scan = partial(scan, glob=False, hive_partitioning=False)
    if file.codec:
        with _unpacked(file) as path:
            schema = scan(path).collect_schema()
        frame = lazily(file.name, partial(_unpacked_batches, file, scan), schema)
        return from_frame(frame, file.name, seekable=False)
    if not file.is_remote:
        with file.open() as stream:
            stream.seek(-len(last_bytes), 2)
            if stream.read() != last_bytes:
                raise file.fault("its end is missing, so it was cut off or is still being written")
    return from_frame(scan(file.location), file.name)


@contextmanager
def _unpacked(file: File) -> Iterator[Path]:
    """These formats are read from their end, which a compressed stream cannot do."""
    with tempfile.TemporaryDirectory(prefix="opelint-") as folder:
        path = Path(folder, "unpacked")
        with file.open() as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        yield path


def _unpacked_batches(file: File, scan: Scan, columns: list[str]) -> Iterator[pl.DataFrame]:
    with _unpacked(file) as path:
        yield from scan(path).select(map(named, columns)).collect_batches()


@contextmanager
def _stream(file: File) -> Iterator[Any]:
    import pyarrow as pa

    with file.open() as stream:
        try:
            yield pa.ipc.open_stream(stream)
        except (pa.ArrowException, OSError) as error:
            raise file.fault(f"it is cut off or damaged ({error})") from error


def _stream_batches(file: File, columns: list[str]) -> Iterator[pl.DataFrame]:
    with _stream(file) as reader:
        for batch in reader:
            wanted = batch.select(columns)
            wanted.validate(full=True)
            yield pl.DataFrame({name: pl.Series(wanted[name]) for name in columns})
