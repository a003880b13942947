"""`opelint check`"""

from typing import Annotated, Any

import typer

from opelint.cli.command import command, emit
from opelint.options.check import CheckOptions

Logs = Annotated[str, typer.Argument(metavar="LOGS", help="The log: a file, folder, glob or URL.")]
Policies = Annotated[
    list[str] | None, typer.Argument(metavar="[POLICIES]...", help="Files of candidate policies.")
]


@command(CheckOptions)
def check(logs: Logs, policies: Policies = None, *, options: dict[str, Any]) -> None:
    """Lint a log, estimate each candidate, and say whether the answer can be trusted.

    Exits with 0 if no finding reaches --fail-on, with 1 if one does, and with 2 if the check
    could not be done.
    """
    import opelint

    report = opelint.check(logs, policies, **options)
    emit(report.decision.headline)
    raise typer.Exit(report.exit_status)
