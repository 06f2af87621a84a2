"""Images. Their text is read when OCR is on; otherwise they are assets that say so."""

from kontextual import (
    DocumentBuilder,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
    hookimpl,
)

# Kept as assets, though Tesseract cannot open them.
UNREADABLE = ("image/avif", "image/heic")


class Image:
    info = ExtractorInfo(
        name="image",
        version="1",
        media_types=(
            "image/png",
            "image/jpeg",
            "image/tiff",
            "image/gif",
            "image/bmp",
            "image/webp",
            "image/jp2",
            *UNREADABLE,
        ),
        extensions=(
            *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".gif", ".bmp"),
            *(".webp", ".jp2", ".avif", ".heic", ".heif"),
        ),
        depth="text",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.reading import ocr

        document = DocumentBuilder(source, self.info)
        if not source.size:
            return document.build()
        if source.media_type in UNREADABLE:
            message = "OCR cannot open this kind of image; convert it to PNG or JPEG."
            document.unsupported("image", message, code="extraction.depth_unsupported")
            return document.build()
        ocr.check_image(source.read())
        language = source.ocr_language()
        if language is None:
            document.unsupported("image", "Any text in an image needs OCR.", code=ocr.NEEDS_OCR)
            return document.build()
        words = ocr.recognise(source.read(), language, source.limits.timeout)
        for paragraph in ocr.paragraphs(words):
            document.paragraph(paragraph.text, Locator(page=paragraph.page))
        document.metadata["ocr"] = {"engine": "tesseract", "language": language}
        return document.build(confidence=ocr.rate(document, words))


@hookimpl
def kontextual_extractors() -> list[Image]:
    return [Image()]
