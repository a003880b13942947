"""Finding the separator and the header in the first lines of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

SEPARATORS = "\t;,|"
"""In the order that breaks a tie."""
SAMPLE_ROWS = 60
"""Half of them must lie below any titles."""

_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,:/ TZeE+-]*")


@dataclass(frozen=True)
class Header:
    separator: str
    cells: tuple[str, ...]
    """As typed, up to the last column that has a name or data."""
    first_line: int
    last_line: int
    """From 1. They differ if a name holds a line break."""
    fit: float
    """The share of the rows below that are as wide as the header."""


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> set[int]:
        return {place for place, cell in enumerate(self.cells) if cell.strip()}


def find_header(text: str) -> Header | None:
    """The reading whose header looks most like names and is best borne out by the rows below."""
    readings = [_header(text, separator) for separator in SEPARATORS]
    tables = [header for header in readings if header and len(header.cells) > 1]
    return max(tables, key=_plausibility, default=_header(text, ",", one_column=True))


def _plausibility(header: Header) -> tuple[bool, bool, float, int]:
    names = "".join(header.cells)
    is_split_fully = not any(separator in names for separator in SEPARATORS)
    return header.fit > 0.5, is_split_fully, header.fit, -header.first_line


def _header(text: str, separator: str, *, one_column: bool = False) -> Header | None:
    """Titles, export details and group names above a header leave some column unnamed."""
    rows = _rows(text, separator) if one_column or separator in text else []
    if not rows:
        return None
    body = rows[len(rows) // 2 :]
    counts = Counter(place for row in body for place in row.filled)
    # The first column may be an index, which has data but no name.
    used = {place for place, count in counts.items() if place and count > len(body) / 2}

    def likeness(row: _Row) -> tuple[bool, bool, bool]:
        named = len(used & row.filled)
        has_values = any(_VALUE.fullmatch(cell.strip()) for cell in row.cells)
        return 2 * named >= len(used), not has_values, named == len(used)

    header = max(rows, key=likeness)
    below = [row for row in rows if row.first_line > header.first_line]
    width = len(header.cells)
    while not any(width - 1 in row.filled for row in (header, *below)):
        width -= 1
    as_wide = [width <= len(row.cells) and max(row.filled) < width for row in below]
    fit = sum(as_wide) / len(below) if below else float(len(rows) == 1)
    return Header(separator, tuple(header.cells[:width]), header.first_line, header.last_line, fit)


def _rows(text: str, separator: str) -> list[_Row]:
    """The first rows that are not empty."""
    reader = csv.reader(io.StringIO(text, newline="\n"), delimiter=separator, skipinitialspace=True)
    rows: list[_Row] = []
    line = 1
    # A cell that the csv module refuses only ends the sample.
    with suppress(csv.Error):
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(_Row(cells, line, reader.line_num))
            if len(rows) == SAMPLE_ROWS:
                break
            line = reader.line_num + 1
    return rows
