"""Paragraphs and tables in 80 columns. No name is cut short, and none is read as markup."""

from collections.abc import Iterable
from dataclasses import replace

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from opelint.render.escaping import printable
from opelint.render.tables import Cell, DisplayTable, inline

WIDTH = 80
GAP = "  "
_NARROWEST_NAMES = 10
_ROOM = WIDTH - 1
"""One column is kept for the backslash that `_add` may need."""

STYLES = {
    "better": "bold green",
    "inconclusive": "cyan",
    "worse": "bold red",
    "untrusted": "reverse yellow",
    "error": "bold red",
    "warning": "bold yellow",
}

Piece = str | tuple[str, str]
"""Text, or text and its style."""


class TextPage:
    def __init__(self) -> None:
        self._console = Console(width=WIDTH, highlight=False)
        self._lines: list[Text] = []

    def plain(self) -> str:
        return "".join(f"{line.plain}\n" for line in self._lines)

    def styled(self) -> str:
        """With colour if standard output takes it."""
        if self._console.no_color or self._console.color_system is None:
            return self.plain()
        with self._console.capture() as captured:
            self._console.print(Text("\n").join(self._lines), soft_wrap=True)
        return captured.get()

    def blank(self) -> None:
        if self._lines:
            self._lines.append(Text())

    def heading(self, title: str) -> None:
        self.blank()
        self.paragraph((title, "bold"))

    def paragraph(self, *pieces: Piece, lead: str = "", indent: int | None = None) -> None:
        """`lead` opens the first line. The others are indented as far, or by `indent`."""
        text = Text()
        for piece in pieces:
            words, style = (piece, "") if isinstance(piece, str) else piece
            text.append(printable(words), style)
        hang = len(lead) if indent is None else indent
        for at, line in enumerate(text.wrap(self._console, _ROOM - max(hang, len(lead)))):
            self._add(Text(" " * hang if at else lead) + line)

    def bullets(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.paragraph(line, lead="  - ")

    def table(self, table: DisplayTable) -> None:
        """If it is too wide, intervals go under their figures, and then the widest cells wrap."""
        if not table.rows:
            return
        if table.title:
            self.heading(table.title)
        else:
            self.blank()
        lead = _lead(table)
        grid = _grid(table, stacked=not self.fits(table))
        # Names wrap before figures do, as long as that leaves them a column worth reading.
        grid.columns[0].max_width = 1
        spare = _ROOM - len(lead) - self._width(grid) + 1
        grid.columns[0].max_width = spare if spare >= _NARROWEST_NAMES else None
        options = self._console.options.update(width=_ROOM - len(lead))
        for line in self._console.render_lines(grid, options, pad=False):
            self._add(Text.assemble(lead, *((part.text, part.style or "") for part in line)))
        if table.notes:
            self.paragraph((" ".join(table.notes), "dim"), lead=lead)

    def fits(self, table: DisplayTable) -> bool:
        """Whether each of its rows takes one line."""
        return len(_lead(table)) + self._width(_grid(table, stacked=False)) <= _ROOM

    def _width(self, grid: Table) -> int:
        # Rich measures no further than the width that it is given.
        options = self._console.options.update(width=2 * WIDTH)
        return self._console.measure(grid, options=options).maximum

    def _add(self, line: Text) -> None:
        line.rstrip()
        if line.plain.lstrip().startswith("::"):  # which GitHub's runner would obey
            at = line.plain.index("::")
            line = line[: max(at - 1, 0)] + "\\" + line[at:]
        self._lines.append(line)


def _lead(table: DisplayTable) -> str:
    return GAP if table.title else ""


def _grid(table: DisplayTable, stacked: bool) -> Table:
    """Rich is given only `Text`, since it would read a string as markup."""
    columns = (
        Column(
            Text(printable(header), "dim"),
            justify="left" if at < table.labels else "right",
            overflow="fold",
        )
        for at, header in enumerate(table.headers)
    )
    grid = Table(*columns, box=None, pad_edge=False, header_style="")
    for row in table.rows:
        grid.add_row(*(_text(cell, stacked) for cell in row))
    return grid


def _text(cell: Cell, stacked: bool) -> Text:
    safe = replace(cell, text=printable(cell.text), detail=printable(cell.detail))
    text = inline(safe, "\n" if stacked else " ")
    if cell.struck:
        return Text(f"[{text}]", "dim")
    return Text.assemble((text, STYLES[cell.verdict] if cell.verdict else ""))
