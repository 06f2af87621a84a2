"""Read an OpenDocument presentation or drawing page by page, each with its notes and comments."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import count

from kontextual import BlockKind, DocumentBuilder, NormalizedDocument
from kontextual_plugins.extractors.opendocument.file import File
from kontextual_plugins.extractors.opendocument.names import (
    DRAW,
    OFFICE,
    PRESENTATION,
    STYLE,
    SVG,
    TEXT,
)
from kontextual_plugins.extractors.opendocument.text import Text
from kontextual_plugins.reading.content import Item, Note, Paragraph
from kontextual_plugins.reading.marks import PLAIN
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.slide_order import Box, Placed, reading_order
from kontextual_plugins.reading.slides import Slide, title, write_slides
from kontextual_plugins.reading.writer import Writer

_CLASS = PRESENTATION + "class"
_GROUPS = (DRAW + "g", DRAW + "a")
_MARGINS: dict[str | None, BlockKind] = {
    "header": "header",
    "footer": "footer",
    "date-time": "footer",
}
_NOWHERE = Box(0, 0, 0, 0)
_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d*)?)([a-z]*)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pc": 12, "px": 0.75}


def read_pages(document: DocumentBuilder, kind: str) -> NormalizedDocument:
    """`kind` is `presentation` or `drawing`."""
    file, writer = File(document, kind), Writer(document)
    slides = map(_Deck(file).slide, file.body.iterchildren(DRAW + "page"), count(1))
    write_slides(writer, slides, as_pages=kind == "drawing")
    writer.write(file.macros())
    return writer.finish(file.losses)


class _Deck:
    def __init__(self, file: File) -> None:
        self._text, self._master_text = Text(file, file.content), Text(file, file.styles)
        masters = file.styles.iterfind(f"{OFFICE}master-styles/{STYLE}master-page")
        self._masters = {master.get(STYLE + "name"): master for master in masters}
        self._declared = {
            (entry.tag, entry.get(PRESENTATION + "name")): entry.text or ""
            for entry in file.body.iterchildren(PRESENTATION + "*")
        }
        self._master_text.values = {TEXT + name: "" for name in ("page-number", "date", "time")}

    def slide(self, page: Element, number: int) -> Slide:
        self._text.values = {TEXT + "page-number": str(number)}
        slide = Slide(self._page(page))
        style = self._text.styles.get("drawing-page", page.get(DRAW + "style-name"))
        slide.hidden = style.marked(PLAIN).hidden
        for notes in page.iterchildren(PRESENTATION + "notes"):
            slide.notes += self._page(notes)
        slide.comments = self._text.read(page.iterchildren("{*}annotation"))
        if (master := self._masters.pop(page.get(DRAW + "master-page-name"), None)) is not None:
            # A master's placeholders only prompt the author; its other text shows on the slide.
            fixed = [shape for shape in master if shape.get(_CLASS) in (None, *_MARGINS)]
            slide.fixed = self._shapes(fixed, self._master_text)
        return slide

    def _page(self, page: Element) -> list[Item]:
        items = self._shapes(page, self._text)
        for name, kind in _MARGINS.items():
            key = f"{PRESENTATION}{name}-decl", page.get(f"{PRESENTATION}use-{name}-name")
            if text := self._declared.pop(key, ""):
                items.append(Note(kind, [Paragraph("paragraph", text)]))
        return items

    def _shapes(self, shapes: Iterable[Element], text: Text) -> list[Item]:
        drawn = (shape for shape in shapes if shape.tag.startswith(DRAW))
        return reading_order([self._place(shape, text) for shape in drawn])

    def _place(self, shape: Element, text: Text) -> Placed:
        kind = shape.get(_CLASS)
        if kind == "page-number" or shape.get(PRESENTATION + "placeholder") == "true":
            return Placed(_NOWHERE, [])
        items = self._shapes(shape, text) if shape.tag == DRAW + "g" else text.read([shape])
        if kind in _MARGINS:
            return Placed(_NOWHERE, [Note(_MARGINS[kind], items)])
        is_title = kind == "title" and bool(items)
        return Placed(
            _box(shape) if items else _NOWHERE, title(items) if is_title else items, is_title
        )


def _box(shape: Element) -> Box:
    if members := [_box(m) for m in shape.iterchildren(DRAW + "*") if shape.tag in _GROUPS]:
        lefts, tops, rights, bottoms = zip(*members, strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))
    # A rotated shape has its place in a transformation.
    moved = shape.get(DRAW + "transform", "").partition("translate")[2]
    place = moved or " ".join(shape.get(SVG + a) or shape.get(f"{SVG}{a}1", "0") for a in "xy")
    left, top = [*_lengths(place), 0, 0][:2]
    width, height = (sum(_lengths(shape.get(SVG + side, ""))) for side in ("width", "height"))
    return Box(left, top, left + width, top + height)


@lru_cache(maxsize=1024)  # Slides repeat their places.
def _lengths(text: str) -> list[float]:
    return [float(number) * _POINTS.get(unit, 1) for number, unit in _LENGTH.findall(text)]
