"""What layout makes of a page: texts and tables, in reading order."""

from typing import Literal

from msgspec import Struct, field

from kontextual import BlockKind, Locator, Span
from kontextual_plugins.reading.layout.geometry import Box, Face, Tag

Margin = Literal["header", "footer"]


class Text(Box):
    """A block of text. Its kind is a first guess until the roles of the document are known."""

    text: str
    kind: BlockKind = "paragraph"
    size: float = 0
    face: Face = Face()
    lines: int = 1
    level: int = 1
    marker: str | None = None
    tag: Tag | None = None
    margin: Margin | None = None  # Where it stands apart at the page's top or bottom.
    aside: bool = False  # A figure's labels, a watermark, an entry of the contents, or noise.
    column: int = 0
    indented: bool = False  # Whether its first line is.
    justified: bool = False
    spread: bool = False  # Whether it is one line whose parts stand far apart.
    fills_line: bool = False  # Whether its last line reaches the margin, as one that wraps does.
    continued: list[tuple["Sheet", Box]] = field(default_factory=list)

    @property
    def as_printed(self) -> str:
        return f"{self.marker} {self.text}" if self.marker else self.text


class Grid(Box):
    """A table. `head` counts its header's rows, and `edges` are where its columns part."""

    rows: list[list[str]]
    spans: list[Span]
    head: int
    walled: bool  # Whether rules part its columns.
    edges: list[float] = field(default_factory=list)
    size: float = 0
    continued: list[tuple["Sheet", Box]] = field(default_factory=list)


Part = Text | Grid


class Link(Struct):
    """A link that leads out of the file, with the words that it covers."""

    part: Part | None
    target: str
    text: str


class Sheet(Struct):
    """A page that has been laid out."""

    number: int
    box: Box
    parts: list[Part] = []
    turn: int = 0
    scanned: bool = False
    links: list[Link] = []
    comments: list[tuple[str, Box]] = []

    @property
    def texts(self) -> list[Text]:
        return [part for part in self.parts if isinstance(part, Text)]

    def locate(self, box: Box) -> Locator:
        """Text whose place is unknown has a box with no extent."""
        if not box.width and not box.height:
            return Locator(page=self.number)
        box = box.turned_back(self.box, self.turn) if self.turn else box
        corners = round(box.left, 1), round(box.top, 1), round(box.right, 1), round(box.bottom, 1)
        return Locator(page=self.number, box=corners)


def texts_of(part: Part) -> list[str]:
    if isinstance(part, Grid):
        return [cell for row in part.rows for cell in row]
    return [part.as_printed]
