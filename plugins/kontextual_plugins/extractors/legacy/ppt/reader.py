"""Read a PowerPoint file slide by slide, each with its notes and comments."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from kontextual import DocumentBuilder, Locator, NormalizedDocument, Source
from kontextual_plugins.extractors.legacy.ppt.file import (
    EXTENSIONS,
    Page,
    Presentation,
    Type,
    string,
)
from kontextual_plugins.extractors.legacy.ppt.text import Text, link_of
from kontextual_plugins.extractors.legacy.records import DRAWING, GROUP, Record, Shape, shapes
from kontextual_plugins.reading import content
from kontextual_plugins.reading.content import (
    Aside,
    Cell,
    Item,
    Paragraph,
    Role,
    Table,
    Unread,
    aside,
    write,
)
from kontextual_plugins.reading.ole import Container, reporting_damage, u16, u32
from kontextual_plugins.reading.passages import Link
from kontextual_plugins.reading.slide_order import Box
from kontextual_plugins.reading.slides import Placed, reading_order, title

_DUAL_STORAGE = "PP97_DUALSTORAGE/"  # The newer copy in a file saved for PowerPoint 95 and 97.
_IS_TABLE, _IS_HIDDEN, _SHOWS_MASTER = 0x39F, 0x4, 0x1
_LONGEST_MARGIN = 255  # PowerPoint's own limit.
_SLIDE_MARGINS, _NOTES_MARGINS = 3, 4
# The fields that show a text set under "Header and Footer": that text's number, and its switch.
_MARGIN_FIELDS = {Type.DATE: (0, 0x4), Type.HEADER: (1, 0x10), Type.FOOTER: (2, 0x20)}
_DATE, _FOOTER, _HEADER = 7, 9, 10
_MARGIN_PLACEHOLDERS: dict[int, Aside] = {_DATE: "footer", _FOOTER: "footer", _HEADER: "header"}


def read_ppt(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    container = Container(source.read())
    container.describe(document)
    folder = _DUAL_STORAGE if container.has(f"{_DUAL_STORAGE}PowerPoint Document") else ""
    if not folder and (container.has("PP40") or container.has("Header")):
        message = "The slides of PowerPoint 95 and older are not read. Save the file as .pptx."
        document.unsupported("content", message, code="extraction.depth_unsupported")
        return document.build()
    with reporting_damage():
        presentation = Presentation(container, folder)
        _Deck(presentation).write(document)
    if presentation.has_macros:
        write(document, [content.MACROS])
    document.fields["slide_count"] = len(presentation.slides)
    built = content.finish(document)
    # The title property is often what the template left there, such as "Slide 1".
    shown = [built.text_of(block) for block in built.blocks[:1] if block.kind == "heading"]
    return replace(built, title=shown[0] if shown else None)


class _Deck:
    def __init__(self, presentation: Presentation) -> None:
        self._presentation = presentation
        self._repeated = content.Repeated()
        self._objects = dict(_programs(presentation.document))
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

    def write(self, document: DocumentBuilder) -> None:
        for number, slide in enumerate(self._presentation.slides, 1):
            settings = slide.record.find(Type.SHOW_SETTINGS).data
            locator = Locator(slide=number, hidden=bool(u16(settings, 10) & _IS_HIDDEN))
            if slide.record:
                write(document, self._slide(slide, number), locator)
            else:
                message = f"Slide {number} is missing from the file."
                document.unsupported("slide", message, locator, "extraction.corrupt")

    def _slide(self, slide: Page, number: int) -> list[Item]:
        facts = slide.record.find(Type.SLIDE_ATOM).data
        items, margins = self._page(slide, number, _SLIDE_MARGINS)
        if u16(facts, 20) & _SHOWS_MASTER:
            margins += self._master(u32(facts, 12), number)
        if notes := self._presentation.notes.pop(u32(facts, 16), None):
            spoken, around = self._page(notes, number, _NOTES_MARGINS)
            items += aside("note", spoken)
            margins += around
        for comment in slide.record.each(*EXTENSIONS, Type.COMMENT):
            text = string(comment, 1).replace("\r", "\n")
            items += content.comment(string(comment, 0), [Paragraph(text)])
        return items + self._repeated.new(margins)

    def _page(self, page: Page, number: int, kind: int) -> tuple[list[Item], list[list[Item]]]:
        """A page's own content, and its headers and footers."""
        own = page.record.find(Type.MARGINS)
        texts = _margin_texts(own) if own else self._margins.get(kind, {})
        reader = self._reader(page, number, texts)
        items = reading_order(map(reader.place, _drawn(page))) + reader.unplaced()
        for field, text in texts.items():
            margin: Aside = "header" if field == Type.HEADER else "footer"
            reader.margins.append(aside(margin, [Paragraph(text)]))
        return items, reader.margins

    def _master(self, master_id: int, number: int) -> list[list[Item]]:
        """The text that a master shows on its slides. Its placeholders only prompt the author."""
        master = self._presentation.masters.pop(master_id, None)
        if master is None:
            return []
        reader = self._reader(master, number, {})
        fixed = (shape for shape in _drawn(master) if not _placeholder(shape))
        return [aside("footer", reading_order(map(reader.place, fixed)))]

    def _reader(self, page: Page, number: int, margins: dict[int, str]) -> "_Shapes":
        values: dict[int, str] = dict.fromkeys(
            (*_MARGIN_FIELDS, Type.TODAY, Type.FORMATTED_TODAY), ""
        )
        texts = {
            index: Text(records, self._numberings.get((page.id, index), b""))
            for index, records in enumerate(page.texts)
        }
        shown = {**values, **margins, Type.SLIDE_NUMBER: str(number)}
        return _Shapes(texts, shown, self._presentation.links, self._objects)


class _Shapes:
    """Reads the shapes of one page, and sets those of headers and footers aside in `margins`."""

    def __init__(
        self,
        texts: dict[int, Text],
        values: dict[int, str],
        links: dict[int, str],
        objects: dict[int, str],
    ) -> None:
        self.margins: list[list[Item]] = []
        self._texts, self._values, self._links, self._objects = texts, values, links, objects

    def place(self, shape: Shape) -> Placed:
        box = _box(shape)
        if u32(shape.options.get(_IS_TABLE, b"")) & 1:
            return Placed(box, [self._table(shape.members)])
        if shape.members:
            return Placed(box, reading_order(map(self.place, shape.members)))
        text, placeholder = self._text(shape), _placeholder(shape)
        if placeholder in _MARGIN_PLACEHOLDERS:
            self.margins.append(aside(_MARGIN_PLACEHOLDERS[placeholder], self._read(text)))
        if placeholder in _MARGIN_PLACEHOLDERS or text.is_slide_number:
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
            return self._texts.pop(u32(reference.data), None) or Text([])
        numbering = shape.record.find(Type.CLIENT_DATA, *EXTENSIONS, Type.NUMBERING)
        return Text(box.children, numbering.data)

    def _read(self, text: Text) -> list[Item]:
        paragraphs = text.paragraphs(self._links, self._values)
        return title(paragraphs) if text.is_title else [*paragraphs]

    def _extras(self, shape: Shape) -> list[Item]:
        client = shape.record.find(Type.CLIENT_DATA)
        if reference := client.find(Type.OBJECT_REFERENCE):
            program = self._objects.get(u32(reference.data))
            media = Unread("media", "A film or sound is not read.")
            items = [media if program is None else content.embedded(program)]
            extras: list[Item] = [Paragraph(shape.description, Role("image")), *items]
        else:
            extras = shape.artwork()
        if target := link_of(client.find(Type.ACTION), self._links):
            extras.append(Paragraph("", links=[Link(target)]))
        return extras

    def _table(self, members: list[Shape]) -> Table:
        """A table is a group of rectangles, and of lines, which have no area."""
        boxes = {_box(shape): shape for shape in members}
        boxes = {box: shape for box, shape in boxes.items() if box[0] < box[2] and box[1] < box[3]}
        lefts, tops = (sorted({box[side] for box in boxes}) for side in (0, 1))
        cells = []
        for (left, top, right, bottom), shape in boxes.items():
            row, column = bisect_left(tops, top), bisect_left(lefts, left)
            rows, columns = bisect_left(tops, bottom) - row, bisect_left(lefts, right) - column
            cells.append(Cell(row, column, self._read(self._text(shape)), rows, columns))
        return Table(sorted(cells, key=lambda cell: (cell.row, cell.column)))


def _drawn(page: Page) -> list[Shape]:
    return shapes(page.record.find(Type.DRAWING, DRAWING, GROUP))


def _placeholder(shape: Shape) -> int:
    return u16(shape.record.find(Type.CLIENT_DATA, Type.PLACEHOLDER).data, 4) & 0xFF


def _box(shape: Shape) -> Box:
    if anchor := shape.record.find(Type.CHILD_ANCHOR):
        left, top, right, bottom = struct.unpack_from("<4i", anchor.data)
    else:
        data = shape.record.find(Type.ANCHOR).data or bytes(8)
        top, left, right, bottom = struct.unpack_from("<4h" if len(data) < 16 else "<4i", data)
    return Box(left, top, right, bottom)


def _margin_texts(record: Record) -> dict[int, str]:
    switches = u16(record.find(Type.MARGINS_ATOM).data, 2)
    return {
        field: string(record, number)[:_LONGEST_MARGIN]
        for field, (number, switch) in _MARGIN_FIELDS.items()
        if switches & switch
    }


def _programs(document: Record) -> Iterator[tuple[int, str]]:
    """The id of each embedded or linked object, and the program that made it."""
    for entry in document.find(Type.OBJECTS).children:
        if entry.type in (Type.EMBEDDED, Type.LINKED, Type.CONTROL):
            yield u32(entry.find(Type.OBJECT_ATOM).data, 8), string(entry, 2)
