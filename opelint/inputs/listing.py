"""From paths, folders, globs and URLs to the files of one table, in a fixed order."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from opelint.errors import OpelintError, suggest
from opelint.inputs.files import File, is_url, reading, without_credentials
from opelint.inputs.formats import EXTENSIONS
from opelint.words import listing

_WILDCARD = re.compile(r"[*?\[]")
_TABLE_MARKS = {
    "Delta Lake": ("_delta_log", "*"),
    "Hudi": (".hoodie", "*"),
    "Iceberg": ("metadata", "*.metadata.json"),
}


@dataclass
class Listing:
    files: list[File] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    """Files in a folder that are empty or no tables."""

    @property
    def notes(self) -> tuple[str, ...]:
        note = f"Not read, being empty or of no known format: {listing(self.passed_over)}."
        return (note,) if self.passed_over else ()


def list_files(sources: Sequence[str]) -> Listing:
    """Sources keep the order in which they were given; what each expands to is sorted."""
    found = Listing()
    root = _shared_folders(sources)
    for source in sources:
        with reading(without_credentials(source)):
            if table := _whole_table(source):
                found.files.append(table)
                continue
            names, is_folder = _expand_url(source) if is_url(source) else _expand_path(source)
        below = len(_steps(source)) if is_folder and len(sources) == 1 else root
        files = [_file(name, below) for name in names]
        _refuse_parts_of_tables(source, files)
        if is_folder:
            tables = [file for file in files if file.extension in EXTENSIONS] or files
            tables = [
                file for file in tables if file.is_remote or Path(file.location).stat().st_size
            ]
            kept = {file.name for file in tables}
            found.passed_over += [file.name for file in files if file.name not in kept]
            files = tables
        if not files:
            raise OpelintError(f"{without_credentials(source)} holds no data files.")
        found.files += files
    _refuse_repeats(found.files)
    return found


def _expand_path(source: str) -> tuple[list[str], bool]:
    path = _local(source)
    if source and path.is_dir():
        return sorted(_walk(path)), True
    if path.is_file():
        return [str(path) if source.startswith("~") else source], False
    if source and path.exists():
        raise OpelintError(
            f"{source} is a pipe or a device, and inputs are read twice. Save it as a file."
        )
    if not _WILDCARD.search(source):
        neighbours = [file.name for file in path.parent.glob("*")]
        raise OpelintError(
            f"{source or repr(source)} does not exist.{suggest(path.name, neighbours)}"
        )
    names: set[str] = set()
    for match in glob.glob(str(path), recursive=True):  # noqa: PTH207 (Path.glob is relative)
        if not _hides(str(path), match):
            names.update(_walk(Path(match)) if Path(match).is_dir() else [match])
    if not names:
        raise OpelintError(f"no file matches {source}.")
    return sorted(names), False


def _expand_url(url: str) -> tuple[list[str], bool]:
    if not _is_store(url):
        return [url], False
    is_folder = not _WILDCARD.search(url)
    try:
        pattern = url.rstrip("/") + "/**/*" if is_folder else url
        names = _list_store(pattern)
    except (OSError, pl.exceptions.PolarsError):
        # One may have the right to read an object, but not to list the store.
        if not is_folder or url.endswith("/"):
            raise
        names = []
    if is_folder and not names and not url.endswith("/"):
        return [url], False
    return [name for name in names if not _hides(url, name)], is_folder


def _walk(folder: Path) -> Iterator[str]:
    for entry in folder.iterdir():
        if not _is_hidden(entry.name):
            yield from _walk(entry) if entry.is_dir() else [str(entry)]


def _is_hidden(name: str) -> bool:
    """Markers, checksums, unfinished output and lock files; `_date=1` is a partition."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _hides(pattern: str, match: str) -> bool:
    """Whether a match lies under a hidden name that the pattern did not ask for."""
    asked = _steps(pattern)
    return any(
        _is_hidden(step) and not any(_is_hidden(own) and fnmatch(step, own) for own in asked)
        for step in _steps(match)
    )


def _table_format(folder: str) -> str | None:
    """The title of the table format whose top folder this is."""
    for title, (inner, pattern) in _TABLE_MARKS.items():
        if is_url(folder):
            # One may have the right to read an object, but not to list the store.
            with suppress(OSError, pl.exceptions.PolarsError):
                if _list_store(f"{folder.rstrip('/')}/{inner}/{pattern}"):
                    return title
        elif any(_local(folder).joinpath(inner).glob(pattern)):
            return title
    return None


def _whole_table(source: str) -> File | None:
    if source.endswith(".metadata.json") and not _WILDCARD.search(source):
        title: str | None = "Iceberg"
    else:
        can_be_table = _is_store(source) and not _WILDCARD.search(source)
        is_folder = source and not is_url(source) and _local(source).is_dir()
        title = _table_format(source) if can_be_table or is_folder else None
    if title in (None, "Hudi"):
        return None
    location = source if is_url(source) else os.path.realpath(_local(source))
    return File(without_credentials(source), location, table_format=title)


def _refuse_parts_of_tables(source: str, files: Sequence[File]) -> None:
    """A table's files also hold rows that were deleted, replaced or never committed."""
    for folder in sorted({folder for file in files for folder in _folders_above(file)}):
        if title := _table_format(folder):
            remedy = "Give the table's own folder; --since and --until choose a period"
            remedy = "Export it to Parquet" if title == "Hudi" else remedy
            raise OpelintError(
                f"{without_credentials(source)} reaches into the {title} table {folder}, whose "
                f"files include deleted rows. {remedy}."
            )


def _folders_above(file: File) -> list[str]:
    if not file.is_remote:
        return list(map(str, Path(file.location).parents))
    steps = file.name.split("/") if _is_store(file.location) else []
    # Each folder costs requests, and partitions are many.
    return ["/".join(steps[:end]) for end in range(3, len(steps)) if "=" not in steps[end - 1]]


def _is_store(source: str) -> bool:
    return is_url(source) and not source.lower().startswith(("http://", "https://"))


def _list_store(pattern: str) -> list[str]:
    # No public function of polars lists a store without reading the files.
    from polars.io._expand_paths import _expand_paths

    return sorted(_expand_paths(pattern).collect().to_series())


def _shared_folders(sources: Sequence[str]) -> int:
    """How many leading folders all sources spell out alike."""
    levels = zip(*(_steps(source)[:-1] for source in sources), strict=False)
    return len(list(takewhile(lambda s: len(set(s)) == 1 and not _WILDCARD.search(s[0]), levels)))


def _file(name: str, below: int) -> File:
    """Only `key=value` folders below those that the user spelled out are partitions."""
    pairs = [folder.split("=", 1) for folder in _steps(name)[below:-1] if "=" in folder]
    partition = {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }
    location = name if is_url(name) else os.path.realpath(name)
    return File(without_credentials(name), location, partition)


def _steps(source: str) -> tuple[str, ...]:
    return Path(without_credentials(source) if is_url(source) else _local(source)).parts


def _local(source: str) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path raises for an unknown ~user)


def _refuse_repeats(files: Sequence[File]) -> None:
    seen: set[str] = set()
    for file in files:
        if file.location in seen:
            raise OpelintError(f"{file.name} is given twice, so its rows would count twice.")
        seen.add(file.location)
