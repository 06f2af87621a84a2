"""Open a PDF with PDFium, and read each page's words, drawing and annotations."""

import io
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from pypdfium2 import PdfDocument, PdfiumError, raw

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.pdf import pdfium
from kontextual_plugins.extractors.pdf.annotations import Annotations, annotations_of
from kontextual_plugins.extractors.pdf.glyphs import Glyphs
from kontextual_plugins.extractors.pdf.shapes import Shapes
from kontextual_plugins.extractors.pdf.tags import Tags, drop_unsound
from kontextual_plugins.reading.layout.geometry import Box
from kontextual_plugins.reading.layout.page import Page

if TYPE_CHECKING:
    from PIL.Image import Image

STRETCH = 50  # Pages. Nothing is remembered from one such stretch to the next.
SHOWN_SCALE = 2  # Pixels for each point, of a page that is shown to a person.
SHOWN_SIDE = 4_000  # Pixels. A poster is scaled down to this.

_OBJECT = re.compile(rb"\d obj\b")


class Content(Struct):
    """A page, and what PDFium saw on it besides. `frame` takes the PDF's places to the page's."""

    page: Page
    frame: pdfium.Matrix
    annotations: Annotations
    shapes: Shapes
    lost: int  # Glyphs whose font does not say which letters they are.
    guessed: int  # Glyphs of such a font that read as ASCII.


class File:
    """An open PDF. `password` is the one that opened it."""

    def __init__(self, data: bytes, source: Source) -> None:
        self.password: str | None = None
        try:
            self.document = PdfDocument(data)
        except PdfiumError as error:
            if error.err_code != raw.FPDF_ERR_PASSWORD:
                raise _refusal(data, error.err_code) from error
            self._unlock(data, source)
        self._bookmarks: dict[tuple[int, int], int] = {}
        self._tagged = bool(raw.FPDFCatalog_IsTagged(self.document))

    def _unlock(self, data: bytes, source: Source) -> None:
        passwords = source.passwords()
        for password in passwords:
            try:
                self.document, self.password = PdfDocument(data, password=password), password
            except (PdfiumError, UnicodeError):
                continue
            return
        message = "The PDF needs a password to open."
        if passwords:
            message = "The PDF needs a password, and none of the given ones opens it."
        raise ExtractionError("extraction.encrypted", message, "List it in a --password-file.")

    def close(self) -> None:
        self.document.close()

    def content(self, number: int) -> Content | None:
        """What a page holds, or None if it cannot be loaded."""
        if number % STRETCH == 1:
            self._bookmarks.clear()
        try:
            with self._page(number) as page, closing(page.get_textpage()) as text:
                return self._content(number, page, text)
        except PdfiumError:
            return None

    def _content(self, number: int, page: Any, text: Any) -> Content:
        glyphs = Glyphs(pdfium.pointer_to(text.raw), text.count_chars())
        rotation = page.get_rotation() // 90
        turn = glyphs.main_turn(default=-rotation % 4)
        frame, box = pdfium.frame_of(page.get_bbox(), turn)
        tags = Tags(page, self._bookmarks) if self._tagged else None
        count = raw.FPDFPage_CountObjects(page)
        shapes = Shapes(pdfium.pointer_to(page.raw), count, frame, box, self._tagged)
        words = glyphs.words(frame, turn, box, partial(tags.of, shapes.placed) if tags else None)
        found = Page(number, box, words, shapes.drawing, (turn + rotation) % 4)
        if tags:
            drop_unsound(words)
            found.descriptions = list(tags.descriptions(shapes.marked))
        notes = annotations_of(self.document, page, frame)
        return Content(found, frame, notes, shapes, glyphs.lost, glyphs.guessed)

    def picture(self, page: Page, area: Box, dpi: float) -> "Image":
        """An area of the upright page, in shades of grey."""
        margins = area.left, page.box.bottom - area.bottom, page.box.right - area.right, area.top
        with self._page(page.number) as loaded:
            bitmap = loaded.render(dpi / 72, -90 * page.turn % 360, margins, grayscale=True)
            picture: Image = bitmap.to_pil().copy()
            return picture

    def png(self, number: int) -> bytes:
        """A page as a viewer shows it."""
        if not 1 <= number <= len(self.document):
            raise ExtractionError("asset.not_found", f"It has no page {number}.")
        output = io.BytesIO()
        try:
            with self._page(number) as page:
                scale = min(SHOWN_SCALE, SHOWN_SIDE / max(page.get_size()))
                page.render(scale).to_pil().save(output, "PNG")
        except PdfiumError as error:
            raise ExtractionError("extraction.corrupt", f"Page {number} is damaged.") from error
        return output.getvalue()

    @contextmanager
    def _page(self, number: int) -> Iterator[Any]:
        with closing(self.document[number - 1]) as page:
            yield page


def is_cut_short(data: bytes) -> bool:
    """Whether an object begins after the last end marker. A web server may add its page there."""
    return bool(_OBJECT.search(data, data.rfind(b"%%EOF") + 1))


def _refusal(data: bytes, code: int | None) -> ExtractionError:
    if code == raw.FPDF_ERR_SECURITY:
        message = "The PDF is encrypted for a certificate or a rights management system."
        return ExtractionError("extraction.encrypted", message, "Save an unprotected copy.")
    if is_cut_short(data):
        return ExtractionError("extraction.corrupt", "The PDF is cut short: its end is missing.")
    return ExtractionError("extraction.corrupt", "The PDF is damaged: its pages cannot be found.")
