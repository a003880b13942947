"""`opelint benchmark`."""

from typing import Annotated, Any

import typer

from opelint.cli.command import command, emit
from opelint.options.lab import BenchmarkOptions


@command(BenchmarkOptions)
def benchmark(
    logs: Annotated[str, typer.Argument(metavar="LOG", help="The log to estimate from.")],
    target_logs: Annotated[
        str, typer.Argument(metavar="TARGET_LOG", help="The log that the target policy wrote.")
    ],
    options: dict[str, Any],
) -> None:
    """Measure each estimator's error on a policy whose own log tells what it is worth."""
    import opelint

    emit(opelint.benchmark(logs, target_logs, **options).render(options.get("output_format")))
