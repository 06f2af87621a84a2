"""Content that has been read but not yet placed: it may become a block, or part of a cell."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kontextual import Span

Kind = Literal[
    "heading",
    "paragraph",
    "list_item",
    "table",
    "code",
    "quote",
    "note",
    "comment",
    "header",
    "footer",
    "image",
    "caption",
    "equation",
]


class Link(NamedTuple):
    target: str
    text: str = ""
    kind: Literal["link", "image", "embedded"] = "link"


class Grid(NamedTuple):
    """A table's cells, of which the first `header_lines` rows are its header."""

    rows: list[list[str]]
    header_lines: int = 0
    spans: tuple[Span, ...] = ()
    name: str | None = None


@dataclass(slots=True)
class Passage:
    """A block to be. One without text still delivers its links."""

    kind: Kind
    text: str = ""
    links: list[Link] = field(default_factory=list)
    level: int = 1
    marker: str | None = None
    grid: Grid | None = None
    hidden: bool = False

    def plain(self) -> str:
        """The passage as it reads inside another one."""
        if self.grid:
            lines = ["; ".join(filter(None, row)) for row in self.grid.rows]
            return "\n".join(filter(None, lines))
        text = self.text.strip()
        return f"{self.marker} {text}" if self.marker and text else text


def merged(kind: Kind, passages: Iterable[Passage], label: str = "") -> Passage:
    """Several passages as one, a line each: the content of a cell, a note or a footer."""
    lines, links = [], []
    for passage in passages:
        lines.append(passage.plain())
        links += passage.links
    text = "\n".join(filter(None, lines))
    return Passage(kind, text and label + text, links)
