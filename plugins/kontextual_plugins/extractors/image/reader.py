"""Read each page of an image with OCR, and lay it out as the page of a PDF is."""

from statistics import fmean

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
)
from kontextual_plugins.reading import ocr, pictures


def read(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    if not source.size:
        return document.build()
    name = pictures.format_of(source.read())
    if name is None:
        raise ExtractionError("extraction.corrupt", "The file does not begin as an image does.")
    language = source.ocr_language()
    if language is None:
        document.unsupported("image", "Any text in an image needs OCR.", code=ocr.NEEDS_OCR)
        return document.build()
    document.metadata["ocr"] = {"engine": "tesseract", "language": language}
    confidences = _read_pages(source, name, language, document)
    return document.build(confidence=round(fmean(confidences or [0]), 2))


def _read_pages(source: Source, name: str, language: str, document: DocumentBuilder) -> list[float]:
    """Write the pages to the document, and give the confidence of each that is not blank."""
    from kontextual_plugins.reading.layout.blocks import lay_out
    from kontextual_plugins.reading.layout.long_tables import open_table
    from kontextual_plugins.reading.layout.parts import Sheet
    from kontextual_plugins.reading.layout.scans import scanned_page
    from kontextual_plugins.reading.layout.writing import finish, write

    sheets: list[Sheet] = []
    confidences: list[float] = []
    number = 0
    try:
        for number, picture in enumerate(pictures.pages_of(source.read(), name), 1):
            if ocr.is_decoration(*picture.size):  # Mail is full of them.
                continue
            page, confidence = scanned_page(picture, number, None, language, source.limits.timeout)
            sheets.append(lay_out(page, open_table(sheets[-1]) if sheets else None))
            if page.words:
                confidences.append(confidence)
                ocr.note_doubts(document, confidence, Locator(page=number))
    except pictures.DamagedPageError as error:
        if not sheets:
            raise
        message, lost = error.diagnostic.message, Locator(page=number + 1)
        document.unsupported("page", message, lost, "extraction.corrupt")
        document.warn("extraction.corrupt", f"{message} The pages before it were read.")
        confidences.append(0)
    if not confidences:
        ocr.note_doubts(document, None, None)
    finish(sheets, [])
    write(sheets, document, lambda sheet, _: Locator(page=sheet.number))  # An image has no points.
    return confidences
