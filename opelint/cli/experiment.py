"""`opelint experiment`."""

from typing import Annotated, Any

import typer

from opelint.cli.command import command, emit
from opelint.options.lab import ExperimentOptions


@command(ExperimentOptions)
def experiment(
    spec: Annotated[str, typer.Argument(help="A YAML file: dataset, bandits, estimators, seeds.")],
    options: dict[str, Any],
) -> None:
    """Run an experiment's spec, or go on with it, and write its results and report."""
    import opelint

    emit(opelint.experiment(spec, **options).render(options.get("output_format")))
