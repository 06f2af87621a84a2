"""Documents that no other extractor reads: they are kept on record, with the reason."""

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    NormalizedDocument,
    Source,
    hookimpl,
)

# It comes here only when the extractor `locked` is disabled, and its extension fits no other.
_ENCRYPTED = "application/x-ooxml-encrypted"
# Types that have an extractor are here too, for when it is disabled.
_DOCUMENTS = (
    "application/epub+zip",
    "application/mbox",
    "application/msword",
    "application/onenote",
    "application/pdf",
    "application/rtf",
    "application/vnd.apple.keynote",
    "application/vnd.apple.numbers",
    "application/vnd.apple.pages",
    "application/vnd.ms-excel",
    "application/vnd.ms-excel.addin.macroenabled.12",
    "application/vnd.ms-excel.sheet.binary.macroenabled.12",
    "application/vnd.ms-excel.sheet.macroenabled.12",
    "application/vnd.ms-excel.template.macroenabled.12",
    "application/vnd.ms-htmlhelp",
    "application/vnd.ms-outlook",
    "application/vnd.ms-outlook-pst",
    "application/vnd.ms-powerpoint",
    "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    "application/vnd.ms-powerpoint.slideshow.macroenabled.12",
    "application/vnd.ms-powerpoint.template.macroenabled.12",
    "application/vnd.ms-project",
    "application/vnd.ms-tnef",
    "application/vnd.ms-visio.drawing",
    "application/vnd.ms-word.document.macroenabled.12",
    "application/vnd.ms-word.template.macroenabled.12",
    "application/vnd.ms-works",
    "application/vnd.ms-xpsdocument",
    "application/vnd.oasis.opendocument.formula",
    "application/vnd.oasis.opendocument.graphics",
    "application/vnd.oasis.opendocument.graphics-flat-xml",
    "application/vnd.oasis.opendocument.presentation",
    "application/vnd.oasis.opendocument.presentation-template",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/vnd.oasis.opendocument.spreadsheet-template",
    "application/vnd.oasis.opendocument.text",
    "application/vnd.oasis.opendocument.text-template",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "application/vnd.openxmlformats-officedocument.presentationml.slideshow",
    "application/vnd.openxmlformats-officedocument.presentationml.template",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.template",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.template",
    "application/vnd.rar",
    "application/vnd.sun.xml.calc",
    "application/vnd.sun.xml.impress",
    "application/vnd.sun.xml.writer",
    "application/vnd.visio",
    "application/vnd.wordperfect",
    "application/x-7z-compressed",
    "application/x-hwp",
    "application/x-indesign",
    "application/x-ipynb+json",
    "application/x-mobipocket-ebook",
    "application/x-msaccess",
    "application/x-mspublisher",
    "application/x-ole-storage",
    "image/vnd.djvu",
    "message/rfc822",
    "message/x-emlx",
    "multipart/related",
)


class Placeholder:
    info = ExtractorInfo(
        name="placeholder",
        version="1",
        media_types=(*_DOCUMENTS, _ENCRYPTED),
        depth="metadata",
        priority=-100,
    )

    def extract(self, source: Source) -> NormalizedDocument:
        if source.media_type == _ENCRYPTED:
            raise ExtractionError("extraction.encrypted", "The file is protected by a password.")
        document = DocumentBuilder(source, self.info)
        message = f"No extractor reads the content of {source.media_type}."
        document.unsupported("document", message, code="extraction.depth_unsupported")
        return document.build()


@hookimpl
def kontextual_extractors() -> list[Placeholder]:
    return [Placeholder()]
