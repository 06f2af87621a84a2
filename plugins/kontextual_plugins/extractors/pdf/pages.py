"""Read and lay out single pages. Each result stands alone, so that workers can share a file."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from kontextual import DocumentBuilder, ExtractorInfo, Locator, NormalizedDocument, Source
from kontextual_plugins.extractors.pdf import doubts
from kontextual_plugins.extractors.pdf.annotations import anchor_text, fill_in
from kontextual_plugins.extractors.pdf.facts import Facts
from kontextual_plugins.extractors.pdf.file import STRETCH, Content, File
from kontextual_plugins.extractors.pdf.pixels import OutOfTurn, Pixels
from kontextual_plugins.reading.layout.blocks import lay_out
from kontextual_plugins.reading.layout.geometry import Box
from kontextual_plugins.reading.layout.long_tables import open_table
from kontextual_plugins.reading.layout.parts import Grid, Link, Sheet, Text

LONG = 200  # Pages. Fewer are read before a second worker has paid for its start.
_NOWHERE = Box(0, 0, 0, 0)


class Leaf(Struct):
    """All that one page gave. `above` is the table that it took the page before to end in.

    `notes` is a document with no text: it has what was not read, and how the rest was.
    """

    sheet: Sheet
    above: Grid | None
    notes: NormalizedDocument
    confidence: float | None  # None if the page is blank.
    is_damaged: bool
    has_pinned_file: bool


class Pages:
    def __init__(self, file: File, facts: Facts, source: Source, info: ExtractorInfo) -> None:
        self._file, self._facts, self._source, self._info = file, facts, source, info
        self._pixels = Pixels(file, source)
        self._count = len(file.document)

    def read(self) -> Iterator[Leaf]:
        """Every page, the same however many workers have had a share in them."""
        ahead: dict[int, Leaf] = {}
        if self._count >= LONG:
            for share in self._source.divide(-(-self._count // STRETCH), self._read_share):
                ahead |= share
        above = None
        for number in range(1, self._count + 1):
            leaf = ahead.pop(number, None)
            # A share cannot know of a table that runs into its first page.
            if not leaf or leaf.above != above:
                leaf = self._leaf(number, above)
            above = open_table(leaf.sheet)
            yield leaf

    def complete(self, content: Content, notes: DocumentBuilder) -> float | None:
        """Add to a page its form values and the words in its pictures, and give its confidence."""
        page = content.page
        if content.annotations.has_fields:
            fill_in(page, self._facts.fields_on(page.number, notes), content.frame)
        if reason := doubts.why_ocr_is_needed(content):
            return self._pixels.read_page(page, reason, notes)
        share = doubts.share_read(content, notes)
        return share * self._pixels.read_pictures(page, notes) if page.words else None

    def _read_share(self, stretches: range) -> dict[int, Leaf]:
        numbers = range(1, self._count + 1)[stretches.start * STRETCH : stretches.stop * STRETCH]
        leaves: dict[int, Leaf] = {}
        self._pixels.sees_all_pages = len(numbers) == self._count
        for number in numbers:
            before = leaves.get(number - 1)
            with suppress(OutOfTurn):
                leaves[number] = self._leaf(number, open_table(before.sheet) if before else None)
        self._pixels.sees_all_pages = True
        return leaves

    def _leaf(self, number: int, above: Grid | None) -> Leaf:
        notes = DocumentBuilder(self._source, self._info)
        if not (content := self._file.content(number)):
            sheet = self._second_reading(number)
            _note_damage(notes, number, "The page is damaged.")
            return Leaf(sheet, above, notes.build(), 0, is_damaged=True, has_pinned_file=False)
        confidence = self.complete(content, notes)
        sheet = self._sheet(content, above)
        if content.annotations.has_media:
            message = "A sound, a film or a 3D model was not read."
            notes.unsupported("object", message, Locator(page=number))
        if content.annotations.has_drawn_words:
            message = "A stamp, a text box or handwriting on top of the page was not read."
            notes.unsupported("drawing", message, Locator(page=number))
        if is_damaged := self._facts.is_damaged(number, content.shapes.forms > 0):
            confidence = 0
            message = "The page is damaged, so some of its content may be missing."
            _note_damage(notes, number, message)
        has_pinned_file = content.annotations.has_pinned_file
        return Leaf(sheet, above, notes.build(), confidence, is_damaged, has_pinned_file)

    def _sheet(self, content: Content, above: Grid | None) -> Sheet:
        page = content.page
        links = [(a, anchor_text(a.words(page))) for a in content.annotations.anchors]
        sheet = lay_out(page, above)
        if not page.words and content.shapes.texts and not content.lost:
            sheet.parts += self._second_reading(page.number).parts
        for anchor, text in links:
            part = next((part for part in sheet.parts if part.holds(anchor.areas[0])), None)
            sheet.links.append(Link(part, anchor.target, text))
        sheet.comments = content.annotations.comments
        return sheet

    def _second_reading(self, number: int) -> Sheet:
        """pypdf's text of a page on which PDFium found none."""
        text = self._facts.page_text(number)
        return Sheet(number, _NOWHERE, [Text(*_NOWHERE.sides, text)] if text else [])


def _note_damage(notes: DocumentBuilder, number: int, message: str) -> None:
    notes.unsupported("page", message, Locator(page=number), "extraction.corrupt")
