"""Delta Lake and Iceberg tables, whose metadata says which files and rows still count."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.files import File, gist, require
from opelint.inputs.frames import from_frame
from opelint.inputs.table import Table


def read_delta(file: File) -> Table:
    deltalake = require("deltalake", "delta", file)

    def scan(location: str) -> pl.LazyFrame:
        # Every pass must see the same version, even while the table is written to.
        return pl.scan_delta(location, version=deltalake.DeltaTable(location).version())

    return _read(file, scan, file.location)


def read_iceberg(file: File) -> Table:
    require("pyiceberg", "iceberg", file)
    if file.location.endswith(".metadata.json"):
        return _read(file, pl.scan_iceberg, file.location)
    newest = _newest_metadata(file)
    note = (
        f"{file.name} was read as of metadata/{newest.name}, its newest metadata file. "
        "If its catalog names another, give that file."
    )
    return replace(_read(file, pl.scan_iceberg, str(newest)), notes=(note,))


def _read(file: File, scan: Callable[[str], pl.LazyFrame], location: str) -> Table:
    try:
        return from_frame(scan(location), file.name, seekable=False)
    except (OpelintError, MemoryError):
        raise
    except Exception as error:
        # These libraries' exceptions have no common base, and may hold credentials.
        raise file.fault(f"{gist(error)}. Repair the table, or export it to Parquet") from None


def _newest_metadata(file: File) -> Path:
    found = [] if file.is_remote else list(Path(file.location).glob("metadata/*.metadata.json"))
    versions = {
        int(match[1]): path for path in found if (match := re.match(r"v?(\d+)[-.]", path.name))
    }
    # A version that occurs twice is left from a failed commit, or from a dropped table.
    if not found or len(versions) < len(found):
        raise file.fault(
            "only its catalog knows the current version of this Iceberg table. "
            "Give the metadata/*.metadata.json file that the catalog names"
        )
    return versions[max(versions)]
