"""One input file: its name in messages, and its bytes."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import IO, Any

import polars as pl

from opelint.errors import OpelintError

HEAD_BYTES = 2**18

CHUNK_BYTES = 2**22
"""Larger blocks took more memory and no less time on the warehouse log as CSV."""

NOT_UTF8 = (
    "it is not UTF-8 text. Save it as UTF-8; or, for a log, give --encoding, such as utf-16 or "
    "windows-1252"
)

_CODECS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY" % level: "bz2" for level in range(1, 10)},
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"PK\x03\x04": "zip",
}
COMPRESSED = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".zip")


@dataclass(frozen=True)
class File:
    name: str
    """What messages call it; never with credentials."""
    location: str = field(repr=False)
    """An absolute path, or a URL."""
    partition: Mapping[str, str | None] = field(default_factory=dict)
    """The columns that its hive folders add."""
    table_format: str | None = None
    """The format's title, if this is a whole table of many files, such as Delta Lake's."""
    encoding: str | None = None
    """That of its text, where the user stated one."""
    decimal_mark: str = "."
    """For a reader that turns numbers into text."""
    text: bytes | None = field(default=None, repr=False)
    """What is read in place of its bytes, such as a workbook's sheet as CSV."""

    @property
    def is_remote(self) -> bool:
        return is_url(self.location)

    @property
    def extension(self) -> str:
        """In lower case, and under any compression: .csv for LOG.CSV.gz."""
        path = PurePosixPath(self.name.lower())
        return path.with_suffix("").suffix if path.suffix in COMPRESSED else path.suffix

    @property
    def codec(self) -> str | None:
        """How a local file is compressed, by its first bytes, which lie less than its name."""
        if self.is_remote:
            return None
        with Path(self.location).open("rb") as raw:
            return _codec_of(raw)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A local file's bytes, decompressed."""
        with ExitStack() as stack:
            stream: Any = stack.enter_context(Path(self.location).open("rb"))
            codec = _codec_of(stream)
            try:
                if codec == "zip":
                    stream = stack.enter_context(self._only_member(stream))
                elif codec in ("zstd", "lz4"):
                    stream = import_module("pyarrow").CompressedInputStream(stream, codec)
                elif codec:
                    stream = stack.enter_context(import_module(codec).open(stream))
                yield stream
            except Exception as error:
                # Each codec has exceptions of its own, with no common base.
                if codec is None or isinstance(error, OpelintError | MemoryError):
                    raise
                raise self.fault(f"it is cut off or damaged ({gist(error)})") from error

    def chunks(self) -> Iterator[bytes]:
        """Its text as UTF-8, in pieces of which the first is small."""
        if self.is_remote and self.text is None:
            if self.encoding:
                raise self.fault("--encoding is for local files. Download it first")
            for lines in pl.scan_lines(self.location, glob=False).collect_batches():
                yield lines.write_csv(include_header=False, quote_style="never").encode()
            return
        with self.open() if self.text is None else io.BytesIO(self.text) as stream:
            size = HEAD_BYTES
            try:
                text = self.encoding and io.TextIOWrapper(stream, self.encoding, newline="")
                while chunk := text.read(size).encode() if text else stream.read(size):
                    yield chunk
                    size = CHUNK_BYTES
            except (UnicodeError, LookupError) as error:
                raise self.fault(
                    f"--encoding {self.encoding} does not fit ({gist(error)}). "
                    "Name the one that all logs have, or save them as UTF-8"
                ) from None

    def fault(self, problem: str, line: int | None = None) -> OpelintError:
        where = self.name if line is None else f"{self.name}, line {line:,}"
        return OpelintError(f"cannot read {where}: {problem}.")

    def _only_member(self, raw: IO[bytes]) -> IO[bytes]:
        import zipfile

        archive = zipfile.ZipFile(raw)
        members = [name for name in archive.namelist() if not re.match("__MACOSX/|.*/$", name)]
        if len(members) != 1:
            raise self.fault(f"it is an archive of {len(members):,} files. Unpack it first")
        return archive.open(members[0])


def _codec_of(raw: io.BufferedReader) -> str | None:
    start = raw.peek()
    return next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)


def require(module: str, extra: str, file: File) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise file.fault(f"it needs {module}. Run pip install 'opelint[{extra}]'") from None


def is_url(source: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", source) is not None


def without_credentials(text: str) -> str:
    """The text with the user, password and query taken out of every URL in it."""
    # In Azure's abfss://container@account, what stands before the @ is no secret.
    text = re.sub(r"(?<!abfss)(?<!abfs)://(?:[^/\s]*|[^/\s:]*:\S*)@", "://", text)
    return re.sub(r"(://[^\s?]*)\?[^\s=]*=\S*|(https?://[^\s?]*)\?\S*", r"\1\2", text)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a library's failure to read `name` into a short message."""
    try:
        yield
    except OpelintError as error:
        # polars appends its plan to an error that was raised inside an expression.
        error.args = (str(error).partition("\n\nThis error occurred in")[0],)
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        # The library's own words may hold a URL's credentials, so they are not chained.
        raise OpelintError(f"cannot read {name}: {gist(error)}.") from None


@contextmanager
def writing_temporary(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OpelintError(
            f"cannot write temporary files to {folder}: {error}. "
            "Point TMPDIR to a disk with more room."
        ) from error


def gist(error: BaseException) -> str:
    words = without_credentials(getattr(error, "strerror", None) or str(error))
    # A store's client also repeats the query without its URL.
    words = re.sub(r"\?\S*=\S*|\s*\(path: .*", "", words)
    return words.strip().partition("\n")[0][:300].rstrip(".: ")
