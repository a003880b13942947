"""What `check` returns. Its JSON holds every fact that any rendering shows."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from opelint.decide.records import ReportData
from opelint.errors import OpelintError, suggest
from opelint.output import check_outputs, write_text
from opelint.render.escaping import printable_json
from opelint.render.formats import format_of
from opelint.render.plain import to_json, to_plain
from opelint.words import listing

_FRAME_STYLE = "width: 100%; height: 44rem; border: 0; resize: vertical"


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(ReportData):
    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_plain(self)
        return plain

    # Each renderer is imported on use, so that a run pays only for the formats that it writes.

    def to_text(self, colour: bool = False, verbose: bool | None = None) -> str:
        """The terminal's summary; with `colour`, styled if standard output takes that.

        `verbose` adds the full tables. By default it is as the check was asked.
        """
        from opelint.render.terminal import full, summary

        page = (full if (self.settings.verbose if verbose is None else verbose) else summary)(self)
        return page.styled() if colour else page.plain()

    def to_json(self) -> str:
        return printable_json(to_json(self))

    def to_markdown(self) -> str:
        """The review, with tables in place of charts."""
        from opelint.render.review import markdown

        return markdown(self)

    def to_html(self) -> str:
        """The review, as one self-contained page."""
        from opelint.render.review import html

        return html(self)

    def to_junit(self) -> str:
        from opelint.render.junit import junit

        return junit(self)

    def to_github(self) -> str:
        """Workflow commands, which GitHub Actions shows as annotations."""
        from opelint.render.github import annotations

        return annotations(self)

    def render(self, format: str) -> str:
        """In a format of `--output-format`."""
        renderers: dict[str, Callable[[], str]] = {
            "text": self.to_text,
            "json": self.to_json,
            "markdown": self.to_markdown,
            "html": self.to_html,
            "junit": self.to_junit,
            "github": self.to_github,
        }
        if format not in renderers:
            raise OpelintError(
                f"unknown format '{format}'.{suggest(format, renderers)} "
                f"There are {listing(renderers, len(renderers))}."
            )
        return renderers[format]()

    def save(self, path: str | Path) -> None:
        """Write a .html, .md, .json or .xml file, whole or not at all."""
        path = Path(path)
        sources = {self.log.source, *(policy.source for policy in self.policies.values())}
        sources |= {self.oracle.source} if self.oracle else set()
        check_outputs([path], map(Path, sources))
        write_text(path, self.render(format_of(path)))

    def _repr_html_(self) -> str:
        """A frame keeps the review's styles apart from the notebook's."""
        # Without a base of its own, a link to a section would load the notebook in the frame.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="opelint review" sandbox style="{_FRAME_STYLE}" '
            f'srcdoc="{escape(page)}"></iframe>'
        )

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Report: {self.decision.headline}>"
