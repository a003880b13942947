"""Excel workbooks. A sheet is read as the CSV it would make, so titles and totals fare alike."""

import csv
import io
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from opelint.inputs.files import File, gist, require
from opelint.inputs.formats import delimited_files
from opelint.inputs.table import Table
from opelint.words import quoted

_Rows = list[list[Any]]


def read(file: File) -> Table:
    if file.is_remote:
        raise file.fault("a workbook must be a local file. Download it first")
    sheets = _sheets(file, results=True)
    filled = [title for title, rows in sheets.items() if any(map(_is_filled, chain(*rows)))]
    if not filled:
        raise file.fault("it is empty")
    if len(filled) > 1:
        raise file.fault(f"the sheets {quoted(filled)} all hold data. Save the right one by itself")
    rows = sheets[filled[0]]
    for line, (written, cells) in enumerate(
        zip(_sheets(file, results=False)[filled[0]], rows, strict=True), 1
    ):
        if any(formula and cell is None for formula, cell in zip(written, cells, strict=True)):
            raise file.fault("a formula has no result. Open it in Excel, and save it", line)
    return delimited_files.read([replace(file, text=_as_csv(rows, file.decimal_mark))])[0]


def _sheets(file: File, results: bool) -> dict[str, _Rows]:
    """With each formula's saved result, or else with whether each cell is a formula."""
    openpyxl, sheets = require("openpyxl", "excel", file), {}
    try:
        # Its warnings are about styles and the like, which it would lose on saving.
        with warnings.catch_warnings(action="ignore"), Path(file.location).open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=results)
            with closing(book):
                for sheet in book.worksheets:
                    # Some writers state too small a range, beyond which rows would be lost.
                    sheet.reset_dimensions()
                    sheets[sheet.title] = [
                        [_result(cell) if results else cell.data_type == "f" for cell in row]
                        for row in sheet.rows
                    ]
    except Exception as error:
        # The archive, its XML and the cells each fail in their own way.
        raise file.fault(f"it is no sound workbook ({gist(error)}). Save it as CSV") from error
    return sheets


def _result(cell: Any) -> Any:
    """A formula that gives an empty text has a result all the same."""
    return "" if cell.value is None and cell.data_type == "str" else cell.value


def _is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def _as_csv(rows: _Rows, decimal_mark: str) -> bytes:
    columns = [_as_text(column, decimal_mark) for column in zip_longest(*rows)]
    text = io.StringIO()
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


def _as_text(column: Sequence[Any], decimal_mark: str) -> list[Any]:
    """Excel keeps a date as its midnight."""
    only_dates = all(cell.time() == time() for cell in column if isinstance(cell, datetime))

    def spelled(cell: Any) -> Any:
        if isinstance(cell, float):
            return str(cell).replace(".", decimal_mark)
        return cell.date() if only_dates and isinstance(cell, datetime) else cell

    return list(map(spelled, column))
