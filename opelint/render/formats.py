"""The output formats, and the file extensions that stand for them."""

from pathlib import Path

from opelint.errors import OpelintError
from opelint.words import listing

EXTENSIONS = {".html": "html", ".md": "markdown", ".json": "json", ".xml": "junit"}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in EXTENSIONS:
        raise OpelintError(
            f"cannot tell the format of the report {path}. "
            f"End its name with one of {listing(EXTENSIONS)}."
        )
    return EXTENSIONS[path.suffix.lower()]
