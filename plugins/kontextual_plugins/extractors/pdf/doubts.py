"""Judge how much of a page its own text gives."""

from kontextual import DocumentBuilder, Locator
from kontextual_plugins.extractors.pdf.file import Content

SPARSE = 150  # With fewer letters than this, a page's text may be a mere stamp on a scan.
COVERED = 0.6  # The share of a page that the picture of a scan covers at least.
OUTLINED_TEXT = 100  # So many small curved shapes are letters, and no ornament.
TRUST_IN_GUESSES = 0.8


def why_ocr_is_needed(content: Content) -> str | None:
    """Why the page's content is not there as text, if it is not."""
    page = content.page
    if len(page.words) >= SPARSE and not content.lost:
        return None
    letters = sum(len(word.text) for word in page.words)
    if content.lost > min(letters, SPARSE):
        return "The page's fonts do not say which letters they draw."
    if letters >= SPARSE:
        return None
    if content.shapes.outlines > OUTLINED_TEXT:
        return "The page's letters are drawn as shapes."
    pictured = sum(picture.area for picture in page.drawing.pictures)
    if pictured > COVERED * page.box.area or (pictured and not letters):
        return "The page is a scan or an image."
    return None


def share_read(content: Content, document: DocumentBuilder) -> float:
    """The share of the page's glyphs that are known. What is not gets a note in the document."""
    page, lost, guessed = content.page, content.lost, content.guessed
    locator = Locator(page=page.number)
    if content.shapes.count and not page.words:
        document.unsupported("drawing", "The page holds a drawing and no text.", locator)
    if lost:
        message = f"{lost} of the page's symbols are in a font that does not say what they are."
        document.unsupported("text", message, locator)
    outlined = content.shapes.outlines if content.shapes.outlines > OUTLINED_TEXT else 0
    if outlined and page.words:
        document.unsupported("drawing", "Some text may be drawn as shapes.", locator)
    if not (lost or guessed or outlined):
        return 1
    letters = sum(len(word.text) for word in page.words)
    return max(letters - (1 - TRUST_IN_GUESSES) * guessed, 0) / (letters + lost + outlined)
