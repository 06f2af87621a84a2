"""Read what a tagged PDF says of a page: its headings, lists, tables, artifacts and alt texts."""

import ctypes
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal

from pypdfium2 import raw

from kontextual_plugins.extractors.pdf import pdfium
from kontextual_plugins.reading.layout.geometry import Box, Piece, Tag, around

MAX_DEPTH = 64
FEW = 400  # Children of an element.
MAX_SPAN = 200
SOUND = 0.9  # The share of a page's words that must be tagged for the tags to count.

_HEADING = re.compile(r"H([1-9])?|Title")
_BLOCKS: dict[str, Literal["caption", "note", "text"]] = {
    "Caption": "caption",
    "Note": "note",
    "FENote": "note",
    "P": "text",
    "TOCI": "text",
}
# What programs put in when the author wrote none.
_NO_DESCRIPTION = re.compile(
    r"(?i)(image|picture|figure|graphic|logo)?[\s_\d]*"
    r"|(\S*|.*[\\/].*)\.(jpe?g|jfif|png|gif|bmp|tiff?|svg|webp|heic|[ew]mf|eps|psd|pdf|tmp)"
)


class Tags:
    """The tags of one page, by the number that marks each one's content.

    `bookmarks` is kept from page to page: where the last page began in each long list of elements.
    """

    def __init__(self, page: Any, bookmarks: dict[tuple[int, int], int]) -> None:
        self._bookmarks = bookmarks
        self._tags: dict[int, Tag] = {}
        self._figures: list[tuple[str, list[int]]] = []
        self._artifact = Tag("artifact")
        self._tables = 0
        if tree := raw.FPDF_StructTree_GetForPage(page):
            try:
                for index in range(raw.FPDF_StructTree_CountChildren(tree)):
                    if element := raw.FPDF_StructTree_GetChildAtIndex(tree, index):
                        self._read(element, Tag("text"), 0, 0)
            finally:
                raw.FPDF_StructTree_Close(tree)

    def of(self, placed: dict[int, int], text_object: int) -> Tag | None:
        """`placed` has the marks that hold for some objects in place of their own."""
        if (mark := pdfium.object_mark(pdfium.pointer(text_object))) >= 0:
            return self._tags.get(placed.get(text_object, mark))
        item = ctypes.cast(text_object, raw.FPDF_PAGEOBJECT)
        for index in range(raw.FPDFPageObj_CountMarks(item)):
            name, length = (ctypes.c_ushort * 16)(), ctypes.c_ulong()
            raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(item, index), name, 32, length)
            if bytes(name).decode("utf-16-le", "replace").rstrip("\0") == "Artifact":
                return self._artifact
        return None

    def descriptions(self, marked: dict[int, list[Box]]) -> Iterator[tuple[str, Box]]:
        """Each alt text, and where its figure stands. `marked` has the places of each mark."""
        for text, marks in self._figures:
            if boxes := [box for mark in marks for box in marked.get(mark, ())]:
                yield text, around(boxes)

    def _read(self, element: Any, tag: Tag, lists: int, depth: int) -> None:
        """`tag` is that of the element around this one, and `lists` how many lists are."""
        if depth > MAX_DEPTH:
            return
        kind, known = _string(raw.FPDF_StructElement_GetType, element), len(self._tags)
        if kind == "Table" and tag.role != "cell":
            self._read_table(element, depth)
            return
        if tag.role != "cell":
            if heading := _HEADING.fullmatch(kind):
                tag = Tag("heading", int(heading[1] or kind == "Title"))
            elif kind == "LI":
                tag = Tag("item", max(lists, 1))
            elif kind in _BLOCKS and (tag.role == "text" or kind != "P"):
                tag = Tag(_BLOCKS[kind])
        for index in self._on_page(element, depth):
            if child := raw.FPDF_StructElement_GetChildAtIndex(element, index):
                self._read(child, tag, lists + (kind == "L"), depth + 1)
            elif (mark := raw.FPDF_StructElement_GetChildMarkedContentID(element, index)) >= 0:
                self._tags[mark] = tag
        if kind == "Figure":
            text = _string(raw.FPDF_StructElement_GetAltText, element)
            if not _NO_DESCRIPTION.fullmatch(text):
                self._figures.append((text, list(self._tags)[known:]))

    def _children(self, element: Any, depth: int) -> list[Any]:
        child = raw.FPDF_StructElement_GetChildAtIndex
        return [child(element, index) for index in self._on_page(element, depth)]

    def _on_page(self, element: Any, depth: int) -> range:
        """Which children to look at. To look at all of a book's for each page takes too long."""
        count = raw.FPDF_StructElement_CountChildren(element)
        if count <= FEW:
            return range(count)
        found: list[int] = []
        last = self._bookmarks.get((depth, count), 0)
        for index in chain(range(max(last - FEW // 4, 0), count), range(last)):
            if found and not found[-1] < index <= found[-1] + FEW // 4:
                break
            if raw.FPDF_StructElement_GetChildAtIndex(element, index):
                found.append(index)
        if not found:
            return range(count)
        self._bookmarks[depth, count] = found[0]
        return range(found[0], found[-1] + 1)

    def _read_table(self, table: Any, depth: int) -> None:
        self._tables += 1
        number, row = self._tables, 0
        taken: dict[int, int] = {}  # For each column, the first row that no cell above covers.
        pending = self._children(table, depth)[::-1]
        while pending:
            if not (element := pending.pop()):
                continue
            kind = _string(raw.FPDF_StructElement_GetType, element)
            if kind in ("THead", "TBody", "TFoot"):
                pending += self._children(element, depth + 1)[::-1]
            elif kind != "TR":
                self._read(element, Tag("text"), 0, depth + 1)
            else:
                column = 0
                for cell in self._children(element, depth + 2):  # PDFium leaves an empty cell null.
                    while taken.get(column, 0) > row:
                        column += 1
                    rows, columns = _spans(cell) if cell else (1, 1)
                    if cell:
                        heads = _string(raw.FPDF_StructElement_GetType, cell) == "TH"
                        place = number, row, column, rows, columns
                        self._read(cell, Tag("cell", cell=place, heads=heads), 0, depth + 1)
                    taken |= dict.fromkeys(range(column, column + columns), row + rows)
                    column += columns
                row += 1


def drop_unsound(words: list[Piece]) -> None:
    """Tags that leave out much of a page, or call most of it an artifact, were added blindly."""
    artifacts = sum(word.tag is not None and word.tag.role == "artifact" for word in words)
    untagged = sum(word.tag is None for word in words)
    if untagged > (1 - SOUND) * len(words) or artifacts > max(50, len(words) / 2):
        for word in words:
            word.tag = None


def _spans(cell: Any) -> tuple[int, int]:
    spans, number = {b"RowSpan": 1, b"ColSpan": 1}, ctypes.c_float()
    for index in range(raw.FPDF_StructElement_GetAttributeCount(cell)):
        attributes = raw.FPDF_StructElement_GetAttributeAtIndex(cell, index)
        for name in spans:
            value = raw.FPDF_StructElement_Attr_GetValue(attributes, name)
            if value and raw.FPDF_StructElement_Attr_GetNumberValue(value, number):
                spans[name] = int(min(MAX_SPAN, max(1, number.value)))
    return spans[b"RowSpan"], spans[b"ColSpan"]


def _string(getter: Any, element: Any) -> str:
    return pdfium.string(lambda buffer, size: getter(element, buffer, size))
