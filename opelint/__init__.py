"""A linter for off-policy evaluation.

Names are imported on first use, so that `opelint --help` loads no numeric library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from opelint.errors import OpelintError
from opelint.version import __version__

if TYPE_CHECKING:
    from opelint.api.check import check as check
    from opelint.api.derive import derive as derive
    from opelint.api.fit import fit_model as fit_model
    from opelint.api.obp import from_obp as from_obp
    from opelint.api.plan import plan as plan
    from opelint.api.split import split as split
    from opelint.decide.plan import Plan as Plan
    from opelint.decide.report import Report as Report
    from opelint.lab.benchmark import benchmark as benchmark
    from opelint.lab.carousel.command import simulate as simulate
    from opelint.lab.experiment.command import experiment as experiment
    from opelint.lab.replay.command import replay as replay

_HOMES = {
    "check": "api.check",
    "plan": "api.plan",
    "Plan": "decide.plan",
    "derive": "api.derive",
    "split": "api.split",
    "fit_model": "api.fit",
    "from_obp": "api.obp",
    "benchmark": "lab.benchmark",
    "experiment": "lab.experiment.command",
    "replay": "lab.replay.command",
    "simulate": "lab.carousel.command",
    "Report": "decide.report",
}
__all__ = ["OpelintError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'opelint' has no attribute {name!r}")
    return getattr(import_module(f"opelint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
