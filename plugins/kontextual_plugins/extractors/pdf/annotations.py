"""What lies on top of a page: form fields, links and comments."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from kontextual_plugins.extractors.pdf.facts import PASSWORD_FIELD
from kontextual_plugins.extractors.pdf.geometry import Box, Piece, joined, lines_of, middle
from kontextual_plugins.extractors.pdf.pages import Page
from kontextual_plugins.extractors.pdf.pieces import clean
from kontextual_plugins.extractors.pdf.rulings import box_of

_MEDIA = {"sound", "movie", "screen", "richmedia", "3d", "threed"}
_SILENT = {"link", "widget", "popup"}  # A pop-up repeats the comment that it belongs to.


class Anchor(Struct):
    box: Box
    target: str
    text: str


def fill_in(page: Page) -> None:
    """Write each form field's value where the field stands, in place of what it draws there."""
    size = middle(piece.size for piece in page.pieces) or 10
    for widget in page.widgets:
        if widget.rect and (text := _value(widget)):
            box = box_of(widget.rect)
            drawn = [piece for piece in page.pieces if box.holds(piece)]
            if _squeezed(text) in _squeezed("".join(piece.text for piece in drawn)):
                continue
            if widget.checked is not None:
                page.pieces = [p for p in page.pieces if len(p.text) > 1 or not box.holds(p)]
            top = box.y - size / 2 if box.height < 2.5 * size else box.top
            right = min(box.right, box.left + 0.5 * size * len(text)) - 2
            page.pieces.append(Piece(box.left, top, right, top + size, text, size))


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text)) or text


def _value(widget: Any) -> str:
    if widget.field_type in ("checkbox", "radio"):
        return "☒" if widget.checked else "☐"
    if widget.field_type == "text" and widget.field_flags & PASSWORD_FIELD:
        return ""
    return clean(", ".join(widget.selected_options) or widget.value or "")


def anchors(page: Page) -> Iterator[Anchor]:
    """Links that lead out of the file, with the words that they cover."""
    for note in page.annotations:
        if note.uri and note.rect:
            box = box_of(note.rect)
            areas = [box_of(rect) for rect in note.quadpoint_rects] or [box]
            words = [word for word in page.link_words if any(a.holds(word) for a in areas)]
            text = " ".join(joined(line).text for line in lines_of(words))
            yield Anchor(box, clean(note.uri), text)


def comments(page: Page) -> Iterator[tuple[str, Box]]:
    for note in page.annotations:
        if note.subtype not in _SILENT and (text := clean(note.contents or "")):
            author = clean(note.title or "")
            yield (
                f"{author}: {text}" if author else text,
                box_of(note.rect) if note.rect else page.box,
            )


def has_media(page: Page) -> bool:
    return any(note.subtype in _MEDIA for note in page.annotations)


def has_pinned_file(page: Page) -> bool:
    return any(note.subtype.replace("_", "") == "fileattachment" for note in page.annotations)
