"""The Jinja environments. Whatever a template prints is escaped, unless it is `Markup`."""

from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from opelint import words
from opelint.render.escaping import markdown, printable
from opelint.version import __version__


def render(template: str, **context: Any) -> str:
    """Fill a file of `templates/`. A name with `.md` in it is Markdown, and any other is HTML."""
    return _environment(".md" in template).get_template(template).render(context)


@cache
def _environment(is_markdown: bool) -> Environment:
    as_text: Callable[[str], str] = markdown if is_markdown else _html

    def finalize(value: object) -> Markup:
        return value if isinstance(value, Markup) else Markup(as_text(str(value)))

    environment = Environment(
        loader=PackageLoader("opelint"),
        # In Markdown too: it marks what macros return as Markup, which is not escaped again.
        autoescape=True,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for word in (words.count, words.figure, words.listing, words.percent, words.quoted):
        environment.filters[word.__name__] = word
    environment.globals["version"] = __version__
    return environment


def _html(text: str) -> str:
    return escape(printable(text))
