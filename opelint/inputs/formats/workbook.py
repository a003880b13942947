"""Excel workbooks. A sheet is read as the CSV it would make, so titles and totals fare alike."""

import csv
import io
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from opelint.inputs.files import File, gist, require
from opelint.inputs.formats import delimited
from opelint.inputs.table import Table
from opelint.words import quoted


def read(file: File) -> Table:
    if file.is_remote:
        raise file.fault("a workbook must be a local file. Download it first")
    openpyxl = require("openpyxl", "excel", file)
    try:
        # Its warnings are about styles and the like, which it would lose on saving.
        with warnings.catch_warnings(action="ignore"), Path(file.location).open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(book):
                sheets = {sheet.title: _as_csv(sheet) for sheet in book.worksheets}
    except Exception as error:
        # The archive, its XML and the cells each fail in their own way.
        raise file.fault(f"it is no sound workbook ({gist(error)}). Save it as CSV") from error
    filled = [title for title, text in sheets.items() if text.strip(b',"\r\n ')]
    if not filled:
        raise file.fault("it is empty")
    if len(filled) > 1:
        raise file.fault(f"the sheets {quoted(filled)} all hold data. Save the right one by itself")
    return delimited.read(replace(file, text=sheets[filled[0]]))


def _as_csv(sheet: Any) -> bytes:
    # Some writers state too small a range, beyond which rows would be lost.
    sheet.reset_dimensions()
    rows = list(sheet.values)
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text).writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue().encode()
