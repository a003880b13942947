"""Turning a function and its `Options` class into a typer command."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand

from opelint.cli.progress import progress_bar
from opelint.errors import OpelintError
from opelint.options.config import settings_for
from opelint.options.declare import Option, Options, declared

Command = Callable[..., None]

Logs = Annotated[str, typer.Argument(metavar="LOGS", help="The log: a file, folder, glob or URL.")]
Policies = Annotated[
    list[str] | None, typer.Argument(metavar="POLICIES", help="Files of candidate policies.")
]

_CONFIG = typer.Option(
    metavar="FILE", help="Settings to use instead of the nearest opelint.toml or pyproject.toml."
)


class NarrowHelp(TyperCommand):
    """A column for the --no- forms would cut the flags' names short at 80 columns."""

    def format_help(self, *arguments: Any, **how: Any) -> None:
        for switch in (each for each in self.params if each.secondary_opts):
            switch.secondary_opts = []
            self.epilog = "Each switch has an opposite that overrides the settings: --no-NAME."
        super().format_help(*arguments, **how)


def command(options_class: type[Options]) -> Callable[[Command], Command]:
    """Give a command a flag per declared option.

    The function's own parameters stay as they are. Its last one, `options`, receives the
    config file's settings with the flags that the user typed laid over them.
    """

    def decorate(function: Command) -> Command:
        own = list(inspect.signature(function).parameters.values())[:-1]
        flags = [_flag(option) for option in declared(options_class).values()]

        def run(config: str | None, **given: Any) -> None:
            arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
            with progress_bar():
                function(**arguments, options=settings_for(options_class, given, config))

        parameters = [*own, _keyword("config", Annotated[str | None, _CONFIG]), *flags]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        run.__name__, run.__doc__ = function.__name__, function.__doc__
        return run

    return decorate


def emit(text: str) -> None:
    """Write a result to standard output. A reader that leaves early changes no exit status."""
    try:
        sys.stdout.write(text if text.endswith("\n") or not text else text + "\n")
        sys.stdout.flush()
    except OSError as error:
        # Python would fail again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OpelintError(f"cannot write to standard output: {error.strerror}.") from error


def _flag(option: Option) -> inspect.Parameter:
    """Every flag defaults to `None`, so that a setting holds unless the flag is typed."""
    origin, names, help = get_origin(option.type), [option.flag], option.help
    kind: Any = option.type if option.type in (int, float, bool) else str
    metavar = option.metavar or (None if kind is bool else "NUMBER")
    if origin in (Sequence, Mapping):
        kind = list[float] if get_args(option.type)[0] is float else list[str]
        help += " Repeatable."
    elif option.if_repeated:
        kind = list[str]
    elif origin is Literal:
        metavar, help = "NAME", f"{help} One of {', '.join(get_args(option.type))}."
    elif kind is bool:
        names = [f"{option.flag}/--no-{option.flag[2:]}"]
    if option.short:
        names.append(option.short)
    if option.default not in (None, (), {}) and kind is not bool:
        defaults = option.default if origin is Sequence else [option.default]
        shown = ", ".join(f"{item:g}" if type(item) is float else str(item) for item in defaults)
        help += f" Default: {shown}."
    choices = get_args(option.type) if origin is Literal else ()
    info = typer.Option(
        *names,
        help=help,
        metavar=metavar,
        show_default=False,
        rich_help_panel=option.panel,
        autocompletion=(lambda: list(choices)) if choices else None,
    )
    return _keyword(option.name, Annotated[kind | None, info])


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
