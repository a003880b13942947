"""`opelint check`"""

from typing import Any

import typer

import opelint
from opelint.cli.command import Logs, Policies, command, emit
from opelint.options.check import CheckOptions


@command(CheckOptions)
def check(logs: Logs, policies: Policies = None, *, options: dict[str, Any]) -> None:
    """Lint a log, estimate each candidate, and say whether the answer can be trusted.

    Exits with 0 if no finding reaches --fail-on, with 1 if one does, and with 2 if the check
    could not be done.
    """
    report = opelint.check(logs, policies, **options)
    wanted = CheckOptions.parse(options).output_format
    emit(report.to_text(colour=True) if wanted == "text" else report.render(wanted))
    raise typer.Exit(report.exit_status)
