"""What the Vowpal Wabbit formats share: records that become rows, or are counted and left out."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from opelint.inputs.files import File, reading
from opelint.inputs.formats.lazy import lazily
from opelint.inputs.formats.spool import Place, Spool
from opelint.inputs.table import Table
from opelint.words import listing

Records = Callable[[File], Iterator[pl.DataFrame]]
"""Parses a file into the log's columns and `left_out`, which is null for a decision."""


@dataclass
class Survey:
    """What one pass over all files finds."""

    records: Records
    files: list["_Decisions"] = field(default_factory=list)
    schema: pl.Schema = field(default_factory=pl.Schema)
    filled: Counter[str] = field(default_factory=Counter)
    """How many decisions have a value in each column."""
    actions: set[int] = field(default_factory=set)
    """Only numbered ones: those named by their features may be new in every event."""
    spool: Spool = field(default_factory=Spool)

    def read(self, files: Sequence[File]) -> "Survey":
        for file in files:
            self.files.append(_Decisions(file, self.records, self.spool))
            with reading(file.name):
                for batch in self.records(file):
                    self._add(batch, self.files[-1])
        if not self.filled["action"]:
            reasons = sum((found.left_out for found in self.files), Counter())
            only = f", only {listing(sorted(reasons))}" if reasons else ""
            raise files[0].fault(f"as a Vowpal Wabbit log it holds no decisions{only}")
        return self

    def _add(self, batch: pl.DataFrame, found: "_Decisions") -> None:
        rows = _decisions(batch)
        found.left_out.update(dict(batch["left_out"].drop_nulls().value_counts().rows()))
        found.height += rows.height
        self.schema = rows.schema
        self.filled.update(rows.count().row(0, named=True))
        if rows["action"].dtype.is_integer():
            listed = rows["available_actions"].explode().drop_nulls()
            self.actions.update(rows["action"].unique(), listed.unique())
        found.kept.append(self.spool.add(rows))

    def tables(self, columns: Mapping[str, pl.Expr], notes: tuple[str, ...] = ()) -> list[Table]:
        tables = []
        for found in self.files:
            frame = lazily(found.file.name, found.batches, self.schema).select(**columns)
            table = Table(
                found.file.name,
                (frame,),
                frame.collect_schema(),
                seekable=False,
                left_out=dict(sorted(found.left_out.items())),
                notes=notes,
                counters=(partial(int, found.height),),
            )
            tables.append(table)
        return tables

    def columns(self) -> dict[str, pl.Expr]:
        """Those that hold a value somewhere; a log always has a reward."""
        return {name: pl.col(name) for name in self.schema if self.filled[name] or name == "reward"}


@dataclass
class _Decisions:
    file: File
    records: Records
    spool: Spool | None
    kept: list[Place] = field(default_factory=list)
    height: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def batches(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        if self.spool:
            return (self.spool.read(place, columns) for place in self.kept)
        return (_decisions(records).select(columns) for records in self.records(self.file))

    def __getstate__(self) -> dict[str, Any]:
        """Workers read the file for themselves."""
        return self.__dict__ | {"spool": None, "kept": []}


def _decisions(records: pl.DataFrame) -> pl.DataFrame:
    return records.filter(pl.col("left_out").is_null()).drop("left_out")


def first_fault(records: pl.DataFrame, faults: Mapping[str, pl.Expr]) -> tuple[int, str] | None:
    """The first row for which one of these conditions holds, and that condition's message."""
    problem = pl.coalesce(pl.when(holds).then(pl.lit(text)) for text, holds in faults.items())
    found = records.select(problem.alias("problem")).with_row_index().drop_nulls()
    return found.row(0) if found.height else None
