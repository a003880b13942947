"""A LazyFrame over batches that Python code reads."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Self

import polars as pl
from polars.io.plugins import register_io_source

from opelint.errors import OpelintError
from opelint.inputs.files import reading

Batches = Callable[[list[str]], Iterator[pl.DataFrame]]
"""Reads a file from its start, and gives these columns, in this order."""


def lazily(name: str, batches: Batches, schema: pl.Schema) -> pl.LazyFrame:
    def source(
        columns: list[str] | None, predicate: pl.Expr | None, most_rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        # Even a bare count of rows needs a column to count.
        wanted = schema.names() if columns is None else columns or schema.names()[:1]
        return _Relay(partial(_scan, name, batches, wanted, predicate, most_rows))

    return register_io_source(source, schema=schema, is_pure=True)


def _scan(
    name: str,
    batches: Batches,
    columns: list[str],
    predicate: pl.Expr | None,
    most_rows: int | None,
) -> Iterator[pl.DataFrame]:
    with reading(name):
        for batch in batches(columns):
            if most_rows is not None:
                batch = batch.head(most_rows)
                most_rows -= batch.height
            yield batch if predicate is None else batch.filter(predicate)
            if most_rows == 0:
                return


class _Relay:
    """An iterator whose generator lives on a thread of its own.

    On Ctrl-C, polars ends a stream in silence and drops its sources on the main thread. Were the
    generator cleaned up there, Python would raise the KeyboardInterrupt inside a finaliser and
    discard it, and half a log would pass for the whole.
    """

    def __init__(self, start: Callable[[], Iterator[pl.DataFrame]]) -> None:
        self._results: SimpleQueue[pl.DataFrame | BaseException] = SimpleQueue()
        self._taken: SimpleQueue[None] = SimpleQueue()
        arguments = (start, self._results, self._taken, weakref.ref(self))
        threading.Thread(target=_produce, args=arguments, daemon=False).start()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pl.DataFrame:
        result = self._results.get()
        if isinstance(result, BaseException):
            self._results.put(StopIteration())
            raise result
        self._taken.put(None)
        return result


def _produce(
    start: Callable[[], Iterator[pl.DataFrame]],
    results: SimpleQueue[pl.DataFrame | BaseException],
    taken: SimpleQueue[None],
    relay: weakref.ref[_Relay],
) -> None:
    try:
        for batch in start():
            results.put(batch)
            _wait_until_taken(taken, relay)
        results.put(StopIteration())
    except BaseException as error:
        # Tracebacks would keep generators and threads alive, for the main thread to clean up.
        error.__cause__ = error.__context__ = None
        results.put(error.with_traceback(None))


def _wait_until_taken(taken: SimpleQueue[None], relay: weakref.ref[_Relay]) -> None:
    while relay() is not None and threading.main_thread().is_alive():
        with suppress(Empty):
            return taken.get(timeout=0.05)
    raise OpelintError("reading was stopped.")
