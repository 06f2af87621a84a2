"""Documents that only LibreOffice reads. It converts them to OpenDocument, if the user allows."""

from typing import NamedTuple

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    NormalizedDocument,
    Rendition,
    Source,
    hookimpl,
)


class Format(NamedTuple):
    """`filter` is LibreOffice's name for its reader, and `target` the extension to convert to."""

    name: str
    filter: str
    target: str


_WORDPERFECT = "application/vnd.wordperfect"
_SIGNATURES = (
    b"\xffWPC",
    b"\xd0\xcf\x11\xe0",
)  # Of WordPerfect 5 and later, bare or in an OLE file.
FORMATS = {
    "application/msword2": Format("Word 2", "MS WinWord 5", "odt"),
    "application/msword5": Format("Word for Macintosh", "Mac_Word", "odt"),
    "application/vnd.apple.keynote": Format("Keynote", "Apple Keynote", "odp"),
    "application/vnd.apple.numbers": Format("Numbers", "Apple Numbers", "ods"),
    "application/vnd.apple.pages": Format("Pages", "Apple Pages", "odt"),
    "application/vnd.ms-works": Format("Works", "MS_Works", "odt"),
    "application/vnd.sun.xml.calc": Format("OpenOffice.org 1", "StarOffice XML (Calc)", "ods"),
    "application/vnd.sun.xml.draw": Format("OpenOffice.org 1", "StarOffice XML (Draw)", "odg"),
    "application/vnd.sun.xml.impress": Format(
        "OpenOffice.org 1", "StarOffice XML (Impress)", "odp"
    ),
    "application/vnd.sun.xml.writer": Format("OpenOffice.org 1", "StarOffice XML (Writer)", "odt"),
    "application/vnd.visio": Format("Visio", "Visio Document", "odg"),
    "application/x-ms-powerpoint-95": Format("PowerPoint 95 and older", "PowerPoint 3", "odp"),
    "application/x-mspublisher": Format("Publisher", "Publisher Document", "odg"),
    "application/x-mswrite": Format("Write and Word for DOS", "MS_Write", "odt"),
    _WORDPERFECT: Format("WordPerfect", "WordPerfect", "odt"),
}


class LibreOffice:
    info = ExtractorInfo(
        name="libreoffice", version="1", media_types=tuple(FORMATS), depth="structure"
    )

    def extract(self, source: Source) -> NormalizedDocument | Rendition:
        from kontextual_plugins.extractors.libreoffice.conversion import convert

        kind = FORMATS[source.media_type]
        allowed = source.may_use_libreoffice()
        if allowed and (data := convert(source, kind.filter, kind.target)):
            return Rendition(data, source.media_type, {"converted_by": "LibreOffice"})
        if source.media_type == _WORDPERFECT and not source.read().startswith(_SIGNATURES):
            message = "It does not begin as a Word or WordPerfect file does, so it may be damaged."
            hint = "Restore it. If it is as old as WordPerfect 4, --libreoffice reads it."
            raise ExtractionError("extraction.corrupt", message, None if allowed else hint)
        if allowed:
            message = (
                f"LibreOffice could not open it as a file of {kind.name}: it is damaged, has a "
                "password, or is of a version that this LibreOffice does not read."
            )
            hint = "Save it in another format, or install the whole of a newer LibreOffice."
            raise ExtractionError("extraction.corrupt", message, hint)
        document = DocumentBuilder(source, self.info)
        message = f"Files of {kind.name} are read only with --libreoffice."
        document.unsupported("document", message, code="extraction.depth_unsupported")
        return document.build()


@hookimpl
def kontextual_extractors() -> list[LibreOffice]:
    return [LibreOffice()]
