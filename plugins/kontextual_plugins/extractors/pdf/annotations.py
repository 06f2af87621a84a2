"""What lies on top of a page: links, comments, and the values of form fields."""

import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from pypdfium2 import raw

from kontextual_plugins.extractors.pdf import pdfium
from kontextual_plugins.extractors.pdf.facts import Field
from kontextual_plugins.extractors.pdf.pdfium import Matrix
from kontextual_plugins.reading.layout.geometry import Box, Piece, lines_of, middle
from kontextual_plugins.reading.layout.lines import joined
from kontextual_plugins.reading.layout.page import Page

_MEDIA = {
    raw.FPDF_ANNOT_SOUND,
    raw.FPDF_ANNOT_MOVIE,
    raw.FPDF_ANNOT_SCREEN,
    raw.FPDF_ANNOT_RICHMEDIA,
    raw.FPDF_ANNOT_THREED,
}
_WRITING = {
    raw.FPDF_ANNOT_STAMP,
    raw.FPDF_ANNOT_FREETEXT,
    raw.FPDF_ANNOT_INK,
    raw.FPDF_ANNOT_WATERMARK,
}
_SILENT = {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_POPUP}  # A pop-up repeats the comment of another.


class Anchor(Struct):
    """A link that leads out of the file. One that wraps has an area on each line."""

    target: str
    areas: list[Box]

    def words(self, page: Page) -> list[Piece]:
        return [word for area in self.areas for word in area.held(page.words)]


class Annotations(Struct):
    anchors: list[Anchor] = []
    comments: list[tuple[str, Box]] = []
    kinds: set[int] = set()
    has_drawn_words: bool = False  # Whether one may show words that it does not store as text.

    @property
    def has_media(self) -> bool:
        return bool(self.kinds & _MEDIA)

    @property
    def has_fields(self) -> bool:
        return raw.FPDF_ANNOT_WIDGET in self.kinds

    @property
    def has_pinned_file(self) -> bool:
        return raw.FPDF_ANNOT_FILEATTACHMENT in self.kinds


def annotations_of(file: Any, page: Any, frame: Matrix) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if not (note := raw.FPDFPage_GetAnnot(page, index)):
            continue
        kind = raw.FPDFAnnot_GetSubtype(note)
        found.kinds.add(kind)
        if kind == raw.FPDF_ANNOT_LINK:
            if target := _target(file, note):
                found.anchors.append(Anchor(target, [*_areas(note, frame)] or [_box(note, frame)]))
        elif kind not in _SILENT and (text := _entry(note, b"Contents")):
            author = _entry(note, b"T")
            found.comments.append((f"{author}: {text}" if author else text, _box(note, frame)))
        elif kind in _WRITING:
            found.has_drawn_words = True
        raw.FPDFPage_CloseAnnot(note)
    return found


def _target(file: Any, note: Any) -> str:
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(note))
    kind = raw.FPDFAction_GetType(action) if action else None
    if kind == raw.PDFACTION_URI:
        get = partial(raw.FPDFAction_GetURIPath, file, action)
    elif kind in (raw.PDFACTION_REMOTEGOTO, raw.PDFACTION_LAUNCH):
        get = partial(raw.FPDFAction_GetFilePath, action)
    else:
        return ""
    buffer = ctypes.create_string_buffer(get(None, 0) + 1)
    get(buffer, len(buffer))
    return pdfium.clean(buffer.value.decode(errors="replace"))


def _entry(note: Any, key: bytes) -> str:
    return pdfium.string(lambda buffer, size: raw.FPDFAnnot_GetStringValue(note, key, buffer, size))


def _box(note: Any, frame: Matrix) -> Box:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(note, rect)
    return frame.box(rect.left, rect.bottom, rect.right, rect.top)


def _areas(note: Any, frame: Matrix) -> Iterator[Box]:
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        if raw.FPDFAnnot_GetAttachmentPoints(note, index, quad):
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield frame.box(min(xs), min(ys), max(xs), max(ys))


def anchor_text(words: list[Piece]) -> str:
    return " ".join(joined(line).text for line in lines_of(words))


def fill_in(page: Page, fields: list[Field], frame: Matrix) -> None:
    """Write each form field's value where the field stands, unless the page shows it there."""
    size = middle(word.size for word in page.words) or 10
    for field in fields:
        box = frame.box(*field.place)
        drawn = box.held(page.words)
        if _squeezed(field.text) in _squeezed("".join(word.text for word in drawn)):
            continue
        if field.is_box and drawn:  # The page may draw an empty box under the field's own.
            page.words = [word for word in page.words if len(word.text) > 1 or not box.holds(word)]
        top = box.y - size / 2 if box.height < 2.5 * size else box.top
        right = max(min(box.right, box.left + 0.5 * size * len(field.text)) - 2, box.left + 1)
        page.words.append(Piece(box.left, top, right, top + size, field.text, size, spaced=True))


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text)) or text
