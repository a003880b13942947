"""What the lab's commands return."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

from opelint.render.escaping import printable
from opelint.render.plain import to_json, to_plain
from opelint.render.tables import DisplayTable
from opelint.render.text_page import GAP, TextPage


@dataclass(frozen=True)
class LabResult(ABC):
    """Its fields are its JSON, except for those declared with `repr=False`."""

    format: int = field(default=1, kw_only=True)

    @abstractmethod
    def write(self, page: TextPage) -> None: ...

    def next_command(self) -> list[str]:
        """The arguments of the command that the text leads up to, if there is one."""
        return []

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_plain(self)
        return plain

    def to_json(self) -> str:
        return to_json(self)

    def to_text(self, styled: bool = False) -> str:
        self.write(page := TextPage())
        text = page.styled() if styled else page.plain()
        if command := self.next_command():
            # On one line, however long, so that it can be copied.
            text += f"{GAP}{printable(shlex.join(['opelint', *command]))}\n"
        return text

    def render(self, output_format: str | None) -> str:
        return self.to_json() if str(output_format).lower() == "json" else self.to_text(styled=True)

    def __str__(self) -> str:
        return self.to_text()


def first_interval_only(table: DisplayTable) -> DisplayTable:
    """Without the intervals of the later figures, so that it fits in 80 columns."""
    kept = table.labels + 1
    rows = [[*row[:kept], *(replace(cell, detail="") for cell in row[kept:])] for row in table.rows]
    return replace(table, rows=rows)
