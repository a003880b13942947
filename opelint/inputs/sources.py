"""Opening whatever the user hands over as a `Table`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from opelint.errors import OpelintError
from opelint.inputs.combining import combine, with_partition
from opelint.inputs.files import reading, without_credentials
from opelint.inputs.formats import format_of
from opelint.inputs.frames import from_memory
from opelint.inputs.listing import list_files
from opelint.inputs.lists import with_lists
from opelint.inputs.numbers import MARKS
from opelint.inputs.table import Table
from opelint.options.log import ReadOptions
from opelint.words import listing

Source = Any
"""A path, folder, glob or URL, a list of them, or a polars, pandas or Arrow table."""


def open_table(source: Source, options: ReadOptions, *, what: str, is_log: bool = False) -> Table:
    """`what` names a table that has no path; `--log-format` and `--encoding` need `is_log`."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise OpelintError(f"{what} is an empty list. Give at least one file or table.")
    if all(isinstance(one, str | os.PathLike) for one in sources):
        paths = [os.fsdecode(one) for one in sources]
        table = _open_files(paths, options, is_log)
    elif len(sources) == 1:
        table = from_memory(sources[0], what)
    else:
        frames = [from_memory(one, f"part {n} of {what}") for n, one in enumerate(sources, 1)]
        table = combine(frames, what)
    # A command's other options may hold whole tables, which must not travel with this one.
    own = {name: getattr(options, name) for name in ReadOptions.__dataclass_fields__}
    table = replace(table, options=ReadOptions(**own))
    return with_lists(table, options) if is_log else table


def _open_files(sources: list[str], options: ReadOptions, is_log: bool) -> Table:
    # Other tables come from other programs, and a wrong single-byte encoding raises no error.
    stated_format, encoding = (options.log_format, options.encoding) if is_log else (None, None)
    mark = MARKS[options.decimal_mark] if options.decimal_mark else "."
    name = listing(map(without_credentials, sources), most=2)
    found = list_files(sources)
    formats = [format_of(replace(file, encoding=encoding), stated_format) for file in found.files]
    for file, other in zip(found.files, formats, strict=True):
        if other.read != formats[0].read:
            raise OpelintError(
                f"{file.name} is {other.title} but {found.files[0].name} is {formats[0].title}. "
                "The files of one table need one format: choose them with a glob."
            )
    with reading(name):
        encoding = encoding if formats[0].is_text else None
        tables = formats[0].read(
            [replace(file, encoding=encoding, decimal_mark=mark) for file in found.files]
        )
        by_name = {file.name: file for file in found.files}
        table = combine([with_partition(each, by_name[each.name]) for each in tables], name)
    paths = tuple(Path(file.location) for file in found.files if not file.is_remote)
    paths += tuple(inner for path in paths if path.is_dir() for inner in path.rglob("*"))
    return replace(table, paths=paths, notes=table.notes + found.notes)
