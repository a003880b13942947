"""CSV and TSV. Every cell stays text, so that no id loses a digit or a leading zero.

polars parses the blocks. On its own it would not notice a row with too many cells, or a stray
quote, in columns that are not asked for; so each block is also parsed for one column more than
the header has.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from opelint.inputs.files import NOT_UTF8, File
from opelint.inputs.formats.header import Header, find_header
from opelint.inputs.formats.streaming import (
    Block,
    after_last_line,
    blocks,
    count_lines,
    lines_in,
    occurrences,
)
from opelint.inputs.frames import refuse_repeated_columns

FORMULA = r"'*[=+\-@\t\r]"
"""How a cell starts that is saved behind an apostrophe, lest a spreadsheet run it."""

_TOP_BYTES = 2**16
_QUOTED = rb'"(?:[^"]++|"")*+"'
_TOTALS = re.compile(rb"(grand )?(totals?|sum):?", re.IGNORECASE)


def reader_for(file: File, earlier: "Reader | None" = None) -> "Reader":
    """An `earlier` file's serves again if this one starts alike, which saves the guessing."""
    if earlier and next(file.chunks(), b"").removeprefix(codecs.BOM_UTF8).startswith(earlier.start):
        return earlier
    top, header = _top(file)
    columns = _names(header)
    refuse_repeated_columns(columns, file.name)
    lines = top.split(b"\n", header.last_line)[: header.last_line]
    own = b"\n".join(lines[header.first_line - 1 :]).removesuffix(b"\r")
    return Reader(header, columns, own, start=b"\n".join(lines) + b"\n")


def _top(file: File) -> tuple[bytes, Header]:
    """The first whole lines, and the header among them."""
    top = b""
    for block in blocks(file):
        top += block.data
        if len(top) >= _TOP_BYTES:
            break
    text = Block(file, top, 1, count_lines(top)).text()
    if "\0" in text.partition("\n")[0]:
        raise file.fault(NOT_UTF8)
    if header := find_header(text):
        return top, header
    raise file.fault("it has no header. Its first row must name the columns")


def _names(header: Header) -> list[str]:
    names = [re.sub(f"^'({FORMULA})", r"\1", cell).strip() for cell in header.cells]
    return [name or (f"column {place}" if place > 1 else "") for place, name in enumerate(names, 1)]


@dataclass(frozen=True)
class Reader:
    header: Header
    columns: list[str]
    header_line: bytes
    start: bytes
    """The file's bytes down to the end of the header."""

    @property
    def separator(self) -> bytes:
        return self.header.separator.encode()

    @property
    def is_padded(self) -> bool:
        """Whether it was typed as `a, b, c`, or lined up with spaces."""
        bare = re.sub(_QUOTED, b"q", self.header_line)
        return self.separator + b" " in bare or b" " + self.separator in bare

    def count(self, file: File) -> int:
        return max(lines_in(file) - self.header.last_line, 0)

    def blocks(self, file: File) -> Iterator[Block]:
        skip, record = self.header.last_line, "row, or unclosed quote,"
        block = None
        for block in blocks(file, self._cut, skip_lines=skip, record=record):
            yield block
        if block:
            self._check_last_row(block)

    def parse(self, columns: list[str], block: Block) -> pl.DataFrame:
        places = [self.columns.index(column) for column in columns]
        texts = [pl.col(str(place)) for place in places]
        if self.is_padded:
            texts = [text.str.strip_chars(" ").replace("", None) for text in texts]
        if b"'" in block.data:
            texts = [text.str.replace(f"^'({FORMULA})", "${1}") for text in texts]
        return self._rows(block, places).select(map(pl.Expr.alias, texts, columns))

    def _has_quoted_cells(self, data: bytes) -> bool:
        """If no cell starts with a quote, quotes are just text, as in 27" monitor."""
        if b'"' not in data:
            return False
        starts = (self.separator + b'"', b'\n"', *[b' "'] * self.is_padded)
        return data.startswith(b'"') or any(start in data for start in starts)

    def _cut(self, data: bytes) -> int:
        """After the last line end that is outside quotes."""
        end = after_last_line(data)
        quotes = occurrences(data[:end], b'"') if self._has_quoted_cells(data) else 0
        while quotes % 2:
            earlier = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
            quotes, end = quotes - data.count(b'"', earlier, end), earlier
        return end

    def _rows(self, block: Block, places: list[int]) -> pl.DataFrame:
        """The block's data rows, with columns named by their place."""
        data = block.data
        if self.is_padded and b'"' in data:
            data = re.sub(rb" *(%b) *" % _QUOTED, rb"\1", data)
        # More cells than bytes means blank lines, which would take far more memory once parsed.
        if block.lines * len(self.columns) <= len(data):
            cells = self._cells(block, data, places)
            if not self._may_hold_filler(cells):
                return cells
        return self._cells(block, self._without_filler(data), places)

    def _may_hold_filler(self, cells: pl.DataFrame) -> bool:
        is_blank = ((pl.first() < "!") & (pl.last() < "!")).fill_null(True)
        first, name = pl.first().fill_null(""), self.header.cells[0]
        is_header = (first == name) | (first == "\ufeff" + name)
        return bool(cells.select((is_blank | is_header | (first == "```")).any()).item())

    def _without_filler(self, data: bytes) -> bytes:
        """Without empty rows, a Markdown fence, or the headers of files joined end to end."""
        filler = rb'```|(?:[ \t%b]|"")*+' % self.separator
        if len(self.columns) > 1:
            filler += rb"|(?:\xef\xbb\xbf)?" + re.escape(self.header_line)
        kept = _QUOTED if self._has_quoted_cells(data) else b"(?!)"
        return re.sub(rb"(?m)^(?:%b)\r?(?:\n|\Z)|(%b)" % (filler, kept), rb"\1", data)

    def _cells(self, block: Block, data: bytes, places: list[int]) -> pl.DataFrame:
        width, is_quoted = len(self.columns), self._has_quoted_cells(data)
        scan = pl.scan_csv(
            # The first line keeps polars from guessing at the width, or at a compression.
            self.separator * width + b"\n" + data,
            has_header=False,
            separator=self.header.separator,
            quote_char='"' if is_quoted else None,
            schema={str(place): pl.String for place in range(width + 1)},
            truncate_ragged_lines=True,
        )
        try:
            cells = scan.select(map(str, sorted({0, *places, width}))).collect().slice(1)
        except pl.exceptions.PolarsError:
            self._check_rows(block)
            raise
        # Two stray quotes can swallow the rows between them, as if a cell held line breaks.
        spans_lines = is_quoted and cells.height < count_lines(data)
        if spans_lines or cells[str(width)].null_count() < cells.height:
            self._check_rows(block)
        return cells.drop(str(width))

    def _check_rows(self, block: Block) -> None:
        """Refuse the first row that is not strictly CSV. Too slow for blocks under no suspicion."""
        block.text()
        separator, width = re.escape(self.separator), len(self.columns)
        cell = rb"[^%b\n]*+" % separator
        if self._has_quoted_cells(block.data):
            plain = rb'[^"%b\n]*+' % separator
            cell = rb'(?: *%b *|(?!")%b(?:"%b"%b)*+)' % (_QUOTED, plain, plain, plain)
        more, end = rb"(?:%b%b)" % (separator, cell), rb"\r?(?:\n|\Z)"
        row = rb'%b%b{0,%d}(?:%b(?: *|""))*%b' % (cell, more, width - 1, separator, end)
        sound = re.match(rb"(?:%b)*+" % row, block.data)
        start = sound.end() if sound else 0
        if start == len(block.data):
            return
        if re.compile(cell + more + b"*" + end).match(block.data, start):
            problem = f"the row has more cells than the header's {width:,}"
            remedy = f"Put quotes around cells that hold {self.header.separator!r}"
            raise block.fault_at(start, f"{problem}. {remedy}")
        if re.compile(rb'[^\n]*\\"').match(block.data, start):
            problem = 'a quote is written as \\", as Spark does by default, and not as ""'
            remedy = """Write the file with .option("escape", '"'), or as Parquet"""
            raise block.fault_at(start, f"{problem}. {remedy}")
        remedy = 'Put a cell that holds quotes in quotes, and write its own as ""'
        raise block.fault_at(start, f"a quote is not closed. {remedy}")

    def _check_last_row(self, block: Block) -> None:
        data = block.data.rstrip(b"\r\n")
        start = data.rfind(b"\n") + 1
        cells = re.sub(_QUOTED, lambda cell: cell[0].replace(self.separator, b""), data[start:])
        texts = [cell.strip(b' \t"') for cell in cells.split(self.separator)]
        label = next(filter(None, texts), b"")
        if _TOTALS.fullmatch(label) and not all(texts) and data.count(label) == 1:
            raise block.fault_at(start, "this is a row of totals, not of data. Remove it")
        if label and b"\n" not in block.data and len(texts) < len(self.columns):
            raise block.fault_at(0, "the file ends in the middle of a row. It may be cut off")
