"""The file formats, and telling which one a file is in."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from opelint.inputs.files import File, reading
from opelint.inputs.formats import (
    columnar,
    delimited_files,
    dsjson,
    jsonl,
    lakehouse,
    vw_text,
    workbook,
)
from opelint.inputs.table import Table

Reader = Callable[[Sequence[File]], list[Table]]
"""The files of one table, to a one-part table each, or one for a run of them."""


@dataclass(frozen=True)
class Format:
    name: str
    """Its value for --log-format."""
    title: str
    extensions: tuple[str, ...]
    looks: bytes
    """A pattern for how such a file starts. It chooses among the formats that its name allows."""
    read: Reader
    is_text: bool = True


def _one_by_one(read: Callable[[File], Table]) -> Reader:
    def read_all(files: Sequence[File]) -> list[Table]:
        tables = []
        for file in files:
            with reading(file.name):
                tables.append(read(file))
        return tables

    return read_all


_JSON = (".jsonl", ".ndjson", ".json")

# The more particular a format's looks, the earlier it stands.
FORMATS = (
    Format(
        "parquet",
        "Parquet",
        (".parquet", ".pq", ".parq"),
        b"PAR1",
        _one_by_one(columnar.read_parquet),
        is_text=False,
    ),
    Format(
        "arrow",
        "Arrow IPC",
        (".arrow", ".arrows", ".feather", ".ipc"),
        b"ARROW1|\xff{4}",
        _one_by_one(columnar.read_arrow),
        is_text=False,
    ),
    Format("dsjson", "DSJSON", (".dsjson", *_JSON), dsjson.LOOKS, dsjson.read),
    Format("jsonl", "JSON Lines", _JSON, rb"\s*(\{|\[\s*\{)", jsonl.read),
    Format("vw", "Vowpal Wabbit text", (".vw", ".ldf"), vw_text.LOOKS, vw_text.read),
    Format("csv", "CSV", (".csv",), b"", delimited_files.read),
    Format("tsv", "TSV", (".tsv", ".tab"), b"", delimited_files.read),
)
# These are told by their name or their folder, and never by their first bytes.
_WORKBOOK = Format(
    "xlsx", "Excel", (".xlsx", ".xlsm"), b"", _one_by_one(workbook.read), is_text=False
)
_TABLE_FORMATS = (
    Format("delta", "Delta Lake", (), b"", _one_by_one(lakehouse.read_delta), is_text=False),
    Format("iceberg", "Iceberg", (), b"", _one_by_one(lakehouse.read_iceberg), is_text=False),
)
# A workbook in a folder of logs is more often someone's analysis than a part of the log.
EXTENSIONS = frozenset(extension for known in FORMATS for extension in known.extensions)

_PICKLE = "it is a pickle, which can run code and is never loaded. Save it as Parquet"
_REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt"), _PICKLE),
    **dict.fromkeys((".xls", ".ods"), "of workbooks, only .xlsx is read. Save it as that"),
    **dict.fromkeys((".tar", ".tgz"), "it is an archive. Unpack it first"),
    **{
        f".{kind}": f".{kind} is not a format that opelint reads. Save it as Parquet"
        for kind in ("npy", "npz", "avro", "orc", "h5")
    },
}


def format_of(file: File, stated: str | None) -> Format:
    """The stated format; else the one that the file's first bytes and its extension point to."""
    if file.table_format:
        return next(known for known in _TABLE_FORMATS if known.title == file.table_format)
    if file.extension in _WORKBOOK.extensions:
        return _WORKBOOK
    if file.extension in _REFUSED:
        raise file.fault(_REFUSED[file.extension])
    allowed = [known for known in FORMATS if known.name == stated] or [
        known for known in FORMATS if file.extension in known.extensions
    ]
    if file.is_remote and len(allowed) == 1:
        return allowed[0]
    with reading(file.name):
        head = next(replace(file, encoding=None).chunks(), b"")
        if file.encoding and not any(re.match(f.looks, head) for f in FORMATS if not f.is_text):
            head = next(file.chunks(), b"")
    head = head.removeprefix(codecs.BOM_UTF8)
    if not head or head.isspace():
        raise file.fault("it is empty")
    if re.match(b"\x80[\x02-\x05]", head):
        raise file.fault(_PICKLE)
    binary = [known for known in FORMATS if not known.is_text and not stated]
    for known in (*binary, *(allowed or FORMATS)):
        if re.match(known.looks, head):
            return known
    if not allowed[-1].is_text:
        raise file.fault(
            f"it does not start as {allowed[-1].title} does. Check its format and name"
        )
    return allowed[-1]
