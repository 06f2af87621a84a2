"""OpenDocument texts, presentations and drawings, zipped or flat, and their templates."""

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl

_TEXT = "application/vnd.oasis.opendocument.text"
_PRESENTATION = "application/vnd.oasis.opendocument.presentation"
_DRAWING = "application/vnd.oasis.opendocument.graphics"


class Odt:
    info = ExtractorInfo(
        name="odt",
        version="4",
        media_types=(_TEXT, f"{_TEXT}-template", f"{_TEXT}-flat-xml"),
        extensions=(".odt", ".ott", ".fodt"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.opendocument.reader import read_text

        return read_text(DocumentBuilder(source, self.info))


class Odp:
    info = ExtractorInfo(
        name="odp",
        version="4",
        media_types=(_PRESENTATION, f"{_PRESENTATION}-template", f"{_PRESENTATION}-flat-xml"),
        extensions=(".odp", ".otp", ".fodp"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.opendocument.presentation import read_pages

        return read_pages(DocumentBuilder(source, self.info), "presentation")


class Odg:
    info = ExtractorInfo(
        name="odg",
        version="3",
        media_types=(_DRAWING, f"{_DRAWING}-template", f"{_DRAWING}-flat-xml"),
        extensions=(".odg", ".otg", ".fodg"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.opendocument.presentation import read_pages

        return read_pages(DocumentBuilder(source, self.info), "drawing")


@hookimpl
def kontextual_extractors() -> list[Odt | Odp | Odg]:
    return [Odt(), Odp(), Odg()]
