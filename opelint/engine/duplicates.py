"""Finding rows that repeat an event at a position, without holding the log's ids."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from opelint.arrays import Ints
from opelint.engine.index import ABSENT, Index
from opelint.engine.local import Engine
from opelint.engine.streamer import Streamer
from opelint.facts.rows import FaultyRows
from opelint.inputs.hashing import combine
from opelint.inputs.ids import MISSING, id_text, optional_codes
from opelint.inputs.log import Log
from opelint.inputs.scan import ROW, Scan
from opelint.merging import Mergeable, merged_by

KEY = "key"
MAX_CONFIRMED = 1_000_000
"""Beyond this many, repeats are counted by their 64-bit hash alone."""


@dataclass
class Duplicates:
    repeats: FaultyRows = field(default_factory=FaultyRows)
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The confirmed repeats; an event's first row is not among them."""


@dataclass
class _Suspects(Mergeable):
    repeats: int
    rows: Ints = merged_by(lambda left, right: np.concatenate([left, right])[:MAX_CONFIRMED])
    """All rows that share a hash, those of one hash together."""


def find_duplicates(engine: Engine, log: Log) -> Duplicates:
    if "event_id" not in log.roles:
        return Duplicates()
    ids: dict[str, pl.Expr] = {
        role: log.column(role) for role in ("event_id", "position") if role in log.roles
    }
    coded = engine.recall(Scan(log.table, ids))
    key = pl.struct(c.alias(role) for role, c in coded.columns.items()).map_batches(
        _key, pl.Int64, is_elementwise=True
    )
    hashes = Scan(coded.table, {KEY: key})
    pieces = engine.shuffle(hashes, [KEY], engine.partitions_for(engine.height(log.table)))
    suspects = engine.run("Seeking duplicates", hashes, _suspects, [(piece,) for piece in pieces])
    if not suspects.repeats:
        return Duplicates()
    step = partial(_real_ids, wanted=Index.of(suspects.rows)[0])
    found = pl.concat(engine.fold("Confirming duplicates", Scan(log.table, ids), step) or [])
    found = found.sort(ROW).with_columns(repeat=~pl.struct(*ids).is_first_distinct())
    repeats = found["repeat"].to_numpy()
    faulty = FaultyRows.of(repeats, found[ROW].to_numpy(), lambda at: found["event_id"][at])
    if len(suspects.rows) == MAX_CONFIRMED:
        faulty.count = suspects.repeats
    return Duplicates(faulty, found[ROW].to_numpy()[repeats])


def _key(rows: pl.Series) -> pl.Series:
    codes = [optional_codes(column) for column in rows.struct.unnest()]
    return pl.Series(np.where(codes[0] == MISSING, MISSING, combine(codes, len(rows))))


def _suspects(_: Streamer, piece: pl.LazyFrame) -> _Suspects:
    keys = piece.select(KEY).collect()[KEY].to_numpy(writable=True)
    keys.sort()
    repeated = keys[1:][keys[1:] == keys[:-1]]
    repeated = repeated[repeated != MISSING]
    if not len(repeated):
        return _Suspects(0, repeated)
    rows = piece.filter(pl.col(KEY).is_in(pl.Series(repeated).implode())).collect()
    rows = rows.sort(pl.col(ROW).min().over(KEY), ROW).head(MAX_CONFIRMED)
    return _Suspects(len(repeated), rows[ROW].to_numpy())


def _real_ids(frame: pl.DataFrame, wanted: Index) -> list[pl.DataFrame]:
    frame = frame.filter(wanted.find(frame[ROW].to_numpy()) != ABSENT)
    return [frame.with_columns(id_text(column) for column in frame.drop(ROW))]
