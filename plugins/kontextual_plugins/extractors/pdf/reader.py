"""Read a PDF page by page, then write its document once the roles of all passages are known."""

import re
from itertools import pairwise, takewhile
from typing import Any

from msgspec import Struct

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
)
from kontextual_plugins.extractors.pdf import annotations, rescue
from kontextual_plugins.extractors.pdf.cells import Grid
from kontextual_plugins.extractors.pdf.exponents import raise_digits
from kontextual_plugins.extractors.pdf.facts import Facts
from kontextual_plugins.extractors.pdf.geometry import Box
from kontextual_plugins.extractors.pdf.hyphens import BREAK, Spelling, carried_back
from kontextual_plugins.extractors.pdf.layout import Part, lay_out, texts_of
from kontextual_plugins.extractors.pdf.pages import Page, batches, is_cut_short, upright_pages
from kontextual_plugins.extractors.pdf.prose import Passage
from kontextual_plugins.extractors.pdf.roles import assign_roles

XFA_ONLY = 2  # PDFium's form type for a form that draws its own pages.
_FILE_NAME = re.compile(r"(?i)untitled.{0,12}|Microsoft \w+ - .*|.*\.[a-z]{3,4}")


class Laid(Struct):
    """What is kept of a page. `confidence` is None for a blank one."""

    number: int
    parts: list[Part]
    confidence: float | None
    box: Box
    turn: int = 0
    anchors: list[annotations.Anchor] = []
    comments: list[tuple[str, Box]] = []
    damaged: bool = False

    def locate(self, box: Box) -> Locator:
        """Text whose place is unknown has a box with no extent."""
        if not box.width and not box.height:
            return Locator(page=self.number)
        box = box.turned_back(self.box, self.turn) if self.turn else box
        corners = round(box.left, 1), round(box.top, 1), round(box.right, 1), round(box.bottom, 1)
        return Locator(page=self.number, box=corners)


def read(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.size:
        return document.build()
    # liteparse hands anything that is no PDF to an office suite.
    start = source.read().find(b"%PDF-", 0, 1024)
    if start < 0:
        raise ExtractionError("extraction.corrupt", "The file does not begin as a PDF does.")
    pages = _Reading(source, source.read()[start:], document).pages()
    prose = {p.number: [part for part in p.parts if isinstance(part, Passage)] for p in pages}
    _mend_broken_words([part for page in pages for part in page.parts])
    assign_roles(prose, document.fields.get("outline", []))
    document.title = _title(document.fields.get("title", ""), prose.get(1, []))
    for page in pages:
        _write(page, document)
    scores = [page.confidence for page in pages if page.confidence is not None]
    return document.build(confidence=round(sum(scores) / len(scores), 2) if scores else 1.0)


class _Reading:
    """One pass over a file, which notes in the document whatever it cannot read."""

    def __init__(self, source: Source, data: bytes, document: DocumentBuilder) -> None:
        self._source = source
        self._document = document
        self._facts = Facts(data, document)
        self._data = self._facts.with_sized_pages()

    def pages(self) -> list[Laid]:
        laid, pinned_files, result = [], [], None
        for result in batches(self._data):
            pages = upright_pages(self._data, result)
            unread = rescue.needing_ocr(self._data, pages)
            laid += [self._page(page, unread.get(page.number)) for page in pages]
            laid += [self._damaged(error.page_num) for error in result.page_errors]
            pinned_files += [page.number for page in pages if annotations.has_pinned_file(page)]
        if result is not None:
            self._facts.record(result, pinned_files)
            self._note_losses(result, laid)
        return sorted(laid, key=lambda page: page.number)

    def _page(self, page: Page, needs_ocr: str | None) -> Laid:
        rescue.mend_arabic(page, self._facts)
        if page.suspects:
            raise_digits(page.pieces, page.suspects, self._facts.drawn_text(page.number))
        annotations.fill_in(page)
        anchors, comments = [*annotations.anchors(page)], [*annotations.comments(page)]
        parts = lay_out(page)
        laid = Laid(
            page.number, parts, 1 if parts else None, page.box, page.turn, anchors, comments
        )
        if needs_ocr:
            self._scan(page, laid, needs_ocr)
        else:
            self._note_unread(page, laid)
        if self._facts.is_damaged(page.number):
            self._note_damage(laid, "The page is damaged, so some of its content may be missing.")
        return laid

    def _scan(self, page: Page, laid: Laid, reason: str) -> None:
        document, laid.confidence = self._document, 0
        if language := self._source.ocr_language():
            found, laid.confidence = rescue.recognised(
                page, self._data, language, self._source, document
            )
            # A stamp or a page number below the scan stays below it.
            split = sum(bool(found) and part.y < found[0].top for part in laid.parts)
            laid.parts[split:split] = found
            ocr = {"engine": "tesseract", "language": language, "pages": []}
            document.metadata.setdefault("ocr", ocr)["pages"].append(page.number)
        else:
            locator = Locator(page=page.number)
            document.unsupported("page", f"{reason} It needs OCR.", locator, "extraction.needs_ocr")
        if not laid.parts and not page.garbled:
            laid.parts += rescue.second_reading(page.number, self._facts)

    def _damaged(self, number: int) -> Laid:
        laid = Laid(number, [*rescue.second_reading(number, self._facts)], 0, Box(0, 0, 0, 0))
        self._note_damage(laid, "The page is damaged.")
        return laid

    def _note_damage(self, laid: Laid, message: str) -> None:
        laid.damaged, laid.confidence = True, 0
        self._document.unsupported("page", message, Locator(page=laid.number), "extraction.corrupt")

    def _note_unread(self, page: Page, laid: Laid) -> None:
        note, locator = self._document.unsupported, Locator(page=page.number)
        for picture in page.pictures:
            note("image", "An image was not read.", laid.locate(picture))
        if page.garbled:
            note("text", "Some symbols are in a font that does not say what they are.", locator)
        if page.shapes and not page.pieces:
            note("drawing", "The page holds a drawing and no text.", locator)
        if annotations.has_media(page):
            note("object", "A sound, a film or a 3D model was not read.", locator)

    def _note_losses(self, result: Any, laid: list[Laid]) -> None:
        if result.form_type == XFA_ONLY:
            message = "The PDF is an XFA form, whose content only Adobe's programs show."
            self._document.unsupported("form", message)
        cut_short = is_cut_short(self._data)
        if cut_short or any(page.damaged for page in laid):
            message = f"The PDF is {'cut short' if cut_short else 'damaged'}"
            if not any(page.parts for page in laid):
                raise ExtractionError("extraction.corrupt", f"{message}: no page can be read.")
            self._document.warn("extraction.corrupt", f"{message}; the rest was read.")
        if cut_short:
            message = "The PDF is cut short; content may be missing."
            self._document.unsupported("page", message, code="extraction.corrupt")


def _mend_broken_words(parts: list[Part]) -> None:
    running = [part for part in parts if isinstance(part, Passage) and not part.margin]
    for before, passage in pairwise(running):
        if before.kind != "code" and passage.kind == "paragraph":
            before.text, passage.text = carried_back(before.text, passage.text)
    broken = [part for part in parts if any(BREAK in text for text in texts_of(part))]
    if not broken:
        return
    spelling = Spelling(text for part in parts for text in texts_of(part))
    for part in broken:
        if isinstance(part, Grid):
            part.rows = [[spelling.mend(cell) for cell in row] for row in part.rows]
        else:
            part.text = spelling.mend(part.text) or "-"


def _title(declared: str, first_page: list[Passage]) -> str | None:
    """Programs fill the title with a file's name; the heading that opens page 1 says more."""
    if declared and not _FILE_NAME.fullmatch(declared):
        return declared
    opening = takewhile(lambda passage: len(passage.text) < 200, first_page[:4])
    return next((p.text for p in opening if p.kind == "heading" and p.level == 1), None)


def _write(page: Laid, document: DocumentBuilder) -> None:
    blocks = [(part, _add(part, page.locate(part), document)) for part in page.parts]
    for anchor in page.anchors:
        block = next((index for part, index in blocks if part.holds(anchor.box)), None)
        document.link(anchor.target, anchor.text, block=block)
    for text, box in page.comments:
        document.block("comment", text, page.locate(box))


def _add(part: Part, locator: Locator, document: DocumentBuilder) -> int | None:
    if isinstance(part, Grid):
        header, rows = (part.rows[0], part.rows[1:]) if part.head else (None, part.rows)
        more = max(part.head - 1, 0)
        return document.table(rows, header, header_rows=more, spans=part.spans, locator=locator)
    if part.kind == "heading":
        return document.heading(part.as_printed, part.level, locator)
    if part.kind == "list_item":
        return document.list_item(part.text, part.level, part.marker, locator)
    if part.kind == "code":
        return document.code(part.text, None, locator)
    return document.block(part.kind, part.as_printed, locator)
