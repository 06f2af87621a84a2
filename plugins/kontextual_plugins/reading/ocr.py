"""OCR as the readers use it: the text of one picture, and what to say of a poor result."""

from kontextual import DocumentBuilder, ExtractionError, Locator, Source
from kontextual_plugins.reading import pictures
from kontextual_plugins.reading.tesseract import DOUBTFUL

NEEDS_OCR = "extraction.needs_ocr"
_ICON, _RULE = 100, 12  # pixels, within which an icon and a ruling line stay


def is_decoration(width: int, height: int) -> bool:
    """Whether a picture is an icon, a line or a spacer, in which OCR would only invent text."""
    return max(width, height) < _ICON or min(width, height) < _RULE


def picture_text(data: bytes, source: Source) -> str:
    """The text in a picture that stands in a document, a paragraph to a line.

    It is empty if OCR is off, and for an icon, a photograph, or a picture that cannot be opened.
    """
    from kontextual_plugins.reading.layout import scans

    name = pictures.format_of(data)
    try:
        picture = next(pictures.pages_of(data, name)) if name else None
    except ExtractionError:
        return ""
    if picture is None or is_decoration(*picture.size):
        return ""
    language = source.ocr_language()
    return scans.plain_text(picture, language, source.limits.timeout) if language else ""


def note_doubts(
    document: DocumentBuilder, confidence: float | None, locator: Locator | None
) -> None:
    """Note a poor result as unsupported. `confidence` is None if no text was found."""
    if confidence is None:
        document.unsupported("image", "OCR found no text in the image.", locator)
    elif confidence < DOUBTFUL:
        message = "OCR is unsure of this text: the image is poor, or in another language."
        document.unsupported("image", message, locator)
