"""`opelint rule`"""

from typing import Annotated, Literal

import typer

from opelint.cli.command import emit


def _codes_and_names() -> list[str]:
    from opelint.lint.catalogue import all_rules

    return [*all_rules(), *(each.name for each in all_rules().values())]


Selector = Annotated[
    str | None,
    typer.Argument(
        metavar="CODE", help="A code, a name or a prefix.", autocompletion=_codes_and_names
    ),
]
Format = Annotated[Literal["text", "markdown"], typer.Option(help="What goes to standard output.")]


def rule(selector: Selector = None, output_format: Format = "text") -> None:
    """List the rules, or explain one with its thresholds."""
    from opelint.lint.catalogue import EVERYTHING, find_rules
    from opelint.render import manual

    rules = find_rules(selector or EVERYTHING)
    if output_format == "markdown":
        emit(manual.markdown(rules))
    else:
        emit((manual.explained if selector else manual.listed)(rules).styled())
