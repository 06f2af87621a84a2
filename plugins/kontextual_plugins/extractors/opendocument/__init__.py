"""OpenDocument texts and presentations, and their templates."""

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl

_TEXT = "application/vnd.oasis.opendocument.text"
_PRESENTATION = "application/vnd.oasis.opendocument.presentation"


class Odt:
    info = ExtractorInfo(
        name="odt",
        version="1",
        media_types=(_TEXT, f"{_TEXT}-template"),
        extensions=(".odt", ".ott"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.opendocument.reader import read_text

        return read_text(source, DocumentBuilder(source, self.info))


class Odp:
    info = ExtractorInfo(
        name="odp",
        version="1",
        media_types=(_PRESENTATION, f"{_PRESENTATION}-template"),
        extensions=(".odp", ".otp"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.opendocument.presentation import read_presentation

        return read_presentation(source, DocumentBuilder(source, self.info))


@hookimpl
def kontextual_extractors() -> list[Odt | Odp]:
    return [Odt(), Odp()]
