"""A lazily read table, whatever file or frame it came from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from opelint.errors import OpelintError


@dataclass(frozen=True)
class Table:
    """One or more files read as one table. It pickles, so that workers can read their parts."""

    name: str
    """What messages and reports call it: the path as the user gave it, or a word for a frame."""
    parts: tuple[pl.LazyFrame, ...]
    """The files in order, with one schema."""
    schema: pl.Schema
    paths: tuple[Path, ...] = ()
    """The local files behind it, which no output may replace."""
    seekable: bool = True
    """Whether a slice of a part can be read without reading all that comes before it."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Records that are not decisions, counted by their plural description."""
    notes: tuple[str, ...] = ()
    """Sentences about the reading that every report must carry."""

    @cached_property
    def height(self) -> int:
        """The number of rows, cheaply: empty ones may be counted."""
        with self.reading():
            return sum(int(part.select(pl.len()).collect().item()) for part in self.parts)

    def select(self, columns: Sequence[str]) -> list[pl.LazyFrame]:
        """Each part's data rows, with these columns as they are stored."""
        return [part.select(pl.selectors.by_name(columns)) for part in self.parts]

    def number(self, column: str) -> pl.Expr:
        """The column as Float64: null where it is empty, NaN where it is not a number."""
        values = named(column)
        return pl.when(values.is_not_null()).then(
            values.cast(pl.Float64, strict=False).fill_null(float("nan"))
        )

    def time(self, column: str) -> pl.Expr:
        """The column as Int64 microseconds since 1970 in UTC; null where it is not a time."""
        values = named(column)
        if self.schema[column] == pl.String:
            values = values.str.to_datetime(time_zone="UTC", strict=False)
        return values.dt.epoch("us")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read this table into a message that names it."""
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise OpelintError(f"cannot read {self.name}: {error}") from error


def named(column: str) -> pl.Expr:
    """`pl.col`, for a user's name, which must not be taken for a pattern."""
    return pl.col(column)
