"""Read an OpenDocument presentation slide by slide, each with its notes and comments."""

import re
from collections.abc import Iterable

from kontextual import DocumentBuilder, Locator, NormalizedDocument, Source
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
from kontextual_plugins.reading.content import (
    Aside,
    Item,
    Paragraph,
    Repeated,
    aside,
    finish,
    write,
)
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.slide_order import Box
from kontextual_plugins.reading.slides import Placed, reading_order, title

_CLASS = PRESENTATION + "class"
_GROUPS = (DRAW + "g", DRAW + "a")
_MARGINS: dict[str | None, Aside] = {"header": "header", "footer": "footer", "date-time": "footer"}
_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d*)?)([a-z]*)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pc": 12, "px": 0.75}


def read_presentation(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    file = File(source, "presentation")
    file.describe(document)
    deck, slides = _Deck(file), file.body.findall(DRAW + "page")
    document.fields["slide_count"] = len(slides)
    for number, slide in enumerate(slides, 1):
        locator = Locator(slide=number, hidden=deck.is_hidden(slide))
        write(document, deck.slide(slide, number), locator)
    return finish(document)


class _Deck:
    def __init__(self, file: File) -> None:
        self._text, self._master_text = Text(file, file.content), Text(file, file.styles)
        masters = file.styles.iterfind(f"{OFFICE}master-styles/{STYLE}master-page")
        self._masters = {master.get(STYLE + "name"): master for master in masters}
        self._declared = {
            (entry.tag, entry.get(PRESENTATION + "name")): entry.text or ""
            for entry in file.body.iterchildren(PRESENTATION + "*")
        }
        self._repeated = Repeated()
        self._margins: list[list[Item]] = []
        self._master_text.values = {TEXT + name: "" for name in ("page-number", "date", "time")}

    def is_hidden(self, slide: Element) -> bool:
        return self._text.styles.get("drawing-page", slide.get(DRAW + "style-name")).is_hidden

    def slide(self, slide: Element, number: int) -> list[Item]:
        self._margins = []
        self._text.values = {TEXT + "page-number": str(number)}
        items = self._page(slide)
        for notes in slide.iterchildren(PRESENTATION + "notes"):
            items += aside("note", self._page(notes))
        items += self._text.read(slide.iterchildren("{*}annotation"))
        if (master := self._masters.pop(slide.get(DRAW + "master-page-name"), None)) is not None:
            # A master's placeholders only prompt the author; its other text shows on the slide.
            fixed = [shape for shape in master if shape.get(_CLASS) in (None, *_MARGINS)]
            self._margins.append(aside("footer", self._shapes(fixed, self._master_text)))
        return items + self._repeated.new(self._margins)

    def _page(self, page: Element) -> list[Item]:
        for name, kind in _MARGINS.items():
            key = f"{PRESENTATION}{name}-decl", page.get(f"{PRESENTATION}use-{name}-name")
            self._margins.append(aside(kind, [Paragraph(self._declared.pop(key, ""))]))
        return self._shapes(page, self._text)

    def _shapes(self, shapes: Iterable[Element], text: Text) -> list[Item]:
        drawn = (shape for shape in shapes if shape.tag.startswith(DRAW))
        return reading_order([self._place(shape, text) for shape in drawn])

    def _place(self, shape: Element, text: Text) -> Placed:
        kind, box = shape.get(_CLASS), _box(shape)
        if kind == "page-number" or shape.get(PRESENTATION + "placeholder") == "true":
            return Placed(box, [])
        items = self._shapes(shape, text) if shape.tag == DRAW + "g" else text.read([shape])
        if kind in _MARGINS:
            self._margins.append(aside(_MARGINS[kind], items))
            return Placed(box, [])
        return Placed(box, title(items), is_title=True) if kind == "title" else Placed(box, items)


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


def _lengths(text: str) -> list[float]:
    return [float(number) * _POINTS.get(unit, 1) for number, unit in _LENGTH.findall(text)]
