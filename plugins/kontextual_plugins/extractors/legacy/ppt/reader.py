"""Read a PowerPoint file slide by slide, each with its notes and comments."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from kontextual import BlockKind, DocumentBuilder, NormalizedDocument
from kontextual_plugins.extractors.legacy.ppt.file import (
    EXTENSIONS,
    Page,
    Presentation,
    Type,
    string,
)
from kontextual_plugins.extractors.legacy.ppt.salvage import loose_texts
from kontextual_plugins.extractors.legacy.ppt.text import Text, link_of
from kontextual_plugins.reading.content import (
    MACROS,
    Item,
    Link,
    Note,
    Paragraph,
    Unread,
    alt_text,
    comment,
)
from kontextual_plugins.reading.office_art import DRAWING, GROUP, Record, Shape, shapes
from kontextual_plugins.reading.ole import WIPED, Container, surviving_damage, u16, u32, unpack
from kontextual_plugins.reading.slide_order import Box, Placed, reading_order
from kontextual_plugins.reading.slides import Slide, title, write_slides
from kontextual_plugins.reading.tables import Cell, lay_out
from kontextual_plugins.reading.writer import Writer

_DUAL_STORAGE = "PP97_DUALSTORAGE/"  # The newer copy in a file saved for PowerPoint 95 and 97.
_IS_TABLE, _IS_HIDDEN, _SHOWS_MASTER = 0x39F, 0x4, 0x1
_LONGEST_MARGIN = 255  # PowerPoint's own limit.
_SLIDE_MARGINS, _NOTES_MARGINS = 3, 4
# The fields that show a text set under "Header and Footer": that text's number, and its switch.
_MARGIN_FIELDS = {Type.DATE: (0, 0x4), Type.HEADER: (1, 0x10), Type.FOOTER: (2, 0x20)}
_DATE, _FOOTER, _HEADER = 7, 9, 10
_MARGIN_PLACEHOLDERS: dict[int, BlockKind] = {_DATE: "footer", _FOOTER: "footer", _HEADER: "header"}


def read_ppt(document: DocumentBuilder) -> NormalizedDocument:
    data, writer = document.source.read(), Writer(document)
    losses: list[str] = []
    with surviving_damage(losses):
        container = Container(data, losses)
        container.describe(document)
        folder = _DUAL_STORAGE if container.has(f"{_DUAL_STORAGE}PowerPoint Document") else ""
        if not folder and (container.has("PP40") or container.has("Header")):
            message = "The slides of PowerPoint 95 and older are not read. Save the file as .pptx."
            document.unsupported("content", message, code="extraction.depth_unsupported")
            return document.build()
        data = container.stream(f"{folder}PowerPoint Document") or data
        presentation = Presentation(container, document.source.limits, folder)
        write_slides(writer, _Deck(presentation).slides(losses))
        if presentation.is_damaged:
            losses.append(WIPED)
        writer.write([MACROS] * presentation.has_macros)
    if losses:
        writer.locator = None
        writer.write(loose_texts(data, document.build().text))
    # The title property is often what the template left there.
    shown = " ".join((writer.shown_title or "").split())
    return replace(writer.finish(losses), title=shown or None)


class _Deck:
    def __init__(self, presentation: Presentation) -> None:
        self._presentation = presentation
        path = (Type.DOCUMENT_INFO, *EXTENSIONS, Type.OUTLINE_NUMBERING)
        self._numberings = {
            (u32(header.data), header.instance): numbering.data
            for header, numbering in pairwise(presentation.document.find(*path).children)
            if numbering.type == Type.NUMBERING
        }
        self._margins = {
            record.instance: _margin_texts(record)
            for record in presentation.document.each(Type.MARGINS)
        }

    def slides(self, losses: list[str]) -> Iterator[Slide | None]:
        for number, page in enumerate(self._presentation.slides, 1):
            slide = None
            with surviving_damage(losses):
                slide = self._slide(page, number) if page.record else None
            if slide is None:
                losses.append("The file is damaged, and has lost a slide.")
            yield slide

    def _slide(self, page: Page, number: int) -> Slide:
        facts = page.record.find(Type.SLIDE_ATOM).data
        slide = Slide(self._page(page, number, _SLIDE_MARGINS))
        slide.hidden = bool(u16(page.record.find(Type.SHOW_SETTINGS).data, 10) & _IS_HIDDEN)
        if u16(facts, 20) & _SHOWS_MASTER:
            slide.fixed = self._master(u32(facts, 12), number)
        if notes := self._presentation.notes.pop(u32(facts, 16), None):
            slide.notes = self._page(notes, number, _NOTES_MARGINS)
        for found in page.record.each(*EXTENSIONS, Type.COMMENT):
            text = string(found, 1).replace("\r", "\n")
            slide.comments.append(comment(string(found, 0), [Paragraph("paragraph", text)]))
        return slide

    def _page(self, page: Page, number: int, kind: int) -> list[Item]:
        own = page.record.find(Type.MARGINS)
        texts = _margin_texts(own) if own else self._margins.get(kind, {})
        reader = self._reader(page, number, texts)
        items = reading_order(map(reader.place, _drawn(page))) + reader.unplaced()
        for field, text in texts.items():
            margin: BlockKind = "header" if field == Type.HEADER else "footer"
            items.append(Note(margin, [Paragraph("paragraph", text)]))
        return items

    def _master(self, master_id: int, number: int) -> list[Item]:
        """The text that a master shows on its slides. Its placeholders only prompt the author."""
        master = self._presentation.masters.pop(master_id, None)
        if master is None:
            return []
        fixed = (shape for shape in _drawn(master) if not _placeholder(shape))
        return reading_order(map(self._reader(master, number, {}).place, fixed))

    def _reader(self, page: Page, number: int, margins: dict[int, str]) -> "_Shapes":
        values: dict[int, str] = dict.fromkeys(
            (*_MARGIN_FIELDS, Type.TODAY, Type.FORMATTED_TODAY), ""
        )
        texts = {
            index: Text(self._presentation, records, self._numberings.get((page.id, index), b""))
            for index, records in enumerate(page.texts)
        }
        shown = {**values, **margins, Type.SLIDE_NUMBER: str(number)}
        return _Shapes(self._presentation, texts, shown)


class _Shapes:
    """Reads the shapes of one page. `values` are the texts of its fields."""

    def __init__(
        self, presentation: Presentation, texts: dict[int, Text], values: dict[int, str]
    ) -> None:
        self._presentation, self._texts, self._values = presentation, texts, values

    def place(self, shape: Shape) -> Placed:
        box = _box(shape)
        if u32(shape.options.get(_IS_TABLE, b"")) & 1:
            return Placed(box, self._table(shape.members))
        if shape.members:
            return Placed(box, reading_order(map(self.place, shape.members)))
        text, placeholder = self._text(shape), _placeholder(shape)
        if placeholder in _MARGIN_PLACEHOLDERS:
            return Placed(box, [Note(_MARGIN_PLACEHOLDERS[placeholder], self._read(text))])
        if text.is_slide_number:
            return Placed(box, [])
        items = self._read(text)
        if text.shows_today:
            items.append(Unread("field", "A date that updates itself is not read."))
        return Placed(box, items + self._extras(shape), bool(items and text.is_title))

    def unplaced(self) -> list[Item]:
        """Outline text that no shape refers to."""
        return [item for text in self._texts.values() for item in self._read(text)]

    def _text(self, shape: Shape) -> Text:
        box = shape.record.find(Type.TEXT_BOX)
        if reference := box.find(Type.TEXT_REFERENCE):
            return self._texts.pop(u32(reference.data), None) or Text(self._presentation, [])
        numbering = shape.record.find(Type.CLIENT_DATA, *EXTENSIONS, Type.NUMBERING)
        return Text(self._presentation, box.children, numbering.data)

    def _read(self, text: Text) -> list[Item]:
        items = text.items(self._values)
        return title(items) if items and text.is_title else items

    def _extras(self, shape: Shape) -> list[Item]:
        client = shape.record.find(Type.CLIENT_DATA)
        if reference := client.find(Type.OBJECT_REFERENCE):
            extras = [*alt_text(shape.description), self._presentation.object(u32(reference.data))]
        else:
            extras = shape.artwork(self._presentation.pictures)
        if target := link_of(client.find(Type.ACTION), self._presentation.links):
            extras.append(Paragraph("image", links=[Link(target)]))
        return extras

    def _table(self, members: list[Shape]) -> list[Item]:
        """A table is a group of rectangles, and of lines, which have no area."""
        boxes = {_box(shape): shape for shape in members}
        boxes = {box: shape for box, shape in boxes.items() if box[0] < box[2] and box[1] < box[3]}
        lefts, tops = (sorted({box[side] for box in boxes}) for side in (0, 1))
        cells = []
        for (left, top, right, bottom), shape in boxes.items():
            row, column = bisect_left(tops, top), bisect_left(lefts, left)
            rows, columns = bisect_left(tops, bottom) - row, bisect_left(lefts, right) - column
            cells.append(Cell(row, column, self._read(self._text(shape)), rows, columns))
        return lay_out(sorted(cells, key=lambda cell: (cell.row, cell.column)))


def _drawn(page: Page) -> list[Shape]:
    return shapes(page.record.find(Type.DRAWING, DRAWING, GROUP))


def _placeholder(shape: Shape) -> int:
    return u16(shape.record.find(Type.CLIENT_DATA, Type.PLACEHOLDER).data, 4) & 0xFF


def _box(shape: Shape) -> Box:
    if anchor := shape.record.find(Type.CHILD_ANCHOR):
        left, top, right, bottom = unpack("<4i", anchor.data)
    else:
        data = shape.record.find(Type.ANCHOR).data or bytes(8)
        top, left, right, bottom = unpack("<4h" if len(data) < 16 else "<4i", data)
    return Box(left, top, right, bottom)


def _margin_texts(record: Record) -> dict[int, str]:
    switches = u16(record.find(Type.MARGINS_ATOM).data, 2)
    return {
        field: string(record, number)[:_LONGEST_MARGIN]
        for field, (number, switch) in _MARGIN_FIELDS.items()
        if switches & switch
    }
