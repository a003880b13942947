"""`opelint simulate`."""

from typing import Any

from opelint.cli.command import command, emit
from opelint.options.lab import SimulateOptions


@command(SimulateOptions)
def simulate(options: dict[str, Any]) -> None:
    """Run bandits on Deezer's carousel or a synthetic one, where the truth is known."""
    import opelint

    emit(opelint.simulate(**options).render(options.get("output_format")))
