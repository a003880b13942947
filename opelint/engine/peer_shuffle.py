"""A shuffle as a Dask graph in which workers send rows straight to each other.

Dask shuffles only pandas frames, which would change our types. So the rows travel as parcels of
Arrow bytes, one from each piece to each partition, and pandas sees only the parcels.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa

from opelint.engine.local import PARTITION, with_hash_partition

PIECE = "piece"
PARCEL = "parcel"


@dataclass(frozen=True)
class Shuffle:
    graph: dict[Any, Any]
    partitions: list[tuple[str, int]]
    """The keys of the results, in order."""
    done: str
    """The key of a small result that is ready once every partition is."""


@dataclass(frozen=True)
class _Source:
    number: int
    rows: pl.LazyFrame
    keys: Sequence[str]
    partitions: int
    token: str = field(default_factory=lambda: uuid4().hex)

    def __dask_tokenize__(self) -> str:
        """Named by their content, two runs would share tasks even if the files had changed."""
        return self.token


def plan_shuffle(pieces: Sequence[pl.LazyFrame], keys: Sequence[str], partitions: int) -> Shuffle:
    sources = [_Source(number, rows, keys, partitions) for number, rows in enumerate(pieces)]
    parcels = dd.from_map(_pack, sources, meta=_parcels(0, {}), enforce_metadata=False)
    # Divisions send partition i to place i, where `shuffle` would hash its number again.
    delivered = parcels.set_index(
        PARTITION, divisions=list(range(partitions + 1)), shuffle_method="p2p"
    ).optimize()
    graph, token = dict(delivered.__dask_graph__()), uuid4().hex
    results = [(f"partition-{token}", part) for part in range(partitions)]
    heights = [(f"height-{token}", part) for part in range(partitions)]
    for key, result, height in zip(delivered.__dask_keys__(), results, heights, strict=True):
        graph[result] = (_unpack, key)
        # Waiting on the partitions themselves would gather them on one worker.
        graph[height] = (len, result)
    done = f"shuffled-{token}"
    graph[done] = (sum, heights)
    return Shuffle(graph, results, done)


def is_shuffle_failure(error: BaseException | None) -> bool:
    """Dask exports no class for these: it raises private ones, or a plain RuntimeError."""
    return type(error).__module__.startswith("distributed.shuffle") or (
        isinstance(error, RuntimeError) and str(error).startswith("P2P ")
    )


def _pack(source: _Source) -> pd.DataFrame:
    frame = with_hash_partition(source.rows, source.keys, source.partitions).collect()
    groups = frame.partition_by(PARTITION, as_dict=True, include_key=False)
    parts = {part: rows for (part,), rows in groups.items()}
    if source.number == 0:
        # A partition without rows still needs the schema.
        parts = dict.fromkeys(range(source.partitions), frame.drop(PARTITION).clear()) | parts
    return _parcels(source.number, parts)


def _parcels(piece: int, parts: Mapping[int, pl.DataFrame]) -> pd.DataFrame:
    # In the newest format, each parcel of lists of text would carry the text of the whole piece.
    oldest = pl.CompatLevel.oldest()
    parcels = [
        rows.write_ipc_stream(None, compat_level=oldest).getvalue() for rows in parts.values()
    ]
    return pd.DataFrame(
        {
            PARTITION: pd.Series(list(parts), dtype="int64"),
            PIECE: pd.Series([piece] * len(parts), dtype="int64"),
            # Dask takes plain objects for text, and Arrow's plain binary ends at 2 GB.
            PARCEL: pd.Series(parcels, dtype=pd.ArrowDtype(pa.large_binary())),
        }
    )


def _unpack(parcels: pd.DataFrame) -> pl.DataFrame:
    # Dask promises no order, and sums repeat only in that of the log.
    in_order = parcels.sort_values(PIECE)[PARCEL]
    return pl.concat(pl.read_ipc_stream(io.BytesIO(parcel)) for parcel in in_order)
