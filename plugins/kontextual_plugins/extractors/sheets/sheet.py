"""One sheet as every reader delivers it: only the cells that hold something."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from kontextual_plugins.reading.content import Item
from kontextual_plugins.reading.grid.cells import CONTROLS

Cells = dict[int, dict[int, str]]  # by row, then column, both from 0
PageText = tuple[Literal["header", "footer"], str]

_REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?(\d{1,9})")
_LONGEST_PAGE_LABEL = 8
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_PAGE_CODE = re.compile(r'&(?:"[^"]*"|\[\w+\]|\d+|K[0-9A-Fa-f+-]{6}|P[+-]\d+|.)', re.DOTALL)


class Area(NamedTuple):
    """A rectangle of cells, its last row and column included."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, reference: str | None) -> "Area | None":
        found = _REFERENCE.findall((reference or "").upper())
        if not found:
            return None
        (left, top), (right, bottom) = found[0], found[-1]
        return cls(int(top) - 1, column_index(left), int(bottom) - 1, column_index(right))

    @classmethod
    def cell(cls, row: int, column: int) -> "Area":
        return cls(row, column, row, column)

    def __str__(self) -> str:
        first = f"{_letters(self.left)}{self.top + 1}"
        last = f"{_letters(self.right)}{self.bottom + 1}"
        return first if first == last else f"{first}:{last}"


class DeclaredTable(NamedTuple):
    """A range that its author formatted as a table."""

    area: Area
    name: str | None
    has_header: bool


@dataclass
class Sheet:
    """`items` come from its drawings. `uncalculated` cells hold their formula.

    `cells` has each number in full, and `shown` what its cell shows where that differs.
    """

    name: str
    hidden: bool = False
    cells: Cells = field(default_factory=lambda: defaultdict(dict))
    shown: Cells = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merges: list[Area] = field(default_factory=list)
    tables: list[DeclaredTable] = field(default_factory=list)
    links: list[tuple[Area, str]] = field(default_factory=list)
    comments: list[tuple[Area, str]] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    page_texts: list[PageText] = field(default_factory=list)
    uncalculated: list[Area] = field(default_factory=list)

    def put(self, row: int, column: int, text: str, shown: str = "") -> None:
        if text:
            self.cells[row][column] = text
            if shown and shown != text:
                self.shown[row][column] = shown

    def text_at(self, area: Area) -> str:
        """What the area's first cell shows."""
        shown, cells = self.shown.get(area.top, {}), self.cells.get(area.top, {})
        return shown.get(area.left) or cells.get(area.left, "")

    def add_comment(self, area: Area, author: str, text: str) -> None:
        author, text = clean(author), clean(text)
        # Excel starts a comment with its author's name, which the author may have kept.
        text = text.replace(f"{author}:\n", f"{author}: ", 1) if author else text
        signed = not author or text.startswith(author)
        if text:
            self.comments.append((area, text if signed else f"{author}: {text}"))

    def add_page_text(self, kind: Literal["header", "footer"], coded: str) -> None:
        """Add a printed header or footer, without Excel's codes for fonts and page numbers."""
        plain = {"&&": "&", "&L": "\n", "&C": "\n", "&R": "\n", "&P": "\v", "&[PAGE]": "\v"}
        text = _PAGE_CODE.sub(lambda code: plain.get(code[0].upper(), ""), coded)
        lines = [
            " ".join(clean(line).split())
            for line in text.split("\n")
            # Beside a page number, a few letters are only its label: "Page 1 of 9".
            if sum(map(str.isalnum, line)) > (_LONGEST_PAGE_LABEL if "\v" in line else 0)
        ]
        if lines:
            self.page_texts.append((kind, "\n".join(lines)))


def clean(text: str) -> str:
    """A cell's text with one kind of line break, no control characters and no outer spaces."""
    if not text.isprintable():
        text = CONTROLS.sub("", re.sub("\r\n?|[\v\f]", "\n", text))
    return text.strip()


def unescape(text: str) -> str:
    """Office XML spells some characters as `_x000D_`."""
    if "_x" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


@cache
def column_index(letters: str) -> int:
    index = 0
    for letter in letters:
        index = index * 26 + ord(letter) - 64
    return index - 1


def _letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (_letters(rest - 1) if rest > 0 else "") + chr(65 + last)
