"""The values of `--slates`: the names of the files in `weighting/slates/`.

They are listed and not imported, so that `--help` loads no numeric library.
"""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Literal

_SHOWN_FIRST = ("auto", "independent", "position", "cascade", "additive", "whole")
"""Only the order in help and messages. Any other file follows these."""

if TYPE_CHECKING:
    SlateModel = str
else:
    _files = pkgutil.iter_modules([str(Path(__file__).parents[1] / "weighting" / "slates")])
    SlateModel = Literal[(*_SHOWN_FIRST, *(file.name for file in _files))]
