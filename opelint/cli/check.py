"""`opelint check`"""

import os
import sys
from typing import Any

import typer

from opelint.cli.command import Logs, Policies, command, emit
from opelint.errors import OpelintError
from opelint.options.check import CheckOptions


@command(CheckOptions)
def check(logs: Logs, policies: Policies = None, *, options: dict[str, Any]) -> None:
    """Lint a log, estimate each candidate, and say whether the answer can be trusted.

    Exits with 0 if no finding reaches --fail-on, with 1 if one does, and with 2 if the check
    could not be done.
    """
    import opelint

    report = opelint.check(logs, policies, **options)
    wanted = CheckOptions.parse(options).output_format
    deliver(report.to_text(colour=True) if wanted == "text" else report.render(wanted))
    raise typer.Exit(report.exit_status)


def deliver(text: str) -> None:
    """`emit`, for a command whose exit status is an answer: a reader may leave early."""
    try:
        emit(text)
    except OSError as error:
        # Python would fail again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OpelintError(f"cannot write to standard output: {error.strerror}.") from error
