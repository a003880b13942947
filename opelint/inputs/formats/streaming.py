"""Reading a text file in blocks of whole records, in bounded memory."""

import codecs
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.files import NOT_UTF8, File

MAX_RECORD_BYTES = 32 * 2**20
MAX_THREADS = 6
"""A judgement: one thread reads the blocks for them all."""

Result = TypeVar("Result")
_Blocks = TypeVar("_Blocks")


@dataclass(frozen=True)
class Block:
    """Whole records of a text file."""

    file: File
    data: bytes
    first_line: int
    lines: int

    def fault_at(self, offset: int, problem: str) -> OpelintError:
        return self.file.fault(problem, self.first_line + self.data.count(b"\n", 0, offset))

    def text(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            raise self.fault_at(error.start, NOT_UTF8) from None


def after_last_line(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def blocks(
    file: File,
    cut: Callable[[bytes], int] = after_last_line,
    *,
    skip_lines: int = 0,
    record: str = "line",
) -> Iterator[Block]:
    """The file's text in blocks. `cut` gives the length of the whole records in some bytes."""
    pending, line = b"", 1
    for chunk in _with_newlines(file.chunks()):
        pending += chunk
        while line <= skip_lines and b"\n" in pending:
            pending, line = pending.partition(b"\n")[2], line + 1
        if len(pending) > MAX_RECORD_BYTES and not cut(pending[: MAX_RECORD_BYTES + 1]):
            limit = f"the limit of {MAX_RECORD_BYTES // 2**20} MiB"
            raise file.fault(f"the {record} that starts here is longer than {limit}", line)
        if line > skip_lines and (end := cut(pending)):
            data, pending = pending[:end], pending[end:]
            block = Block(file, data, line, count_lines(data))
            yield block
            line += block.lines
    if pending and line > skip_lines:
        yield Block(file, pending, line, count_lines(pending))


def _with_newlines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Without a byte-order mark, and with line feeds where lines end in a bare return."""
    first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    returns_only = b"\n" not in first and b"\r" in first[:-1]
    yield first.replace(b"\r", b"\n") if returns_only else first
    for chunk in chunks:
        yield chunk.replace(b"\r", b"\n") if returns_only else chunk


def each_block(parse: Callable[[_Blocks], Result], found: Iterator[_Blocks]) -> Iterator[Result]:
    """`map`, a few blocks at a time. The first goes alone, since a sample needs no more."""
    yield from map(parse, islice(found, 1))
    threads = min(pl.thread_pool_size(), MAX_THREADS)
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in found:
            running.append(pool.submit(parse, block))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def lines_in(file: File) -> int:
    lines, last = 0, b""
    for chunk in _with_newlines(file.chunks()):
        lines, last = lines + occurrences(chunk, b"\n"), chunk[-1:]
    return lines + count_lines(last.strip(b"\n"))


def count_lines(data: bytes) -> int:
    return occurrences(data, b"\n") + (data[-1:] not in b"\n")


def occurrences(data: bytes, byte: bytes) -> int:
    """`bytes.count`, several times faster and without holding the interpreter's lock."""
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))
