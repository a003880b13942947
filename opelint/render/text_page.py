"""Paragraphs and tables in 80 columns. No name is cut short, and none is read as markup."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from opelint.render.escaping import printable
from opelint.render.tables import Cell, DisplayTable, inline

WIDTH = 80
GAP = "  "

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
        # One column is kept for the backslash that `_add` may need.
        for at, line in enumerate(text.wrap(self._console, WIDTH - 1 - max(hang, len(lead)))):
            self._add(Text(" " * hang if at else lead) + line)

    def bullets(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.paragraph(line, lead="  - ")

    def table(self, table: DisplayTable) -> None:
        """A first cell that leaves the others no room gets a line of its own."""
        if not table.rows:
            return
        self.heading(table.title)
        header = [(text, "dim") for text in table.headers]
        rows = [header, *([_piece(cell) for cell in row] for row in table.rows)]
        sizes = [[cell_len(text) for text, _ in row] for row in rows]
        _, *widths = (max(column) for column in zip(*sizes, strict=True))
        room = WIDTH - 1 - sum(widths) - len(GAP) * (len(widths) + 1)
        widths.insert(0, max((size[0] for size in sizes if size[0] <= room), default=0))
        for row in rows:
            if cell_len(row[0][0]) > room:
                self.paragraph(row[0], lead=GAP)
                row[0] = ("", "")
            pieces = _aligned(row, widths, table.labels)
            if room < 0:
                self.paragraph(*pieces[2:], lead=GAP * 2)
            else:
                self._add(Text.assemble(GAP, *pieces))
        if table.notes:
            self.paragraph((" ".join(table.notes), "dim"), lead=GAP)

    def _add(self, line: Text) -> None:
        line.rstrip()
        if line.plain.lstrip().startswith("::"):  # which GitHub's runner would obey
            at = line.plain.index("::")
            line = line[: max(at - 1, 0)] + "\\" + line[at:]
        self._lines.append(line)


def _piece(cell: Cell) -> tuple[str, str]:
    text = printable(inline(cell))
    if cell.struck:
        return f"[{text}]", "dim"
    return text, STYLES[cell.verdict] if cell.verdict else ""


def _aligned(row: Sequence[tuple[str, str]], widths: Sequence[int], labels: int) -> list[Piece]:
    pieces: list[Piece] = []
    for at, (piece, width) in enumerate(zip(row, widths, strict=True)):
        padding = " " * (width - cell_len(piece[0]))
        pieces += [piece, padding + GAP] if at < labels else [padding, piece, GAP]
    return pieces
