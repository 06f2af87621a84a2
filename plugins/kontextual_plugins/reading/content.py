"""The content model. Every reader turns its format into these items, and `writer` writes them.

A paragraph is made from runs with their marks by `line.Line`, and a table from its cells by
`tables.lay_out`. An item does not know its place: the body, a cell, a note or a header.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct

from kontextual import BlockKind, LinkKind, Span
from kontextual_plugins.reading.symbols import visible

DAMAGE = "extraction.corrupt"

# Programs fill in alt text with a file's name, and append a disclaimer to what they guess.
_FILE_NAME = re.compile(r"[^\n]*\.(png|jpe?g|gif|bmp|tiff?|[ew]mf|svg|webp)(@\S+)?", re.IGNORECASE)
_DISCLAIMER = re.compile(r"\n(Description (automatically )?generated|AI-generated content).*")


class Link(Struct, frozen=True, gc=False):
    target: str
    text: str = ""
    kind: LinkKind = "link"


class Paragraph(Struct):
    """Any block of text, a heading or list item too. Without text it still delivers its links.

    `marker` is its number as shown. `is_title` says that it is styled as the document's title.
    """

    kind: BlockKind
    text: str = ""
    links: list[Link] = []
    level: int = 1
    marker: str | None = None
    language: str | None = None
    hidden: bool = False
    is_title: bool = False

    def plain(self) -> str:
        """The text behind its number."""
        text = self.text.strip()
        return f"{self.marker} {text}" if self.marker and text else text


class Table(Struct):
    """The texts of a table's cells, of which the first `header_lines` rows are its header."""

    rows: list[list[str]]
    header_lines: int = 0
    spans: Sequence[Span] = ()
    name: str | None = None
    links: list[Link] = []
    hidden: bool = False

    def plain(self) -> str:
        """The table as it reads inside a cell or a note."""
        return "\n".join(filter(None, ["; ".join(filter(None, row)) for row in self.rows]))


class Note(Struct):
    """What stands beside the text: a footnote, a comment, a header or footer, or hidden words.

    It becomes one block, which begins with its `label`. An endnote waits `for_the_end`.
    """

    kind: BlockKind
    items: "Sequence[Item]"
    label: str = ""
    for_the_end: bool = False
    hidden: bool = False


class Picture(Struct):
    """`load` gives its bytes, if the file holds them. It is called only for OCR."""

    name: str = ""
    load: Callable[[], bytes] | None = None
    hidden: bool = False


class Embedded(Struct):
    """A file inside the document, which becomes a member."""

    name: str
    data: bytes


class Unread(Struct, frozen=True):
    """Something that was seen and not read."""

    kind: str
    message: str
    code: str = "extraction.not_read"


Item: TypeAlias = Paragraph | Table | Note | Picture | Embedded | Unread

_BLOCKS = (Paragraph, Table)

MACROS = Unread("macro", "The macros were not read.")
RECORDING = Unread("media", "A film or sound was not read.")


def damage(message: str, kind: str = "damage") -> Unread:
    """A part of the file that is lost. The user gets a warning, and the rest of the file."""
    return Unread(kind, message, DAMAGE)


def unread_object(program: str = "") -> Unread:
    what = f"The {visible(program)} object" if program else "An embedded object"
    return Unread("object", f"{what} was not read.")


def comment(author: str, items: Sequence[Item]) -> Note:
    author = visible(author).strip()
    return Note("comment", items, f"{author}:" if author else "")


def alt_text(*descriptions: str | None) -> list[Item]:
    """What the author wrote to describe a picture or shape."""
    if not (texts := [visible(text).strip() for text in descriptions if text]):
        return []
    texts = [_DISCLAIMER.sub("", text).strip() for text in texts if not _FILE_NAME.fullmatch(text)]
    text = "\n".join(filter(None, dict.fromkeys(texts)))
    return [Paragraph("image", text)] if text else []


def blocks(items: Iterable[Item]) -> list[Paragraph | Table]:
    """The items that make up the running text."""
    return [item for item in items if isinstance(item, _BLOCKS)]


def paragraphs(items: Iterable[Item]) -> list[Paragraph]:
    return [item for item in items if isinstance(item, Paragraph)]


def plain_text(items: Iterable[Item]) -> str:
    """The running text, a paragraph or row to a line."""
    return "\n".join(filter(None, [item.plain() for item in items if isinstance(item, _BLOCKS)]))


def merged(kind: BlockKind, items: Iterable[Item]) -> tuple[Paragraph, list[Item]]:
    """Items as the one paragraph of a cell, note or title, and those that cannot stand in it."""
    lines: list[str] = []
    links: list[Link] = []
    rest: list[Item] = []
    for item in items:
        if isinstance(item, _BLOCKS):
            lines.append(item.plain())
            links += item.links
        else:
            rest.append(item)
    return Paragraph(kind, "\n".join(filter(None, lines)), links), rest


def hide(items: Iterable[Item]) -> None:
    for item in items:
        if not isinstance(item, Embedded | Unread):
            item.hidden = True
