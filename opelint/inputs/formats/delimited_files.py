"""CSV and TSV files as tables. Small files with one header are parsed together.

Each call of polars has a fixed cost, which would be nearly all the time for thousands of files.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.files import File, reading
from opelint.inputs.formats.delimited import Reader, reader_for
from opelint.inputs.formats.lazy import lazily
from opelint.inputs.formats.streaming import Block, count_lines, each_block
from opelint.inputs.table import Table, named

RUN_BYTES = 2**25
"""Files are one part up to this size, so that a cluster still has parts to share out."""
JOINED_BYTES = 2**21
MANY_FILES = 16
"""Fewer each stay a part of their own."""


def read(files: Sequence[File]) -> list[Table]:
    runs: list[_Run] = []
    size = 0.0
    for file in files:
        with reading(file.name):
            last = runs[-1] if runs and len(files) >= MANY_FILES else None
            reader = reader_for(file, last.reader if last else None)
            own_size = math.inf if file.is_remote else Path(file.location).stat().st_size
        if last and last.takes(file, reader) and size + own_size <= RUN_BYTES:
            last.files.append(file)
            size += own_size
        else:
            runs.append(_Run(reader, [file]))
            size = own_size
    return [run.table() for run in runs]


@dataclass
class _Run:
    reader: Reader
    files: list[File]

    def takes(self, file: File, reader: Reader) -> bool:
        return reader is self.reader and file.partition.keys() == self.files[0].partition.keys()

    def table(self) -> Table:
        names = [*self.reader.columns, *self.files[0].partition]
        schema = pl.Schema(dict.fromkeys(names, pl.String()))

        def rows_of(run: _Run) -> pl.LazyFrame:
            return lazily(run.files[0].name, run.batches, schema)

        return Table(
            self.files[0].name,
            (rows_of(self),),
            schema,
            seekable=False,
            files=tuple((file.name, rows_of(_Run(self.reader, [file]))) for file in self.files),
            counters=(self.count,),
        )

    def count(self) -> int:
        return sum(map(self.reader.count, self.files))

    def batches(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        return each_block(partial(self._batch, columns), self._neighbours())

    def _neighbours(self) -> Iterator[list[Block]]:
        """Blocks to parse as one. The first goes alone, since a sample needs no more."""
        found: list[Block] = []
        room = 0
        for file in self.files:
            with reading(file.name):
                for block in self.reader.blocks(file):
                    found.append(block)
                    room -= len(block.data)
                    if room <= 0:
                        yield found
                        found, room = [], JOINED_BYTES * (len(self.files) > 1)
        if found:
            yield found

    def _batch(self, columns: list[str], found: list[Block]) -> pl.DataFrame:
        stored = [name for name in columns if name in self.reader.columns]
        rows, heights = self._parse(stored or self.reader.columns[:1], found)
        for key in set(columns) - set(stored):
            values = pl.Series(key, [block.file.partition[key] for block in found], pl.String)
            rows = rows.with_columns(
                pl.lit(values).repeat_by(pl.Series(heights)).explode(empty_as_null=False)
            )
        return rows.select(map(named, columns))

    def _parse(self, columns: list[str], found: list[Block]) -> tuple[pl.DataFrame, list[int]]:
        """The rows, and how many of them each block has."""
        if len(found) > 1:
            texts = [block.data.rstrip(b"\r\n") + b"\n" for block in found]
            heights = list(map(count_lines, texts))
            joined = replace(found[0], data=b"".join(texts), lines=sum(heights))
            # Only a block on its own can tell where a fault is, or which lines were no rows.
            with suppress(OpelintError):
                if (rows := self.reader.parse(columns, joined)).height == joined.lines:
                    return rows, heights
        parts = [self.reader.parse(columns, block) for block in found]
        return pl.concat(parts), [part.height for part in parts]
