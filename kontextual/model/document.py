"""The normalized document. It holds no path, time or job, so equal bytes give equal JSON."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Depth = Literal["metadata", "text", "structure"]
BlockKind = Literal[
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
LinkKind = Literal["link", "image", "embedded"]
ColumnType = Literal["empty", "boolean", "integer", "number", "date", "datetime", "text"]
Index = Annotated[int, Meta(ge=0)]


class Locator(Struct, frozen=True, omit_defaults=True, gc=False):
    """A place in the source. Lines, pages and slides count from 1; line ranges are inclusive.

    `box` is left, top, right and bottom in points from the page's top left corner. `cells` is a
    range such as `A1:C9`. `hidden` marks what its author hid. `continued` holds the further places
    of a block that runs over a column or a page; `page` and `box` are where it starts.
    """

    lines: tuple[int, int] | None = None
    page: int | None = None
    box: tuple[float, float, float, float] | None = None
    slide: int | None = None
    sheet: str | None = None
    cells: str | None = None
    hidden: bool = False
    continued: "tuple[Locator, ...]" = ()


class Block(Struct, frozen=True, gc=False):
    """The characters `start` to `end` of the document's text, and their role.

    `level` is the depth of a heading or list item, from 1. `parent` is the index of the list item
    or heading that the block stands under. `marker` is the number that a list item's text begins
    with, such as `2.` or `b)`; a bullet has none. `language` belongs to code.
    """

    kind: BlockKind
    start: Index
    end: Index
    level: Annotated[int, Meta(ge=1)] | None = None
    parent: Index | None = None
    locator: Locator | None = None
    marker: str | None = None
    language: str | None = None


class Column(Struct, frozen=True, gc=False):
    """A table column: its header cell, or an empty name, and the type that all its cells fit."""

    name: str
    type: ColumnType


class Span(Struct, frozen=True, gc=False):
    """A merged cell, whose value stands once, top left. Row 0 is the header if there is one."""

    row: Index
    column: Index
    rows: Annotated[int, Meta(ge=1)] = 1
    columns: Annotated[int, Meta(ge=1)] = 1


class Table(Struct, frozen=True, kw_only=True):
    """The cells of a table block. The first `header_rows` of `rows` continue the header.

    `total_rows` and `hidden_rows` are positions in `rows`; a column's type ignores the totals. A
    spreadsheet's number stands in `rows` in full, and in the block's text as its cell shows it.
    """

    block: Index
    name: str | None = None
    header: list[str] | None = None
    header_rows: Index = 0
    rows: list[list[str]]
    columns: tuple[Column, ...]
    row_count: Index
    spans: tuple[Span, ...] = ()
    total_rows: tuple[Index, ...] = ()
    hidden_rows: tuple[Index, ...] = ()
    hidden_columns: tuple[Index, ...] = ()

    def sample(self, count: int = 5) -> list[list[str]]:
        """The first rows of data."""
        return self.rows[self.header_rows : self.header_rows + count]


class Link(Struct, frozen=True, gc=False):
    """A reference to something else, with its target as the source spells it."""

    target: str
    text: str = ""
    kind: LinkKind = "link"
    block: Index | None = None


class Unsupported(Struct, frozen=True, gc=False):
    """Something that was seen and not read."""

    kind: str
    code: str
    message: str
    locator: Locator | None = None


class Checksum(Struct, frozen=True, gc=False):
    """The bytes that the document was made from."""

    sha256: str
    size: Index


class Producer(Struct, frozen=True):
    """The extractor that made the document."""

    name: str
    version: str
    metadata: dict[str, Any] = {}


class Section(Struct, frozen=True):
    """A heading and all that stands under it, subsections included."""

    heading: str
    level: int
    start: int
    end: int


class NormalizedDocument(Struct, frozen=True, kw_only=True):
    """One file's content: plain text in reading order, and the structure laid over it."""

    schema_version: Literal[1] = 1
    media_type: str
    title: str | None = None
    text: str
    blocks: tuple[Block, ...] = ()
    tables: tuple[Table, ...] = ()
    links: tuple[Link, ...] = ()
    fields: dict[str, Any] = {}
    depth: Depth
    confidence: Annotated[float, Meta(ge=0, le=1)]
    unsupported: tuple[Unsupported, ...] = ()
    source: Checksum
    extractor: Producer

    def text_of(self, part: Block | Section) -> str:
        """The text of a block or section."""
        return self.text[part.start : part.end]

    @property
    def lines(self) -> list[str]:
        """The lines of `text`."""
        return self.text.splitlines()

    @property
    def sections(self) -> list[Section]:
        """One section for each heading, in order."""
        sections: list[Section] = []
        following: list[Section] = []
        for block in reversed([block for block in self.blocks if block.kind == "heading"]):
            level = block.level or 1
            while following and following[-1].level > level:
                following.pop()
            end = following[-1].start if following else len(self.text)
            following.append(Section(self.text_of(block), level, block.start, end))
            sections.append(following[-1])
        return sections[::-1]
