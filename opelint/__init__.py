"""A linter for off-policy evaluation.

Names are imported on first use, so that `opelint --help` loads no numeric library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from opelint.errors import OpelintError

if TYPE_CHECKING:
    from opelint.api.check import check as check
    from opelint.api.obp import from_obp as from_obp
    from opelint.report.model import Report as Report

__version__ = "0.1.0"

_HOMES = {
    "check": "api.check",
    "from_obp": "api.obp",
    "Report": "report.model",
}
__all__ = ["OpelintError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'opelint' has no attribute {name!r}")
    return getattr(import_module(f"opelint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
