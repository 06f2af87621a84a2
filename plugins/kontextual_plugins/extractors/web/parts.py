"""Blocks on their way into a document."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from kontextual import DocumentBuilder, Span

Kind = Literal[
    "heading",
    "paragraph",
    "list_item",
    "table",
    "code",
    "quote",
    "note",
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


class Grid(Struct):
    """A table's cells. The first `head` rows are its header."""

    rows: list[list[str]]
    head: int
    spans: list[Span]
    name: str | None


class Part(Struct):
    """A block. It waits here because only a whole table shows whether it is data or layout."""

    kind: Kind
    text: str
    links: list[Link] = []
    level: int = 1
    marker: str | None = None
    language: str | None = None
    grid: Grid | None = None


def plain_text(parts: Iterable[Part]) -> str:
    """The parts, one to a line."""
    return "\n".join(f"{p.marker} {p.text}" if p.marker else p.text for p in parts if p.text)


def write(document: DocumentBuilder, parts: Iterable[Part]) -> None:
    for part in parts:
        block = _add(document, part)
        for link in part.links:
            document.link(*link, block=block)


def _add(document: DocumentBuilder, part: Part) -> int | None:
    if grid := part.grid:
        header, rows = (grid.rows[0], grid.rows[1:]) if grid.head else (None, grid.rows)
        more = max(grid.head - 1, 0)
        return document.table(rows, header, name=grid.name, header_rows=more, spans=grid.spans)
    if part.kind == "heading":
        return document.heading(part.text, part.level)
    if part.kind == "list_item":
        return document.list_item(part.text, part.level, part.marker)
    if part.kind == "code":
        return document.code(part.text, part.language)
    return document.block(part.kind, part.text)
