"""A lazily read table, whatever file or frame it came from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs import numbers, times
from opelint.inputs.files import reading
from opelint.options.log import ReadOptions

SAMPLE_ROWS = 200
SAMPLE_PARTS = 8
"""The tops of so many parts, spread over the table, show its spellings."""


@dataclass(frozen=True)
class Table:
    """One or more files read as one table. It pickles, so that workers can read their parts."""

    name: str
    """What messages and reports call it: the path as the user gave it, or a word for a frame."""
    parts: tuple[pl.LazyFrame, ...]
    """The files, or runs of them, in order, with one schema and no empty rows."""
    schema: pl.Schema
    paths: tuple[Path, ...] = ()
    """The local files behind it, which no output may replace."""
    seekable: bool = True
    """Whether a slice of a part can be read without reading all that comes before it."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Records that are not decisions, counted by their plural description."""
    notes: tuple[str, ...] = ()
    """Sentences about the reading that every report must carry."""
    files: tuple[tuple[str, pl.LazyFrame], ...] = ()
    """Each file's name and rows, to find a damaged one."""
    counters: tuple[Callable[[], int], ...] = ()
    """For each file, a cheaper way to its height than reading it."""
    options: ReadOptions = field(default_factory=ReadOptions)
    made_up: tuple[str, ...] = ()
    """The columns that are computed, and not in the files."""
    unreadable: tuple[str, ...] = ()
    """Columns that are an error to read, and that a survey of all columns must pass over."""
    _date_orders: dict[str, str | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def height(self) -> int:
        """The number of rows, cheaply: empty ones may be counted."""
        with self.reading():
            if self.counters:
                return sum(count() for count in self.counters)
            return sum(map(count_rows, self.parts))

    def select(self, columns: Sequence[str]) -> list[pl.LazyFrame]:
        """Each part's data rows, with these columns as they are stored."""
        wanted = [named(column) for column in columns]
        return [part.select(wanted) for part in self.parts]

    def with_columns(self, columns: Mapping[str, pl.Expr]) -> "Table":
        """The same rows, with these columns changed or made up."""
        if not columns:
            return self
        added = [column.alias(name) for name, column in columns.items()]
        parts = tuple(part.with_columns(added) for part in self.parts)
        return replace(
            self,
            parts=parts,
            schema=parts[0].collect_schema(),
            files=tuple((name, rows.with_columns(added)) for name, rows in self.files),
            made_up=(*self.made_up, *(name for name in columns if name not in self.schema)),
        )

    def number(self, column: str) -> pl.Expr:
        """The column as Float64: null where it is empty, NaN where it is not a number."""
        if not numbers.is_text(self.schema[column]):
            return numbers.from_stored(named(column), self.schema[column]).alias(column)
        read = partial(
            numbers.from_text, mark=self._decimal_mark(column), place=self._place(column)
        )
        return named(column).cast(pl.String).map_batches(read, pl.Float64, is_elementwise=True)

    def time(self, column: str) -> pl.Expr:
        """The column as Int64 microseconds since 1970 in UTC; null where it is not a time."""
        values, dtype, unit = named(column), self.schema[column], self.options.time_unit
        if dtype in (pl.Datetime, pl.Date):
            return values.dt.epoch("us")
        if dtype == pl.Duration:
            return values.dt.total_microseconds()
        if not (dtype.is_numeric() or numbers.is_text(dtype)):
            return pl.when(values.is_null()).then(pl.lit(None, pl.Int64)).alias(column)
        sample = self.sample([column]).to_series()
        digits = None if unit else times.digits_format(sample, self._place(column))
        if dtype.is_numeric() and not digits:
            number = values.cast(pl.Int64 if dtype.is_integer() else pl.Float64, strict=False)
            return times.from_number(number, unit).alias(column)
        order, has_dates = self._date_order(column, sample), sample.str.contains(r"\d[-/:]\d").any()
        read = times.TimeReader(self._place(column), order, unit, digits, has_dates)
        return values.cast(pl.String).map_batches(read, pl.Int64, is_elementwise=True)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read this table into a message that names the file."""
        with reading(self.name):
            try:
                yield
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                # polars does not say which of several files it failed on.
                for name, rows in self.files if len(self.files) > 1 else ():
                    with reading(name):
                        rows.drop(self.unreadable).select(pl.all().hash().max()).collect()
                raise

    def _place(self, column: str) -> str:
        return f"column '{column}' of {self.name}"

    def sample(self, columns: Sequence[str]) -> pl.DataFrame:
        """The top of a few parts, as text."""
        wanted = [named(column).cast(pl.String) for column in columns]
        some = self.parts[:: -(-len(self.parts) // SAMPLE_PARTS)]
        with self.reading():
            return pl.concat(part.select(wanted).head(SAMPLE_ROWS).collect() for part in some)

    def _decimal_mark(self, column: str) -> str | None:
        if self.options.decimal_mark:
            return numbers.MARKS[self.options.decimal_mark]
        return self._decimal_marks.get(column)

    @cached_property
    def _decimal_marks(self) -> dict[str, str | None]:
        texts = [column for column, dtype in self.schema.items() if numbers.is_text(dtype)]
        return numbers.decimal_marks(self.sample([c for c in texts if c not in self.unreadable]))

    def date_order(self, column: str) -> str | None:
        """Whether day or month comes first, if the options or this column tell."""
        return (
            self._date_order(column, self.sample([column]).to_series())
            if numbers.is_text(self.schema[column])
            else self.options.date_order
        )

    def _date_order(self, column: str, sample: pl.Series) -> str | None:
        if self.options.date_order or not sample.str.contains(times.DAY_AND_MONTH).any():
            return self.options.date_order
        if column not in self._date_orders:
            with self.reading():
                text = pl.concat(self.select([column])).cast(pl.String)
                self._date_orders[column] = times.date_order(text)
        return self._date_orders[column]


def named(column: str) -> pl.Expr:
    """`pl.col`, for a user's name, which must not be taken for a pattern."""
    if column == "*" or (column.startswith("^") and column.endswith("$")):
        return pl.selectors.by_name(column).as_expr()
    return pl.col(column)


def refusing(column: str, dtype: pl.DataType, message: str) -> pl.Expr:
    """A column that stops only the run that uses it. Were it left out, its role would be lost."""
    return (
        pl.lit(0).map_batches(partial(_refuse, message), dtype, is_elementwise=True).alias(column)
    )


def _refuse(message: str, _: pl.Series) -> pl.Series:
    raise OpelintError(message)


def count_rows(part: pl.LazyFrame) -> int:
    return int(part.select(pl.len()).collect().item())
