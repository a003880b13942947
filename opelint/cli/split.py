"""`opelint split`"""

from pathlib import PurePath
from typing import Any

import opelint
from opelint.cli.command import Logs, command, emit
from opelint.options.prepare import SplitOptions
from opelint.render.escaping import printable
from opelint.words import count


@command(SplitOptions)
def split(logs: Logs, *, options: dict[str, Any]) -> None:
    """Part a log by time: derive candidates on the earlier rows, check them on the later.

    Equal timestamps and the rows of one event are never parted. Without --train and --test it
    writes NAME-train and NAME-test in the current folder.
    """
    name, _, extension = PurePath(logs).name.partition(".")
    name = "".join(letter for letter in name if letter not in "*?[]") or "log"
    extension = extension if extension in ("csv", "tsv") else "parquet"
    options = {part: f"{name}-{part}.{extension}" for part in ("train", "test")} | options
    parts = opelint.split(logs, **options)
    emit(f"{printable(options['train'])}: {count(parts.train_rows, 'row')}")
    emit(f"{printable(options['test'])}: {count(parts.test_rows, 'row')}, from {parts.test_start}")
