"""`opelint replay`."""

from typing import Annotated, Any

import typer

from opelint.cli.command import command, emit
from opelint.errors import OpelintError
from opelint.options.lab import ReplayOptions


@command(ReplayOptions)
def replay(
    logs: Annotated[str, typer.Argument(metavar="LOG", help="The log to learn from.")],
    options: dict[str, Any],
) -> None:
    """Let bandits learn from a log, and write their choices as a policy file for check."""
    import opelint

    if not options.get("output"):
        raise OpelintError("name the policy file to write, such as -o policies.parquet.")
    emit(opelint.replay(logs, **options).render(options.get("output_format")))
