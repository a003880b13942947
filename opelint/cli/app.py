"""The `opelint` program: its commands, and what becomes of a failure."""

import atexit
import gc
import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from opelint.cli.benchmark import benchmark
from opelint.cli.check import check
from opelint.cli.command import NarrowHelp, emit
from opelint.cli.derive import derive
from opelint.cli.experiment import experiment
from opelint.cli.plan import plan
from opelint.cli.replay import replay
from opelint.cli.rule import rule
from opelint.cli.simulate import simulate
from opelint.cli.split import split
from opelint.errors import OpelintError
from opelint.output import discard_scratch_files
from opelint.render.escaping import printable
from opelint.version import __version__

COULD_NOT_RUN = 2
INTERRUPTED = 130

COMMANDS = (check, rule, plan, split, derive, replay, simulate, experiment, benchmark)

app = typer.Typer(no_args_is_help=True, rich_markup_mode="markdown", pretty_exceptions_enable=False)
for _command in COMMANDS:
    app.command(cls=NarrowHelp)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        emit(f"opelint {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Lint an off-policy evaluation: what is each policy worth, and can you trust that?"""


def main() -> None:
    # opelint runs its own threads; BLAS's idle ones would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes many objects and no garbage, so collecting seldom saves a tenth of the start.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A cancelled CI job cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # So does a closed terminal, unless under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(str(message))}\n"
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if sys.stdout is None:
        _fail("standard output is closed. To discard it, redirect it to /dev/null.")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="opelint")
    except (SystemExit, KeyboardInterrupt) as stop:
        if getattr(stop, "code", INTERRUPTED) != INTERRUPTED:
            raise
        discard_scratch_files()
        # Everything is cleaned up, but polars' threads may still run, and abort a normal exit.
        os._exit(INTERRUPTED)
    except OpelintError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory. Try a smaller --batch-rows or fewer --threads.")
    except BaseException as error:  # polars' panics are not Exceptions
        if os.environ.get("OPELINT_DEBUG"):
            raise
        _fail(
            f"internal error ({type(error).__name__}: {error}). "
            "Please report it; OPELINT_DEBUG=1 shows the traceback."
        )


def _fail(message: str) -> NoReturn:
    # On one line and behind our own word, no name can start a CI runner's `::` command.
    with suppress(OSError):
        print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(COULD_NOT_RUN)
