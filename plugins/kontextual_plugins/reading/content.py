"""Content that has been read and awaits its place: in the body, a cell, a note or a header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from kontextual import BlockKind, DocumentBuilder, Locator, NormalizedDocument
from kontextual_plugins.reading import office, tables
from kontextual_plugins.reading.passages import Link, Passage, add
from kontextual_plugins.reading.symbols import visible

Aside = Literal["note", "comment", "header", "footer", "image"]

_ASIDES = ("note", "comment", "header", "footer", "image")


class Role(Struct, frozen=True):
    """What a paragraph is. `marker` is the number of a list item or heading."""

    kind: BlockKind = "paragraph"
    level: int = 1
    marker: str | None = None


class Paragraph(Struct, frozen=True):
    text: str
    role: Role = Role()
    links: Sequence[Link] = ()
    is_hidden: bool = False


class Cell(Struct):
    """A cell at its place in the grid. Those that a merged cell covers are left out."""

    row: int
    column: int
    items: "list[Item]"
    rows: int = 1
    columns: int = 1


class Table(Struct, frozen=True):
    """Cells in reading order. `header_rows` counts the rows that the author marked as such."""

    cells: list[Cell]
    header_rows: int = 0


class Unread(Struct, frozen=True):
    kind: str
    message: str


Item = Paragraph | Table | Unread

MACROS = Unread("macro", "The file holds macros, which are not read.")


def image(description: str = "", target: str = "") -> list[Item]:
    """A picture: its alt text, the address of a linked one, and the note that it was not read."""
    links = [Link(target, description, "image")] if target else []
    return [Paragraph(description, Role("image"), links), Unread("image", "An image is not read.")]


def embedded(program: str = "") -> Unread:
    named = f" ({visible(program)})" if program else ""
    return Unread("object", f"An embedded object{named} is not read.")


def role_of_style(name: str) -> Role | None:
    """The role of a built-in style. Files store these names in English, whatever users see."""
    name = name.partition(",")[0].strip().lower()
    if re.fullmatch("heading [1-9]", name):
        return Role("heading", int(name[-1]))
    if name == "title":
        return Role("heading")
    if name in ("quote", "intense quote", "quotations", "block text"):
        return Role("quote")
    if name in ("html preformatted", "preformatted text", "source code"):
        return Role("code")
    return Role("caption") if name == "caption" else None


def role_of(style: Role | None, outline: int | None, depth: int, marker: str | None) -> Role:
    """A Word paragraph's role. Levels count from 0, and `marker` is None outside a list."""
    if style and style.kind == "heading":
        return Role("heading", style.level, marker)
    if outline is not None and 0 <= outline < 9:
        return Role("heading", outline + 1, marker)
    return (style or Role()) if marker is None else Role("list_item", max(depth, 0) + 1, marker)


def aside(kind: Aside, items: Iterable[Item], label: str = "") -> list[Item]:
    """The content of a note, comment, header or footer as one block, and what hangs on it."""
    text, links, rest = _flatten(items)
    return [Paragraph(f"{label} {text}".lstrip() if text else "", Role(kind), links), *rest]


def plain(items: Iterable[Item]) -> str:
    return _flatten(items)[0]


def comment(author: str, items: Iterable[Item]) -> list[Item]:
    author = visible(author).strip()
    return aside("comment", items, f"{author}:" if author else "")


class Repeated:
    """Lets each header or footer through once, though every section or slide may repeat it."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def new(self, parts: Iterable[list[Item]]) -> list[Item]:
        items = []
        for part in parts:
            if (key := repr(part)) not in self._seen:
                self._seen.add(key)
                items += part
        return items


def write(document: DocumentBuilder, items: Iterable[Item], locator: Locator | None = None) -> None:
    """Add the items to the document."""
    for item in items:
        if isinstance(item, Unread):
            document.unsupported(item.kind, item.message, locator)
        elif isinstance(item, Table):
            _write_table(document, item, locator)
        else:
            add(document, _passage(item), locator)


def finish(document: DocumentBuilder) -> NormalizedDocument:
    """The document, with one entry for all unread things that are alike."""
    built = office.build(document)
    unread = tuple(
        replace(entry, message=f"{entry.message} There are {count:,}.") if count > 1 else entry
        for entry, count in Counter(built.unsupported).items()
    )
    return replace(built, unsupported=unread)


def _passage(paragraph: Paragraph) -> Passage:
    role = paragraph.role
    links = [
        Link(visible(link.target), visible(link.text), link.kind)
        for link in paragraph.links
        # A table of contents links every line to a bookmark that the program made up.
        if not link.target.startswith(("#_Toc", "#__RefHeading"))
    ]
    text, marker = visible(paragraph.text), role.marker and visible(role.marker)
    return Passage(role.kind, text, links, role.level, marker, hidden=paragraph.is_hidden)


def _write_table(document: DocumentBuilder, table: Table, locator: Locator | None) -> None:
    if len(table.cells) < 2:  # A frame around text, which keeps its headings and lists.
        write(document, [item for cell in table.cells for item in cell.items], locator)
        return
    rows: list[list[tables.Cell]] = [[] for _ in range(table.cells[-1].row + 1)]
    rest: list[Item] = []
    for cell in table.cells:
        text, links, others = _flatten(cell.items)
        passage = Passage("paragraph", text, links)
        rows[cell.row].append(tables.Cell(passage, cell.column, cell.columns, cell.rows))
        rest += others
    for passage in tables.table_passages(rows, table.header_rows, may_have_header=True):
        add(document, passage, locator)
    write(document, rest, locator)


def _flatten(items: Iterable[Item]) -> tuple[str, list[Link], list[Item]]:
    """Items as one text and its links, and those that cannot stand inside a text."""
    lines: list[str] = []
    links: list[Link] = []
    rest: list[Item] = []
    for item in items:
        if isinstance(item, Table):
            for _, row in groupby(item.cells, attrgetter("row")):
                cells = [_flatten(cell.items) for cell in row]
                lines.append("; ".join(text for text, _, _ in cells if text))
                links += [link for _, found, _ in cells for link in found]
                rest += [other for _, _, found in cells for other in found]
        elif isinstance(item, Unread) or item.role.kind in _ASIDES or item.is_hidden:
            rest.append(item)
        else:
            passage = _passage(item)
            lines.append(passage.plain().replace("\t", " "))
            links += passage.links
    return "\n".join(filter(None, lines)), links, rest
