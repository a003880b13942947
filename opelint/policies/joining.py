"""Running a step over the log with its keyed tables beside it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

import polars as pl

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.cells import Cells
from opelint.engine.local import Engine
from opelint.engine.streamer import Streamer
from opelint.errors import OpelintError
from opelint.inputs.keyed import BY_ROW, KeyedTable, Layout, log_columns
from opelint.inputs.log import Log
from opelint.inputs.scan import ROW, Scan
from opelint.merging import Mergeable
from opelint.policies.audit import Audit, audit_policies, audit_predictions, with_spelled_keys
from opelint.policies.lookup import Lookup
from opelint.policies.numbering import number_rows
from opelint.policies.ranking import MAX_ENTRIES

T = TypeVar("T")

ROW_COST = 8
"""The memory of a held row or entry, against that of a bare key. Tuned on `benchmarks/speed.py`."""
POLICIES_PER_ROW = 4
"""So many columns of a wide table take about the memory of its keys."""


class _UnevenListsError(OpelintError):
    """Holds a batch's number of the row, which only the log can turn into the file's."""


@dataclass
class Tables(Mergeable):
    """Keyed tables in memory, and what their audit found."""

    policies: list[Lookup] = field(default_factory=list)
    audits: dict[str, Audit] = field(default_factory=dict)
    on_unseen: dict[str, Floats] = field(default_factory=dict)
    """Per policy and context, the probability of the most wanted actions that the log lacks."""
    predictions: Lookup | None = None
    logger: Lookup | None = None


@dataclass
class Joined(Mergeable, Generic[T]):
    result: T | None
    audits: dict[str, Audit]


@dataclass(frozen=True)
class _Job(Generic[T]):
    """Everything that a task needs, and nothing that would bring the log's rows along."""

    step: Callable[[Batch, Tables], T]
    missing_reward: float | None
    cells: Cells
    shared: Tables
    partitioned: Sequence[Layout]
    inline: Sequence[tuple[Layout, Sequence[pl.Expr]]]
    together: str | None


def fold_joined(
    engine: Engine,
    stage: str,
    log: Log,
    cells: Cells,
    tables: Sequence[KeyedTable],
    extra: Mapping[str, pl.Expr],
    step: Callable[[Batch, Tables], T],
    whole_events: bool = False,
) -> Joined[T]:
    """The sum of `step` over the log's batches.

    Tables that fit in memory go whole to every task. Larger ones are regrouped by the hash of
    their event key, as the log then is, and each task holds one partition.
    """
    scan = engine.recall(log.scan(["served_action"], log_columns(tables) | dict(extra)))
    stored = [(table.layout, table.scan) for table in tables if table.scan]
    whole_events = whole_events and "event_id" in log.roles
    key, large, partitions = _partitioning(stored, engine, whole_events)
    if is_shuffled := bool(large or whole_events):
        partitions = max(partitions, engine.partitions_for(ROW_COST * engine.height(log.table)))
    shared = Tables()
    for layout, rows in stored:
        if not any(rows is other for _, other in large):
            shared += _load(layout, rows.collect(), cells)
    inline = [(table.layout, table.inline) for table in tables if not table.scan]
    job = _Job(
        step,
        log.missing_reward,
        cells,
        shared,
        [layout for layout, _ in large],
        inline,
        together="event_id" if whole_events else None,
    )
    sides = [engine.shuffle(rows, [f"key:{key}"], partitions) for _, rows in large]
    pieces = engine.shuffle(scan, [key], partitions) if is_shuffled else engine.pieces(scan)
    try:
        joined = engine.run(
            stage, scan, partial(_task, job=job), list(zip(pieces, *sides, strict=True))
        )
    except _UnevenListsError as error:
        raise OpelintError(
            f"{log.name}: in row {log.file_row(error.args[0]):,} the lists of available actions "
            "and of their probabilities differ in length. Give one probability per action."
        ) from None
    joined += Joined(None, shared.audits)
    for table in tables:
        if table.layout.role == "policies":
            joined.audits |= with_spelled_keys(joined.audits, table)
    return joined


def _partitioning(
    stored: Sequence[tuple[Layout, Scan]], engine: Engine, whole_events: bool
) -> tuple[str, list[tuple[Layout, Scan]], int]:
    """The key to partition by, the tables that it partitions, and into how many pieces."""
    best: tuple[str, list[tuple[Layout, Scan]], int] = ("event_id", [], 1)
    for alias in ("event_id", "cluster") if whole_events else (ROW, "event_id", "cluster"):
        keyed = [item for item in stored if item[0].keyed_by(alias)]
        size = sum(
            engine.height(rows.table)
            * (1 if layout.stacked else math.ceil(len(layout.names) / POLICIES_PER_ROW))
            for layout, rows in keyed
        )
        if (partitions := engine.partitions_for(ROW_COST * size)) > best[2]:
            best = (alias, keyed, partitions)
    return best


def _task(streamer: Streamer, piece: pl.LazyFrame, *sides: pl.LazyFrame, job: _Job[T]) -> Joined[T]:
    own = Tables()
    for layout, side in zip(job.partitioned, sides, strict=True):
        own += _load(layout, side.collect(), job.cells)
    tables = job.shared + own
    for lookup in (
        each for each in tables.policies if each.layout.choose and each.layout.per_event
    ):
        items = len(lookup.entry_context) // max(len(lookup.contexts), 1) + 1
        streamer = replace(streamer, batch_rows=min(streamer.batch_rows, MAX_ENTRIES // items + 1))
    step = partial(_step, job=job, tables=tables)
    if job.together:
        result = streamer.fold_together(piece, step, job.together)
    else:
        result = streamer.fold(piece, step)
    return Joined[T](None, own.audits) + (result or Joined(None, {}))


def _step(frame: pl.DataFrame, job: _Job[T], tables: Tables) -> Joined[T]:
    own = Tables()
    for layout, columns in job.inline:
        own += _load(layout, _inline_rows(frame, columns), job.cells)
    return Joined(job.step(Batch(frame, job.missing_reward), tables + own), own.audits)


def _inline_rows(frame: pl.DataFrame, columns: Sequence[pl.Expr]) -> pl.DataFrame:
    rows = frame.select(ROW, pl.col(ROW).alias(BY_ROW.own), *columns)
    lists = [name for name, dtype in rows.schema.items() if dtype.is_nested()]
    if not lists:
        return rows
    first, second = (pl.col(name).list.len().fill_null(0) for name in lists)
    uneven = rows.filter(first != second)
    if uneven.height:
        raise _UnevenListsError(uneven[ROW][0])
    return rows.filter(first > 0).explode(lists)


def _load(layout: Layout, frame: pl.DataFrame, cells: Cells) -> Tables:
    tables = Tables()
    for rows in number_rows(layout, frame):
        lookup = Lookup(rows)
        if layout.role == "predictions":
            audit_predictions(rows)
            return Tables(predictions=lookup)
        if layout.role == "logger":
            return Tables(logger=lookup)
        tables.policies.append(lookup)
        for name, audit, on_unseen in audit_policies(rows, lookup, cells):
            tables.audits[name] = audit
            if on_unseen is not None:
                tables.on_unseen[name] = on_unseen
    return tables
