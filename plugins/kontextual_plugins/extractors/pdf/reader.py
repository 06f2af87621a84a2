"""Read a PDF page by page, and note in its document whatever could not be read."""

import re
from contextlib import closing
from itertools import takewhile
from math import fsum

from pypdfium2 import raw

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
)
from kontextual_plugins.extractors.pdf import doubts
from kontextual_plugins.extractors.pdf.annotations import anchor_text, fill_in
from kontextual_plugins.extractors.pdf.facts import Facts, has_no_pages
from kontextual_plugins.extractors.pdf.file import Content, File, is_cut_short
from kontextual_plugins.extractors.pdf.pixels import Pixels
from kontextual_plugins.reading.layout.blocks import lay_out
from kontextual_plugins.reading.layout.geometry import Box
from kontextual_plugins.reading.layout.parts import Link, Sheet, Text
from kontextual_plugins.reading.layout.writing import finish, write

_FILE_NAME = re.compile(r"(?i)untitled.{0,12}|Microsoft \w+ - .*|.*\.[a-z]{3,4}")
_NOWHERE = Box(0, 0, 0, 0)


def read(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.size:
        return document.build()
    start = source.read().find(b"%PDF-", 0, 1024)
    if start < 0:
        raise ExtractionError("extraction.corrupt", "The file does not begin as a PDF does.")
    data = source.read()[start:]
    try:
        file = File(data, source)
    except ExtractionError:
        if has_no_pages(data):
            return document.build()
        raise
    with closing(file):
        reading = Reading(file, data, source, document)
        reading.read_pages()
    sheets, scores = reading.sheets, reading.confidences
    finish(sheets, document.fields.get("outline", []))
    document.title = _title(document.fields.get("title", ""), sheets[0].texts if sheets else [])
    write(sheets, document)
    if doubtful := {str(page): round(score, 2) for page, score in scores.items() if score < 0.995}:
        document.metadata["page_confidence"] = doubtful
    return document.build(
        confidence=round(fsum(scores.values()) / len(scores), 2) if scores else 1.0
    )


class Reading:
    """One pass over a file. `confidences` has each page that is not blank."""

    def __init__(self, file: File, data: bytes, source: Source, document: DocumentBuilder) -> None:
        self.sheets: list[Sheet] = []
        self.confidences: dict[int, float] = {}
        self._file, self._data, self._document = file, data, document
        self._facts = Facts(data, file.password, document)
        self._pixels = Pixels(file, source, document)
        self._pinned_files: list[int] = []
        self._damaged = False

    def read_pages(self) -> None:
        for number in range(1, len(self._file.document) + 1):
            content = self._file.content(number)
            self.sheets.append(self._sheet(content) if content else self._second_reading(number))
            if not content:
                self._note_damage(number, "The page is damaged.")
            elif self._facts.is_damaged(number, content.shapes.forms > 0):
                self._note_damage(
                    number, "The page is damaged, so some of its content may be missing."
                )
        self._facts.record(self._file.document, self._pinned_files)
        self._note_losses()

    def complete(self, content: Content) -> float | None:
        """Add to a page its form values and the words in its pictures, and give its confidence."""
        page = content.page
        if content.annotations.has_fields:
            fill_in(page, self._facts.fields_on(page.number), content.frame)
        if reason := doubts.why_ocr_is_needed(content):
            return self._pixels.read_page(page, reason)
        share = doubts.share_read(content, self._document)
        return share * self._pixels.read_pictures(page) if page.words else None

    def _sheet(self, content: Content) -> Sheet:
        page, notes = content.page, content.annotations
        confidence = self.complete(content)
        covered = [(anchor, anchor.words(page)) for anchor in notes.anchors]
        links = [(anchor, anchor_text(words)) for anchor, words in covered]
        sheet = lay_out(page, self.sheets[-1] if self.sheets else None)
        if not page.words and content.shapes.texts and not content.lost:
            sheet.parts += self._second_reading(page.number).parts
        for anchor, text in links:
            part = next((part for part in sheet.parts if part.holds(anchor.areas[0])), None)
            sheet.links.append(Link(part, anchor.target, text))
        sheet.comments = notes.comments
        if confidence is not None:
            self.confidences[page.number] = confidence
        if notes.has_media:
            message = "A sound, a film or a 3D model was not read."
            self._document.unsupported("object", message, Locator(page=page.number))
        if notes.has_pinned_file:
            self._pinned_files.append(page.number)
        return sheet

    def _second_reading(self, number: int) -> Sheet:
        """pypdf's text of a page on which PDFium found none."""
        text = self._facts.page_text(number)
        return Sheet(number, _NOWHERE, [Text(*_NOWHERE.sides, text)] if text else [])

    def _note_damage(self, number: int, message: str) -> None:
        self._damaged, self.confidences[number] = True, 0
        self._document.unsupported("page", message, Locator(page=number), "extraction.corrupt")

    def _note_losses(self) -> None:
        if self._file.document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            message = "The PDF is an XFA form, whose content only Adobe's programs show."
            self._document.unsupported("form", message)
        cut_short = is_cut_short(self._data)
        if cut_short or self._damaged:
            message = f"The PDF is {'cut short' if cut_short else 'damaged'}"
            if not any(sheet.parts for sheet in self.sheets):
                raise ExtractionError("extraction.corrupt", f"{message}: no page can be read.")
            self._document.warn("extraction.corrupt", f"{message}; the rest was read.")
        if cut_short:
            message = "The PDF is cut short; content may be missing."
            self._document.unsupported("page", message, code="extraction.corrupt")


def _title(declared: str, first_page: list[Text]) -> str | None:
    """Programs fill the title with a file's name; the heading that opens page 1 says more."""
    if declared and not _FILE_NAME.fullmatch(declared):
        return declared
    opening = takewhile(lambda text: len(text.text) < 200, first_page[:4])
    return next((t.text for t in opening if t.kind == "heading" and t.level == 1), None)
