"""Read with OCR what a PDF has only as pixels or shapes: whole pages, and pictures on others."""

from copy import deepcopy
from hashlib import sha256

from kontextual import DocumentBuilder, Locator, Source
from kontextual_plugins.extractors.pdf.file import File
from kontextual_plugins.reading import ocr
from kontextual_plugins.reading.layout.geometry import Box, Piece
from kontextual_plugins.reading.layout.page import Page
from kontextual_plugins.reading.layout.parts import Sheet
from kontextual_plugins.reading.tesseract import DOUBTFUL

DPI = 300
MAX_SIDE = 7_000  # Pixels. A poster is rendered more coarsely, not at any cost.
ICON = 72  # Points. A picture that is no wider, or not half as high, holds nothing to read.
MAX_PICTURES = 40  # The most that OCR reads in one file, so that photographs cause no timeout.
# The letters that a square point of picture is taken to hide: a tenth of what it holds of prose.
HIDDEN_LETTERS = 0.0015


class OutOfTurn(Exception):
    """Whether a picture is read depends on the pages before it, which a share has not seen."""


class Pixels:
    def __init__(self, file: File, source: Source) -> None:
        self.sees_all_pages = True
        self._file, self._source = file, source
        self._read_before: dict[bytes, tuple[Page, float]] = {}  # A logo is on every page.

    def read_page(self, page: Page, reason: str, notes: DocumentBuilder) -> float:
        """Add what OCR reads beyond the text that the page has already, and say how sure it is."""
        locator = Locator(page=page.number)
        if not (language := self._source.ocr_language()):
            notes.unsupported("page", f"{reason} It needs OCR.", locator, ocr.NEEDS_OCR)
            return 0
        scan, confidence = self._scan(page, page.box, language, notes)
        if scan.words or not page.words:
            ocr.note_doubts(notes, confidence if scan.words else None, locator)
        if scan.turn:  # What little text the page has of its own, OCR has read as well.
            page.words, page.box, page.turn = [], scan.box, (page.turn + scan.turn) % 4
        own = page.words
        page.words = [
            word
            for word in scan.words
            if not any(o.touches(word) and o.grown(2).holds(word) for o in own)
        ] + own
        page.drawing, page.scanned = scan.drawing, True
        # A picture with no words on it says nothing against the text that the page has of its own.
        return confidence if scan.words or not own else 1

    def read_pictures(self, page: Page, notes: DocumentBuilder) -> float:
        """Add the words in a page's pictures, and give the share of its text that is then sure."""
        pictures = page.drawing.pictures
        large = [p for p in pictures[:MAX_PICTURES] if p.width > ICON and p.height > ICON / 2]
        # Text that lies on a picture is its text layer, or has it for a background.
        large = [picture for picture in large if len(picture.held(page.words)) < 10]
        language = self._source.ocr_language() if large else None
        if language and not self.sees_all_pages:
            raise OutOfTurn
        sure = whole = float(_letters(page.words) if large else 1)
        for picture in large:
            reading = self._reading(page, picture, language, notes) if language else None
            if reading is None:
                whole += HIDDEN_LETTERS * picture.area
                continue
            scan, confidence = reading
            if confidence >= DOUBTFUL and not scan.turn:  # OCR finds letters in any photograph.
                letters = _letters(scan.words)
                sure, whole = sure + confidence * letters, whole + letters
                _take_in(page, scan, picture)
        sheet = Sheet(page.number, page.box, turn=page.turn)
        for picture in page.drawing.pictures:
            notes.unsupported("image", "An image was not read.", sheet.locate(picture))
        return max(sure / whole, DOUBTFUL)

    def _reading(
        self, page: Page, picture: Box, language: str, notes: DocumentBuilder
    ) -> tuple[Page, float] | None:
        key = sha256(self._file.picture(page, picture, 100).tobytes()).digest()
        if key not in self._read_before and len(self._read_before) < MAX_PICTURES:
            self._read_before[key] = self._scan(page, picture, language, notes)
        return deepcopy(self._read_before.get(key))

    def _scan(
        self, page: Page, area: Box, language: str, notes: DocumentBuilder
    ) -> tuple[Page, float]:
        from kontextual_plugins.reading.layout.scans import scanned_page

        dpi = min(DPI, 72 * MAX_SIDE / max(area.width, area.height))
        picture = self._file.picture(page, area, dpi)
        notes.metadata["ocr"] = {"engine": "tesseract", "language": language}
        return scanned_page(picture, page.number, dpi, language, self._source.limits.timeout)


def _letters(words: list[Piece]) -> int:
    return sum(len(word.text) for word in words)


def _take_in(page: Page, scan: Page, picture: Box) -> None:
    """Put what was read in a picture in its place."""
    rules, curves = scan.drawing.rules, scan.drawing.curves
    own = picture.held(page.words)
    for box in (*scan.words, *rules.across, *rules.down, *curves):
        box.move(picture.left, picture.top)
    page.words += [w for w in scan.words if not w.angle and not any(o.holds(w) for o in own)]
    page.drawing.rules.across += rules.across
    page.drawing.rules.down += rules.down
    page.drawing.curves += curves
    page.drawing.pictures = [other for other in page.drawing.pictures if other is not picture]
