"""Files for the speed benchmarks, written a million rows at a time and kept for reuse."""

import os
import tempfile
from pathlib import Path

import polars as pl

FOLDER = Path(
    os.environ.get("OPELINT_BENCHMARK_DIR", Path(tempfile.gettempdir()) / "opelint-benchmarks")
)
CHUNK = 1_000_000


def cached(name, write):
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(scratch := path.with_suffix(".part"))
        scratch.replace(path)
    return path


def chunked(name, rows, make_chunk, extension="parquet", chunk_rows=CHUNK):
    """`make_chunk` takes a chunk's first row, its rows, and those of the whole file."""

    def write(path):
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            for first in range(0, rows, chunk_rows):
                part = make_chunk(first, min(chunk_rows, rows - first), rows)
                part.write_parquet(Path(folder) / f"{first:012}.parquet")
            sink = "ndjson" if extension == "dsjson" else extension
            getattr(pl.scan_parquet(folder), f"sink_{sink}")(path)

    return cached(f"{name}.{extension}", write)
