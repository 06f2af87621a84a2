"""Content that has been read but not yet placed: it may become a block, or part of a cell."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from kontextual import BlockKind, DocumentBuilder, LinkKind, Locator, Span


class Link(NamedTuple):
    target: str
    text: str = ""
    kind: LinkKind = "link"


class Grid(NamedTuple):
    """A table's cells, of which the first `header_lines` rows are its header."""

    rows: list[list[str]]
    header_lines: int = 0
    spans: Sequence[Span] = ()
    name: str | None = None


class Passage(Struct):
    """A block to be. One without text still delivers its links."""

    kind: BlockKind
    text: str = ""
    links: list[Link] = []
    level: int = 1
    marker: str | None = None
    language: str | None = None
    grid: Grid | None = None
    hidden: bool = False

    def plain(self) -> str:
        """The passage as it reads inside another one."""
        if self.grid:
            lines = ["; ".join(filter(None, row)) for row in self.grid.rows]
            return "\n".join(filter(None, lines))
        text = self.text.strip()
        return f"{self.marker} {text}" if self.marker and text else text


def plain_text(passages: Iterable[Passage]) -> str:
    """The passages, one to a line."""
    return "\n".join(filter(None, map(Passage.plain, passages)))


def merged(kind: BlockKind, passages: Sequence[Passage], label: str = "") -> Passage:
    """Several passages as one: the content of a cell, a note or a footer."""
    text, links = plain_text(passages), [link for passage in passages for link in passage.links]
    return Passage(kind, text and label + text, links)


def write(
    document: DocumentBuilder, passages: Iterable[Passage], locator: Locator | None = None
) -> None:
    for passage in passages:
        add(document, passage, locator)


def add(document: DocumentBuilder, passage: Passage, locator: Locator | None) -> int | None:
    """Add the passage with its links, and give the index of its block."""
    if passage.hidden:
        locator = replace(locator or Locator(), hidden=True)
    if grid := passage.grid:
        header, rows = (grid.rows[0], grid.rows[1:]) if grid.header_lines else (None, grid.rows)
        more = max(grid.header_lines - 1, 0)
        block = document.table(
            rows, header, name=grid.name, header_rows=more, spans=grid.spans, locator=locator
        )
    elif passage.kind == "heading":
        block = document.heading(passage.plain(), passage.level, locator)
    elif passage.kind == "list_item":
        block = document.list_item(passage.text, passage.level, passage.marker, locator)
    elif passage.kind == "code":
        block = document.code(passage.text, passage.language, locator)
    else:
        block = document.block(passage.kind, passage.plain(), locator)
    for link in passage.links:
        document.link(*link, block=block)
    return block
